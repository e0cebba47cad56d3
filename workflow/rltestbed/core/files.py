"""Finding a study's files, and writing files so that a reader sees all of one or none of it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

UNFINISHED = ".rltestbed-unfinished"
SCRATCH = "rltestbed-check-"  # begins the name of the temporary folder in which checked code works
_study_folder: ContextVar[Path | None] = ContextVar("study_folder", default=None)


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
