"""Shows progress on one line, in place of Snakemake's page for each job. Its log file keeps the pages."""

import logging
import sys
import threading
from collections.abc import Callable

ROUTINE_MESSAGES = (
    "Assuming unrestricted",
    "Building DAG",
    "Select jobs",
    "Using shell",
    "Complete log",
    "Will exit after",
    "Shutting down",
    "Exiting because",
    "Elapsed",
    "MinJobAge",  # slurm.py makes this warning needless
)
EVENTS = {"workflow_started", "run_info", "resources_info", "job_info", "group_info", "job_started", "job_finished"}


class Terminal(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self.lock = threading.Lock()
        self.said: set[str] = set()
        self.explained = False  # whether Snakemake's own account of a failure would add nothing
        self.line_is_open, self.tenths = False, 0

    def attach(self, when_up_to_date: Callable[[], None]) -> None:
        self.when_up_to_date = when_up_to_date
        for handler in logging.getLogger("snakemake.logging").handlers:
            if handler.name == "DefaultStreamHandler":
                handler.addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        event, message = str(getattr(record, "event", "")), str(record.msg)
        if event == "progress":
            self._progress(vars(record)["done"], vars(record)["total"])
            return False
        if message.startswith("Nothing to be done"):
            self.when_up_to_date()
            return False
        quiet = event in EVENTS or message.startswith(ROUTINE_MESSAGES) or "provenance/metadata" in message
        if quiet or (self.explained and record.levelno >= logging.ERROR):
            return False
        self._end_line()
        return True

    def say(self, message: str) -> None:
        self._end_line()
        print(message, file=sys.stderr, flush=True)

    def say_once(self, message: str) -> None:
        """Many jobs can have the same thing to say."""
        with self.lock:
            if message not in self.said:
                self.said.add(message)
                self.say(message)

    def error(self, message: str) -> None:
        self.explained = True
        self.say_once(f"Error: {message}")

    def _progress(self, done: int, total: int) -> None:
        line = f"{done:,} of {total:,} jobs done"
        if sys.stderr.isatty():
            print(f"\r[{'#' * (30 * done // total):30}] {line}", end="", file=sys.stderr, flush=True)
            self.line_is_open = True
        elif (tenths := 10 * done // total) > self.tenths:
            self.tenths = tenths
            self.say(line)

    def _end_line(self) -> None:
        if self.line_is_open:
            self.line_is_open = False
            print(file=sys.stderr)
