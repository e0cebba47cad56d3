"""Where the package, libraries and a study have their files, and how to write a file atomically."""

import os
import secrets
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
UNFINISHED = ".rltestbed-unfinished"
SCRATCH = "rltestbed-check-"  # begins the name of the temporary folder in which checked code works
_study_folder: ContextVar[Path | None] = ContextVar("study_folder", default=None)
_LIBRARIES = [sysconfig.get_path("stdlib"), sysconfig.get_path("platstdlib"), *site.getsitepackages(), str(PACKAGE)]
_ROOTS = {root for folder in _LIBRARIES for root in (Path(folder), Path(folder).resolve())} - {Path(sys.prefix)}


@cache
def is_library_file(file: str) -> bool:
    """Whether a file is part of Python, of an installed library, or of this package."""
    path = Path(file)
    installed = "site-packages" in path.parts or "dist-packages" in path.parts
    return installed or file.startswith("<frozen ") or any(map(path.is_relative_to, _ROOTS))


@contextmanager
def study_in(folder: Path) -> Iterator[None]:
    """While a study is being read, the files that it names are relative to its folder."""
    token = _study_folder.set(folder)
    try:
        yield
    finally:
        _study_folder.reset(token)


def beside_study(name: str | os.PathLike) -> Path:
    return (_study_folder.get() or Path()) / Path(name).expanduser()


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{secrets.token_hex(6)}{UNFINISHED}")
    try:
        yield temporary
        temporary.replace(path)
    except OSError as error:
        if error.filename is None and error.errno:  # a full disk does not say which file
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from None
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")
