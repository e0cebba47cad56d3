"""Long-lived processes, so that no job pays for starting Python. One that dies fails only its own job."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from rltestbed.core.errors import StudyError
from rltestbed.pipeline.layout import Layout

ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"], "1")
FIXED_HASH_SEED = {"PYTHONHASHSEED": "0"}  # so that a plug-in always loops over a set in the same order
START = """import signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent stops its workers
sys.path[:] = sys.argv[1:]
from rltestbed.pipeline.worker import serve
serve()"""
SECONDS_BEFORE_NOTICE = 10


class Worker:
    def __init__(self, layout: Layout) -> None:
        command, pipe = [sys.executable, "-c", START, *sys.path], subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=os.environ | ONE_THREAD | FIXED_HASH_SEED)
        self.unsent: list[object] = [(layout.study.source, layout.report_step.key)]
        self.scripts: set[str] = set()  # those that it has imported
        self.busy = False
        self.plugin = ""  # the user's code that it is running

    def call(self, function: Callable, arguments: tuple) -> None:
        assert self.process.stdin and self.process.stdout
        requests, self.unsent = [*self.unsent, (function, arguments)], []
        try:
            for request in requests:
                pickle.dump(pickle.dumps(request), self.process.stdin)  # bytes, so that reading it imports nothing
            self.process.stdin.flush()
            error = pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            raise StudyError(self._cause_of_death()) from None
        if error:
            raise error

    def _cause_of_death(self) -> str:
        code = self.process.wait()
        during = f" while running {self.plugin}" if self.plugin else ""
        name = {-each.value: each.name for each in signal.Signals}.get(code, f"exit code {code}")
        hint = " It may have run out of memory." if name == "SIGKILL" else ""
        return f"a worker process died ({name}){during}.{hint}"


class Workers:
    def __init__(self, layout: Layout, say: Callable[[str], None]) -> None:
        self.layout, self.say = layout, say
        self.size, self.stopped = 1, False
        self.workers: list[Worker] = []
        self.change = threading.Condition()

    def run(self, function: Callable, *arguments: object, script: str, plugin: str = "", wait: float = 0) -> None:
        """Call `function(layout, *arguments)` in a worker.

        One that has already imported `script` is preferred. If that one is busy, it is given `wait` seconds.
        """
        with self.change:
            self.change.wait_for(lambda: self.stopped or not self._only_in_busy_workers(script), wait)
            worker = self._take(script)
        worker.plugin = plugin
        notice = threading.Timer(SECONDS_BEFORE_NOTICE, self.say, [f"Still running {plugin}. Ctrl-C stops it."])
        if plugin:
            notice.start()
        try:
            worker.call(function, arguments)
        finally:
            notice.cancel()
            self._give_back(worker)

    def prepare(self, function: Callable, *arguments: object, scripts: tuple[str, ...]) -> None:
        """Have a worker load what these scripts need, and do not wait for it."""
        worker = self._take(*scripts)

        def load() -> None:
            with suppress(StudyError):  # the first job will meet the same fault
                worker.call(function, arguments)
            self._give_back(worker)

        threading.Thread(target=load, daemon=True).start()

    def plugins_running(self) -> list[str]:
        return sorted({worker.plugin for worker in self.workers if worker.plugin})

    def stop(self) -> None:
        """Workers are killed: they have nothing to save, and a normal exit is slow."""
        with self.change:
            self.stopped = True
            for worker in self.workers:
                worker.process.kill()
            for worker in self.workers:
                worker.process.wait()
            self.change.notify_all()

    def _only_in_busy_workers(self, script: str) -> bool:
        return {worker.busy for worker in self.workers if script in worker.scripts} == {True}

    def _take(self, *scripts: str) -> Worker:
        with self.change:
            while not self.stopped:
                self.workers = [worker for worker in self.workers if worker.busy or worker.process.poll() is None]
                if idle := [worker for worker in self.workers if not worker.busy]:
                    worker = max(idle, key=lambda worker: scripts[0] in worker.scripts)
                    worker.busy = True
                    worker.scripts.update(scripts)
                    return worker
                if len(self.workers) < self.size:
                    self.workers.append(Worker(self.layout))
                else:
                    self.change.wait()
        raise StudyError("the run was stopped")

    def _give_back(self, worker: Worker) -> None:
        with self.change:
            worker.busy, worker.plugin = False, ""
            self.change.notify_all()
