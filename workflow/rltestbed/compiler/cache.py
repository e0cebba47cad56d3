"""Machine code on disk, one file for each kernel. An entry that cannot be read or written is only a miss."""

import hashlib
import pickle
from contextlib import suppress
from pathlib import Path

from rltestbed.compiler.machine import MachineCode
from rltestbed.core.digests import cache_folder
from rltestbed.core.files import atomic


def read(name: str) -> MachineCode | None:
    with suppress(Exception):
        contents = _path(name).read_bytes()
        if contents[:32] == _checksum(name, contents[32:]):
            return MachineCode(*pickle.loads(contents[32:]))
    return None


def write(name: str, code: MachineCode) -> None:
    if code.reusable:
        with suppress(OSError, pickle.PicklingError), atomic(_path(name)) as temporary:
            contents = pickle.dumps(tuple(code))
            temporary.write_bytes(_checksum(name, contents) + contents)


def _checksum(name: str, contents: bytes) -> bytes:
    return hashlib.sha256(name.encode() + contents).digest()


def _path(name: str) -> Path:
    return cache_folder() / f"{name}.kernel"
