"""Machine code on disk, one file for each kernel. An entry that cannot be read or written is only a miss."""

import hashlib
import os
import pickle
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from rltestbed.compiler.machine import MachineCode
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
    return Path(os.environ.get("RLTESTBED_CACHE") or user_cache_path("rltestbed")) / f"{name}.kernel"
