"""The temporary folder in which checked code works, so that what it saves replaces no real result.

As it is the working directory, relative paths lead there even in C libraries. What Python reads and does not find
there comes from the real folders.
"""

import contextlib
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rltestbed.core.files import SCRATCH

MOST_FILES, MOST_BYTES = 1000, 10**8  # to copy


class Scratch:
    """`root/a/b` stands in for `/a/b`. The methods named after Python's functions take their place."""

    def __init__(self, root: Path) -> None:
        self.root, self.anchor = root, Path.cwd().anchor
        self.files_left, self.bytes_left = MOST_FILES, MOST_BYTES

    def holds(self, path: Any) -> bool:
        return _absolute(path).is_relative_to(self.root)

    def real(self, path: Any) -> Path:
        return self.anchor / _absolute(path).relative_to(self.root) if self.holds(path) else _absolute(path)

    def stand_in(self, path: Any) -> Path:
        return self.root.joinpath(*self.real(path).parts[1:])

    def to_read(self, path: Any) -> Path:
        return stand_in if (stand_in := self.stand_in(path)).exists() else self.real(path)

    def open(self, file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        if not isinstance(file, int):
            if writes := set(mode) & set("wax+"):
                self.mkdir(self.real(file).parent)
            file = self.stand_in(file) if writes else self.to_read(file)
        return io.open(file, mode, *arguments, **options)  # noqa: UP020

    def stat(self, path: Any, **options: Any) -> os.stat_result:
        is_open = isinstance(path, int) or options.get("dir_fd") is not None
        return os.stat(path if is_open else self.to_read(path), **options)  # noqa: PTH116

    def mkdir(self, path: Any, *arguments: Any, **options: Any) -> None:
        self.stand_in(path).mkdir(parents=True, exist_ok=True)

    def chdir(self, path: Any) -> None:
        self.mkdir(path)
        os.chdir(self.stand_in(path))

    def copy(self, folder: Any, recursive: bool = False) -> None:
        """Copy in a real folder's entries, nearest first, as far as the limits allow. Hidden ones are left out."""
        folders = [self.real(folder)]
        for each in folders:
            with contextlib.suppress(OSError):  # it is missing, or may not be listed
                entries = sorted(each.iterdir())
                self.mkdir(each)
                for entry in entries:
                    if self.files_left and not entry.name.startswith(".") and not self.holds(entry):
                        self.files_left -= 1
                        self._copy_entry(entry)
                        folders += [entry] if recursive and entry.is_dir() else []

    def _copy_entry(self, entry: Path) -> None:
        with contextlib.suppress(OSError):
            if entry.is_dir():
                self.mkdir(entry)
            elif entry.is_file() and not self.stand_in(entry).exists() and entry.stat().st_size <= self.bytes_left:
                self.bytes_left -= entry.stat().st_size
                shutil.copyfile(entry, self.stand_in(entry))

    def import_from_real_folders(self) -> None:
        """For entries of `sys.path` such as "" and "../"."""
        sys.path[:] = [
            str(self.real(each)) if self.holds(each) and self.real(each).exists() else each for each in sys.path
        ]


def _absolute(path: Any) -> Path:
    return Path(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100


@contextlib.contextmanager
def working_in_scratch() -> Iterator[Scratch]:
    folder, path = Path.cwd(), sys.path[:]
    with tempfile.TemporaryDirectory(prefix=SCRATCH, ignore_cleanup_errors=True) as root:
        scratch = Scratch(Path(root).resolve())
        try:
            scratch.chdir(folder)
            scratch.import_from_real_folders()
            yield scratch
        finally:
            os.chdir(folder)
            sys.path[:] = path
