"""Runs the rules' scripts in warm processes, so that no job pays for starting Python and Numba."""

import gc
import os
import runpy
import signal
import threading
import time
import traceback
from collections.abc import Callable
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from rltestbed.config.study import Source, build_study
from rltestbed.core.errors import StudyError
from rltestbed.pipeline.layout import SCRIPTS, Layout

SETTINGS = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
SETTINGS["LOKY_MAX_MEMORY_LEAK_SIZE"] = "1e12"  # imports and compiled code would pass for a leak


class Workers:
    def __init__(self, source: Source, plan: str, cores: int | None) -> None:
        import loky

        self.stopped, size = False, min(cores or 1, loky.cpu_count())
        self.pool = loky.ProcessPoolExecutor(
            size, initializer=_start, initargs=(source, plan, os.getpid()), env=SETTINGS
        )
        if size > 1:  # one worker loads what drawing needs while another starts the compiler
            self.pool.submit(_preload, "plot", "summarise", "describe")

    def run(self, script: str, log: str, *arguments: object) -> None:
        from loky import BrokenProcessPool

        try:
            self.pool.submit(_work, script, log, *arguments).result()
        except BrokenProcessPool:
            raise StudyError("a worker process died. It may have run out of memory.") from None

    def stop(self) -> None:
        self.stopped = True
        self.pool.shutdown(wait=False, kill_workers=True)


def run_script(layout: Layout, script: str, log: str, *arguments: object) -> None:
    """The log gets the job's duration, or its traceback."""
    started = time.perf_counter()
    try:
        _main_of(script)(layout, *arguments)
    except OSError as error:  # the disk may be too full for a log
        raise StudyError(f"{error.filename or script}: {error.strerror or error}") from None
    except Exception as error:
        Path(log).write_text(traceback.format_exc(), encoding="utf-8")
        if isinstance(error, StudyError):
            raise
        raise StudyError(f"{script} failed with {type(error).__name__}: {error}. See {log}") from None
    Path(log).write_text(f"{time.perf_counter() - started:.4f} seconds\n")


@cache
def _main_of(script: str) -> Callable:
    return runpy.run_path(str(SCRIPTS / f"{script}.py"))["main"]


_assignment: dict[str, Any] = {}


def _start(source: Source, plan: str, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops us
    gc.set_threshold(200_000)  # importing and compiling make many objects, and little garbage
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    _assignment.update(source=source, plan=plan)


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


@cache
def _layout() -> Layout:
    layout = Layout(build_study(_assignment["source"]))
    if layout.report_receipt.name != _assignment["plan"]:
        raise StudyError("the code or a plug-in changed while the study was starting. Run it again.")
    return layout


def _preload(*scripts: str) -> None:
    for script in scripts:
        _main_of(script)
    for module in "matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf", "fontTools.subset":
        import_module(module)


def _work(script: str, log: str, *arguments: object) -> None:
    run_script(_layout(), script, log, *arguments)
