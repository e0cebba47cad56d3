"""What runs inside a worker process, or inside a cluster's job."""

import gc
import io
import os
import pickle
import queue
import runpy
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import BinaryIO

from rltestbed.config.study import Source, build_study
from rltestbed.core.errors import StudyError
from rltestbed.core.plugins import follow_run
from rltestbed.pipeline.layout import Layout
from rltestbed.pipeline.paths import SCRIPTS
from rltestbed.simulation.job import Job

LAZY_IMPORTS = {"plot": ["matplotlib.backends.backend_agg", "matplotlib.backends.backend_pdf", "fontTools.subset"]}


def run_script(layout: Layout, script: str, log: str, *arguments: object) -> None:
    """Call `main` in workflow/scripts/<script>.py. The log gets the job's duration, or its traceback."""
    started = time.perf_counter()
    try:
        main_of(script)(layout, *arguments)
    except OSError as error:  # the disk may be too full for a log
        raise StudyError(f"{error.filename or script}: {error.strerror or error}") from None
    except Exception as error:
        Path(log).write_text(traceback.format_exc(), encoding="utf-8")
        if isinstance(error, StudyError):
            raise
        raise StudyError(f"{script} failed with {type(error).__name__}: {error}. See {log}") from None
    Path(log).write_text(f"{time.perf_counter() - started:.4f} seconds\n", encoding="utf-8")


def load_simulation(layout: Layout, experiment: str, path: str) -> None:
    """One step of this job, which compiles its loop or loads it."""
    from rltestbed.simulation.run import run_job

    main_of("simulate")
    if not (setup := layout.run_files[experiment][path].setup).plugin_files():  # users' code waits for its trial
        run_job(Job(replace(setup, protocol=replace(setup.protocol, length=1, runs=1, record_runs=0)), 0), io.BytesIO())


def load_scripts(layout: Layout, *scripts: str) -> None:
    for script in scripts:
        main_of(script)
        for module in LAZY_IMPORTS.get(script, []):
            import_module(module)


@cache
def main_of(script: str) -> Callable:
    return runpy.run_path(str(SCRIPTS / f"{script}.py"))["main"]


def serve() -> None:
    """Answer each request on the standard input with None or a StudyError, until the input ends."""
    gc.set_threshold(200_000)  # importing and compiling make many objects, and little garbage
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # a plug-in's input() and print() must not reach the pipes
    os.dup2(2, 1)
    requests: queue.SimpleQueue = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    source, key = pickle.loads(requests.get())
    layout = None
    while True:
        function, arguments = pickle.loads(requests.get())
        answer = None
        try:
            layout = layout or _layout(source, key)
            function(layout, *arguments)
        except StudyError as error:
            answer = StudyError(error.message, *error.keys)
        except Exception:
            answer = StudyError(f"a worker failed.\n{traceback.format_exc()}")
        sys.stdout.flush()
        pickle.dump(answer, outgoing)
        outgoing.flush()


def _listen(incoming: BinaryIO, requests: queue.SimpleQueue) -> None:
    """The pipe closes when the parent dies, however it does. The worker then leaves, even in the middle of a job."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            requests.put(pickle.load(incoming))
    os._exit(1)


def _layout(source: Source, key: str) -> Layout:
    follow_run()
    layout = Layout(build_study(source))
    if layout.report_step.key != key:
        raise StudyError("the code, a plug-in or its data changed while the study was running. Run it again.")
    return layout
