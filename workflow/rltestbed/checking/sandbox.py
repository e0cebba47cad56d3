"""Keeps code that runs on scripted rewards from waiting, printing, drawing or changing the user's files."""

import builtins
import contextlib
import io
import os
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from rltestbed.checking.landlock import forbid_truncating_outside
from rltestbed.checking.scratch import Scratch, working_in_scratch
from rltestbed.core.global_random import seeded_globals

WRITES = os.O_WRONLY | os.O_RDWR
CHANGES = {"os.remove", "os.rename", "os.rmdir", "os.truncate", "shutil.rmtree", "shutil.move", "sqlite3.connect"}
PROGRAMS = {"os.system", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "subprocess.Popen"}
LISTINGS = {"os.listdir", "os.scandir"}
EVENTS = {"open", "import", *CHANGES, *PROGRAMS, *LISTINGS}
_thread = threading.local()  # only the thread that runs the user's code is confined


def is_importing(frame: Any) -> bool:
    """Whether a library is being imported, which may take long and keep caches of its own."""
    while frame:
        module = frame.f_globals
        if frame.f_code.co_name == "<module>" and "-packages" in (module.get("__file__") or ""):
            return True
        frame = frame.f_back
    return False


def _confined() -> Scratch | None:
    return getattr(_thread, "scratch", None)


@contextlib.contextmanager
def _unconfined() -> Iterator[None]:
    """For the sandbox's own work, which needs the real functions."""
    scratch, _thread.scratch = _confined(), None
    try:
        yield
    finally:
        _thread.scratch = scratch


def diverted(file: Path) -> Path:
    """For the confined thread: the file's stand-in, so that paths made from it lead to the temporary folder too."""
    scratch = _thread.scratch
    with _unconfined():
        scratch.mkdir(file.parent)
    return scratch.stand_in(file)


def _audit(event: str, arguments: tuple) -> None:
    """Handle what the replaced functions do not see."""
    if event not in EVENTS or not (scratch := _confined()) or is_importing(sys._getframe()):
        return
    if event in PROGRAMS:
        raise PermissionError("the check does not let the code start other programs")
    if isinstance(arguments[0], int):  # a file that is open already
        return
    with _unconfined():
        if event == "import":
            scratch.import_from_real_folders()
        elif event in LISTINGS:
            if scratch.holds(folder := arguments[0] or "."):
                scratch.copy(folder)
        elif event != "open" or (arguments[2] & WRITES and not arguments[2] & os.O_EXCL):
            _refuse_outside(scratch, arguments[: 1 if event == "open" else 2])


def _refuse_outside(scratch: Scratch, arguments: tuple) -> None:
    for argument in arguments:
        if isinstance(argument, str | bytes | os.PathLike):
            path = Path(os.fsdecode(argument).removeprefix("file:"))  # SQLite takes a URI too
            if not (scratch.holds(path) or "__pycache__" in path.parts or path == Path(os.devnull)):
                raise PermissionError(f"the check does not let the code change {path.name}")


@cache
def _start_auditing() -> None:
    sys.addaudithook(_audit)


class Quiet(io.StringIO):
    """A stream that drops what the confined thread writes."""

    def __init__(self, stream: Any) -> None:
        super().__init__()
        self.stream = stream

    def write(self, text: str) -> int:
        return len(text) if _confined() else self.stream.write(text)

    def reconfigure(self, **options: Any) -> None: ...


def _nothing(*arguments: Any, **options: Any) -> None: ...


@contextlib.contextmanager
def _replaced(owner: Any, name: str, replacement: Callable) -> Iterator[None]:
    original = getattr(owner, name)

    def either(*arguments: Any, **options: Any) -> Any:
        if not _confined() or is_importing(sys._getframe()):
            return original(*arguments, **options)
        # A module that imported this by name may still hold the one from an earlier run.
        return _thread.replacements.get((owner, name), replacement)(*arguments, **options)

    setattr(owner, name, either)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextlib.contextmanager
def sandbox(make: Callable, seed: int, copied: list[Path]) -> Iterator[Callable[[], None]]:
    """Gives a function that confines the thread which calls it. There, `gymnasium.make` is `make`.

    The folders `copied` are copied in at the start, for C code to read.
    """
    _start_auditing()
    with seeded_globals(seed), working_in_scratch() as scratch, contextlib.ExitStack() as stack:
        for folder in copied:
            scratch.copy(folder, recursive=True)
        on_files = (builtins, "open"), (io, "open"), (os, "stat"), (os, "mkdir"), (os, "chdir")
        replacements: dict[tuple[Any, str], Callable] = {
            (gymnasium, "make"): make,
            **{(owner, name): _unconfined()(getattr(scratch, name)) for owner, name in on_files},
            (tempfile, "gettempdir"): lambda: str(scratch.root),
            (builtins, "input"): lambda prompt="": "",
            (time, "sleep"): _nothing,
            **{(os, name): _nothing for name in ("system", "rmdir", "remove", "unlink", "rename", "replace")},
            (np, "savetxt"): _nothing,  # it keeps an `open` of its own
        }
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            replacements |= {(pyplot, name): _nothing for name in ("show", "pause", "savefig")}
            figures = set(pyplot.get_fignums())
            stack.callback(lambda: [pyplot.close(number) for number in set(pyplot.get_fignums()) - figures])
        for (owner, name), replacement in replacements.items():
            stack.enter_context(_replaced(owner, name, replacement))
        stack.enter_context(contextlib.redirect_stdout(Quiet(sys.stdout)))
        stack.enter_context(contextlib.redirect_stderr(Quiet(sys.stderr)))
        stack.enter_context(warnings.catch_warnings(action="ignore"))

        def confine() -> None:
            forbid_truncating_outside(scratch.root)
            _thread.scratch, _thread.replacements = scratch, replacements

        yield confine
