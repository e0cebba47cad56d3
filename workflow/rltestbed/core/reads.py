"""Records what users' code reads from outside itself, and tells later whether any of that has changed.

Python reports every file that it opens to an audit hook. The call stack then says whose code asked.
"""

import glob
import os
import re
import secrets
import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from types import FrameType

from rltestbed.core.digests import digest, file_digest, syntax_digest
from rltestbed.core.files import SCRATCH, is_library_file
from rltestbed.core.libraries import library_version

MARK = "__reads__"  # the name of a plug-in's `Reads` among its modules' builtins
PATHS = "file", "source", "listing", "named"  # the kinds of read whose name is a path
SYSTEM = "/proc/", "/sys/", "/dev/null", "/dev/tty", "/usr/share/", "/etc/"
# What these modules read is no input of the user's code, and differs with what the process has done before.
HOUSEKEEPING = (
    "importlib._bootstrap",
    "_frozen_importlib",
    "importlib.metadata",
    "linecache",
    "tempfile",
    "numba.",
    "matplotlib.font_manager",
    "matplotlib.backends",
    "ctypes",
    "platform",
    "rltestbed.core.",
    "zoneinfo",
)
UNKNOWABLE = "subprocess.Popen", "os.system", "socket.connect"
EVENTS = {"open", "os.listdir", "os.scandir", "os.rename", "sqlite3.connect", *UNKNOWABLE}


class Reads:
    """What one plug-in has read since it was loaded. A later job may use what an earlier one read and kept."""

    def __init__(self) -> None:
        _start_listening()
        self.found: dict[tuple[str, str], str | None] = {}
        self.written: set[str] = set()
        self.since = time.time_ns()

    def add(self, kind: str, name: str) -> None:
        if (kind, name) not in self.found and name not in self.written:
            self.found[kind, name] = current(kind, name)

    def inputs(self) -> list[str]:
        """The contents of the files that were read and not written, which every process should find alike."""
        files = {name: value for (kind, name), value in self.found.items() if kind in ("source", "file")}
        return sorted(str(files[name]) for name in files.keys() - self.written if Path(name).is_file())

    def add_named(self, strings: Iterable[str], folders: Iterable[Path]) -> None:
        """Files that these strings could name, as what C code opens is not reported. `*` or `{}` match anything."""
        short = [text for text in strings if re.fullmatch(r"[^\n\0]{1,250}", text)]
        places = {Path.cwd(), *folders}
        for _ in range(2):
            inner = {place / text for place in places for text in short if "." not in Path(text).name and text != "/"}
            places |= set(filter(os.path.isdir, inner))
        for text in filter(re.compile(r".*\.[A-Za-z]\w{1,9}").fullmatch, short):
            wild = re.sub(r"(\{[^}]*\}|%\d*[sd]|\*)+|^(?=\.\w+$)", "*", os.path.expanduser(text))  # noqa: PTH111
            for place in places:
                pattern = os.path.normpath(place / wild)
                if not is_library_file(pattern) and not pattern.endswith(".py") and not pattern.startswith(SYSTEM):
                    self._add_pattern(pattern)

    def _add_pattern(self, pattern: str) -> None:
        files = _matches(pattern)
        if self.written.intersection(map(str, files)):
            self.found.pop(("named", pattern), None)
        elif any(
            file.stat().st_mtime_ns > self.since for file in files
        ):  # edited since loading, so perhaps after it was read
            self.found["named", pattern] = current("unknown", "")
        else:
            self.add("named", pattern)


def current(kind: str, name: str) -> str | None:
    """A fingerprint of something that was read, as it is now. None if it is not there."""
    try:
        match kind:
            case "file":
                return _contents(Path(name))
            case "source":
                return syntax_digest(Path(name))
            case "named":
                return digest([(file.name, _contents(file)) for file in files]) if (files := _matches(name)) else None
            case "listing":
                names = (path.name for path in Path(name).iterdir())
                return digest(sorted(each for each in names if not each.startswith((".", "__pycache__"))))
            case "variable":
                return digest(os.environ[name]) if name in os.environ else None
            case "library":
                return library_version(name)
    except (OSError, SyntaxError):
        return None
    return secrets.token_hex(8)  # what cannot be fingerprinted counts as changed


def _matches(pattern: str) -> list[Path]:
    found = map(Path, glob.glob("*".join(map(glob.escape, pattern.split("*")))))  # noqa: PTH207
    return sorted(file for path in found for file in (path, *path.rglob("*")) if file.is_file())


def _contents(path: Path) -> str | None:
    status = path.stat()
    if not path.is_file():
        return None if path.is_dir() else current("unknown", "")  # a pipe or a device
    if time.time() - status.st_mtime < 3:  # another edit could still get the same time stamp
        return file_digest(path)
    return _settled_contents(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=10_000)
def _settled_contents(path: Path, *stamps: int) -> str:
    return file_digest(path)


def callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame:
        yield frame
        frame = frame.f_back


def _reader(frame: FrameType | None) -> Reads | None:
    """The plug-in on whose behalf this frame runs."""
    for each in callers(frame):
        if reads := each.f_builtins.get(MARK):
            return reads
        if str(each.f_globals.get("__name__")).startswith(HOUSEKEEPING):
            break
    return None


def _audit(event: str, arguments: tuple) -> None:
    if event not in EVENTS or not (reads := _reader(sys._getframe().f_back)):
        return
    if event in UNKNOWABLE:
        reads.add("unknown", event)
        return
    target = arguments[1 if event == "os.rename" else 0]
    if isinstance(target, int):  # a file that is open already
        return
    path = os.path.abspath(os.fsdecode(target or "."))  # noqa: PTH100
    if is_library_file(path) or path.startswith(SYSTEM) or SCRATCH in path:
        return
    if event in ("os.listdir", "os.scandir"):
        reads.add("listing", path)
    elif event == "os.rename" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)):
        reads.written.add(path)
    else:
        reads.add("file", path)
        if event == "open" and arguments[2] & os.O_RDWR:
            reads.written.add(path)


class _Environ(type(os.environ)):  # type: ignore[misc]
    """Python reports no reads of environment variables, so `os.environ` is made to."""

    def __getitem__(self, name: str) -> str:
        lookups = "os", "collections.abc", "_collections_abc", os.path.__name__
        frames = (each for each in callers(sys._getframe().f_back) if each.f_globals.get("__name__") not in lookups)
        if (asker := next(frames, None)) and not str(name).endswith("_NUM_THREADS"):  # which workers set
            # A library reads variables of its own, so it counts only if it was written to read the user's.
            for_user = str(asker.f_globals.get("__name__")).startswith(("pydantic_settings", "decouple", "environs"))
            if reads := _reader(asker) if for_user else asker.f_builtins.get(MARK):
                reads.add("variable", name)
        return super().__getitem__(name)


@cache
def _start_listening() -> None:
    sys.addaudithook(_audit)
    os.environ.__class__ = _Environ
