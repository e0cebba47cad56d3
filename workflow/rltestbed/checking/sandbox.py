"""Keeps code that runs on scripted rewards from waiting, printing, drawing or changing the user's files."""

import builtins
import contextlib
import io
import os
import random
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

WRITES = os.O_WRONLY | os.O_RDWR
CHANGES = {"os.remove", "os.rename", "os.rmdir", "os.truncate", "shutil.rmtree", "shutil.move", "sqlite3.connect"}
PROGRAMS = {"os.system", "os.exec", "os.fork", "os.posix_spawn", "os.spawn", "subprocess.Popen"}
_inside = threading.local()  # only the thread that runs the user's code is confined


def is_importing(frame: Any) -> bool:
    """Whether a library is being imported, which may take long and keep caches of its own."""
    while frame:
        module = frame.f_globals
        if frame.f_code.co_name == "<module>" and "-packages" in (module.get("__file__") or ""):
            return True
        frame = frame.f_back
    return False


class Files:
    """Stand-ins, in a temporary folder, for the files that the code writes."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.stand_ins = folder, dict[Path, Path]()

    def open(self, file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        if not isinstance(file, int):
            path = Path(os.fsdecode(file)).absolute()
            if set(mode) & set("wax+") and not path.is_relative_to(self.folder):
                self.stand_ins.setdefault(path, self.folder / f"{len(self.stand_ins)}-{path.name}")
            file = self.stand_ins.get(path, file)
        return _open(file, mode, *arguments, **options)

    def guard(self, event: str, arguments: tuple) -> None:
        """Refuse the changes that `open` does not see."""
        changes = event in CHANGES or (event == "open" and arguments[2] & WRITES and not arguments[2] & os.O_EXCL)
        if changes and not isinstance(arguments[0], int):
            paths = [
                Path(os.fsdecode(path)).absolute() for path in arguments[:2] if isinstance(path, str | os.PathLike)
            ]
            if event == "open":
                paths = paths[:1]
            changes = not all(
                path.is_relative_to(self.folder) or "__pycache__" in path.parts or path == Path(os.devnull)
                for path in paths
            )
            if changes and not is_importing(sys._getframe()):
                raise PermissionError(f"the check does not let the code change {paths[0].name}")
        elif event in PROGRAMS and not is_importing(sys._getframe()):
            raise PermissionError("the check does not let the code start other programs")


_open = io.open


@cache
def _add_guard() -> None:
    def hook(event: str, arguments: tuple) -> None:
        if files := getattr(_inside, "files", None):
            files.guard(event, arguments)

    sys.addaudithook(hook)


class Quiet(io.StringIO):
    """A stream that drops what the confined thread writes."""

    def __init__(self, stream: Any) -> None:
        super().__init__()
        self.stream = stream

    def write(self, text: str) -> int:
        return len(text) if getattr(_inside, "files", None) else self.stream.write(text)

    def reconfigure(self, **options: Any) -> None: ...


def _nothing(*arguments: Any, **options: Any) -> None: ...


@contextlib.contextmanager
def _replaced(owner: Any, name: str, replacement: Callable) -> Iterator[None]:
    original = getattr(owner, name)

    def either(*arguments: Any, **options: Any) -> Any:
        if not getattr(_inside, "files", None) or is_importing(sys._getframe()):
            return original(*arguments, **options)
        return _inside.replacements.get((owner, name), replacement)(*arguments, **options)  # if a module kept this

    setattr(owner, name, either)
    try:
        yield
    finally:
        setattr(owner, name, original)


@contextlib.contextmanager
def sandbox(make: Callable, seed: int) -> Iterator[Callable[[], None]]:
    """Gives a function that confines the thread which calls it. There, `gymnasium.make` is `make`."""
    _add_guard()
    states = random.getstate(), np.random.get_state()
    with contextlib.ExitStack() as stack:
        files = Files(Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))))
        replacements: dict[tuple[Any, str], Callable] = {
            (gymnasium, "make"): make,
            (builtins, "open"): files.open,
            (io, "open"): files.open,
            (builtins, "input"): lambda prompt="": "",
            (time, "sleep"): _nothing,
            **{(os, name): _nothing for name in ("system", "mkdir", "remove", "unlink", "rename", "replace")},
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
        stack.callback(os.chdir, Path.cwd())
        stack.callback(random.setstate, states[0])
        stack.callback(np.random.set_state, states[1])
        random.seed(seed)
        np.random.seed(seed)

        def confine() -> None:
            _inside.files, _inside.replacements = files, replacements

        yield confine
