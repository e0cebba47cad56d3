"""A plain function as a kernel: compiled for the layouts of its arguments, kept on disk, and called through ctypes."""

import ctypes
import hashlib
import pickle
import sys
import threading
from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from typing import Any

from rltestbed.compiler import cache as stored
from rltestbed.compiler.built_in import translation
from rltestbed.compiler.machine import MachineCode, load, processor
from rltestbed.core.digests import PACKAGE, digest
from rltestbed.core.records import Layout, Records

COMPILED_LAYERS = "core", "agents", "environments", "compiler", "simulation"

_loaded: dict[tuple, tuple[Callable, Any]] = {}
_compiling = threading.Lock()


class _Raised(ctypes.Structure):
    """How Numba's code describes an exception."""

    _fields_ = ("pickled", ctypes.c_void_p), ("size", ctypes.c_int32)


def compiled(function: Callable, record: Records, users_files: list[str]) -> Callable[..., None]:
    """`function(record, ...)`, bound to this record. Its other arguments are whole numbers, and it returns nothing."""
    entry = _entry(function, record.layout, tuple(users_files))
    result, raised = ctypes.c_void_p(), ctypes.pointer(ctypes.POINTER(_Raised)())
    first = ctypes.addressof(result), ctypes.addressof(raised.contents), record.address

    def kernel(*numbers: int, _kept: tuple = (record, result)) -> None:
        if entry(*first, *numbers) > 0:
            raise _exception(raised.contents.contents)

    return kernel


def _entry(function: Callable, layout: Layout, users_files: tuple[str, ...]) -> Callable:
    with _compiling:
        if (key := (function, layout, bool(users_files))) not in _loaded:
            name = digest(function.__module__, function.__qualname__, _described(layout), key[2], _toolchain())
            if (code := stored.read(name)) is None:
                stored.write(name, code := _machine_code(function, layout, list(users_files)))
            _loaded[key] = _link(code, function.__code__.co_argcount, bool(users_files))
        return _loaded[key][0]


def _machine_code(function: Any, layout: Layout, users_files: list[str]) -> MachineCode:
    if users_files:
        from rltestbed.compiler.plugins.translation import machine_code  # only now is Numba needed

        return machine_code(function, layout, users_files)
    return translation.machine_code(function, layout)


def _link(code: MachineCode, arguments: int, needs_numba: bool) -> tuple[Callable, Any]:
    if needs_numba:
        from rltestbed.compiler.plugins.runtime import load_with_runtime

        address, keeper = load_with_runtime(code)
    else:
        keeper = load(code)
        address = keeper.get_function_address(code.entry)
    parameters = *[ctypes.c_void_p] * 3, *[ctypes.c_int64] * (arguments - 1)
    return ctypes.CFUNCTYPE(ctypes.c_int32, *parameters)(address), keeper


def _described(layout: Layout) -> list:
    fields = [
        (name, kind, _described(item) if isinstance(item, Layout) else item.str, *rest)
        for name, kind, item, *rest in layout.fields
    ]
    owner = layout.owner
    return [owner.__qualname__, layout.code or owner.__module__, fields, repr(layout.constants), layout.frozen]


@cache
def _toolchain() -> list:
    """All else that machine code depends on."""
    sources = sorted(path for layer in COMPILED_LAYERS for path in (PACKAGE / layer).rglob("*.py"))
    own = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
    return [own, sys.version, processor(), [version(package) for package in ("numba", "llvmlite", "numpy")]]


def _exception(raised: _Raised) -> Exception:
    """Compiled code leaves no traceback, and keeps only the constant parts of a message."""
    try:
        kind, arguments, _ = pickle.loads(ctypes.string_at(raised.pickled, raised.size))
        return kind(*[each for each in arguments or () if isinstance(each, str | int | float)])
    except Exception:  # a class of the user's
        return RuntimeError("it raised an exception")
