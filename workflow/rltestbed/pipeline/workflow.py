"""The one object through which the Snakefile and its rules reach the package."""

import gc
import signal
import sys
import threading
from pathlib import Path
from typing import Any

from rltestbed.config.study import Source, build_study
from rltestbed.core.errors import StudyError, under
from rltestbed.pipeline import receipts, resources
from rltestbed.pipeline.folder import Folder
from rltestbed.pipeline.layout import Layout
from rltestbed.pipeline.preflight import font_warning, try_out
from rltestbed.pipeline.terminal import Terminal
from rltestbed.pipeline.workers import Workers, run_script
from rltestbed.simulation.job import Job


class Pipeline:
    def __init__(self, workflow: Any, config: dict) -> None:
        gc.freeze()  # Snakemake's own objects stay for good, so collections and the exit need not visit them
        self.workflow, self.terminal = workflow, Terminal()
        self.workers: Workers | None = None
        self.starting = threading.Lock()
        try:
            self.study = build_study(_source(workflow, config))
            self.layout = Layout(self.study)
            self.folder = Folder(self.layout)
            if workflow.is_main_process:  # and not a job on a cluster
                self._plan()
        except StudyError as error:
            sys.exit(f"Error: {error}")
        except OSError as error:
            sys.exit(f"Error: {error.filename}: {error.strerror}")

    def alarm(self, experiment: str = "") -> list[str]:
        """A rule's extra input. Jobs on a cluster have none."""
        return [str(receipts.alarm_of(self.layout, experiment))] if self.workflow.is_main_process else []

    def job(self, wildcards: Any) -> Job:
        path = str(self.layout.root / "runs" / wildcards.experiment / wildcards.agent / f"{wildcards.job}.parquet")
        jobs = self.layout.run_files.get(wildcards.experiment, {})
        if path not in jobs:
            raise StudyError(f"{path} is not part of the study. If the study changed while it ran, run it again.")
        return jobs[path]

    def minutes(self, wildcards: Any, attempt: int) -> int:
        return resources.minutes(self.job(wildcards).setup, attempt)

    def megabytes(self, wildcards: Any, attempt: int) -> int:
        return resources.megabytes(self.job(wildcards).setup, attempt)

    def group(self, wildcards: Any) -> str | None:
        return resources.group(self.job(wildcards).setup)

    def start(self) -> None:
        if self.workflow.local_exec:
            # The limit protects a cluster's queue. Even a high one leaves a timer for each job, which wakes
            # the scheduler every second from then on, so that a study's time grows with the square of its size.
            self.workflow.scheduler.job_rate_limiter = None
        self._started_workers()

    def _started_workers(self) -> Workers:
        with self.starting:
            if not self.workers:
                try:
                    self.folder.claim()
                except (StudyError, OSError) as error:
                    sys.exit(f"Error: {error}")
                limits = self.workflow.resource_settings
                cores = limits.cores if self.workflow.local_exec else limits.local_cores
                self.workers = Workers(self.study.source, self.layout.report_receipt.name, cores)
            return self.workers

    def run(self, script: str, log: Any, *arguments: Any) -> None:
        """Call `main` in workflow/scripts/<script>.py."""
        if not self.workflow.is_main_process:
            return run_script(self.layout, script, str(log), *arguments)
        workers = self._started_workers()
        try:
            return workers.run(script, str(log), *arguments)
        except Exception as error:
            if not workers.stopped:
                self.terminal.error(str(error))
            raise StudyError(str(error)) from None

    def stop(self) -> None:
        if self.workers:
            self.workers.stop()  # they hold nothing, and would take a second to leave by themselves

    def finish(self) -> None:
        self.stop()
        _, current = receipts.status(self.layout)
        self.terminal.say(self._where_the_report_is() if current else "Done.")

    def _plan(self) -> None:
        self.folder.check()
        layout = self.layout
        outdated, current = receipts.status(layout)
        self._try_out(outdated)
        current = current and not self.folder.has_leftovers()
        for name in self.study.experiments:
            receipts.set_alarm(receipts.alarm_of(layout, name), ringing=name in outdated)
        receipts.set_alarm(receipts.alarm_of(layout), ringing=not current)
        settings, is_module = self.workflow.output_settings, not self.workflow.modifier.is_main_snakefile()
        if not (is_module or settings.dryrun or settings.verbose):
            self.terminal.attach(up_to_date=f"Nothing to be done. {self._where_the_report_is() if current else ''}")
        if is_module and not (settings.dryrun or current):
            self.folder.claim()  # a module has no `onstart`, and its jobs may all run in other processes
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, self._interrupt)

    def _try_out(self, names: list[str]) -> None:
        for name in names:
            with self.study.source.located(), under("experiments", name):
                try_out(self.study.experiments[name])
        if warning := font_warning(self.study.experiments[name] for name in names):
            self.terminal.say(warning)

    def _where_the_report_is(self) -> str:
        left_alone = self.study.partial and (self.layout.root / "report.md").exists()
        return f"The report is in {self.layout.report}" + (" (report.md waits for a full run)" if left_alone else "")

    def _interrupt(self, signal_number: int, frame: object) -> None:
        if self.workers and not self.workers.stopped:
            self.workers.stop()
            self.terminal.explained = True
            self.terminal.say("Interrupted. Finished jobs are kept, and the same command carries on from here.")
        raise KeyboardInterrupt


def _source(workflow: Any, config: dict) -> Source:
    """The study file is read afresh, as Snakemake's reading merges files and loses what was typed."""
    if workflow.modifier.is_main_snakefile():
        files, overrides = list(workflow.config_settings.configfiles), dict(workflow.config_settings.config)
    else:
        files, overrides = [], dict(config)
        if "experiments" in config and "configfile" not in config:
            return Source(overrides, {})
    if "configfile" in overrides:
        files = [Path(str(overrides.pop("configfile")))]
    if len(files) > 1:
        raise StudyError("give one --configfile, as a study is never merged with another")
    default_study = Path(str(workflow.current_basedir), "config.yaml")
    file = files[0] if files else Path("config.yaml") if Path("config.yaml").exists() else default_study
    return Source.read(file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file, overrides)
