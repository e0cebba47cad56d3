"""Fingerprints the objects that users' code holds, alike in every process, folder and Python version.

Pickles would not do: they differ with the order of sets, the file's path, and the bytecode.
"""

import copyreg
import dataclasses
import dis
import hashlib
import io
import os
import random
import secrets
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum, EnumType
from functools import cached_property
from pathlib import Path, PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from rltestbed.core.digests import digest
from rltestbed.core.files import PACKAGE, is_library_file
from rltestbed.core.libraries import library_version

NUMBERS = {type(None), bool, int, float, complex}
REFLECTION = {"globals", "vars", "eval", "exec", "getattr", "__dict__"}  # which can reach a name that is not spelt out
MACHINERY = {"model_config", "model_fields", "model_computed_fields", "model_post_init", "_abc_impl", "_is_protocol"}


class Values:
    """The fingerprint of some classes and functions, and of every value that they can reach.

    `attributes` are those that the source mentions, if the source is fingerprinted too. Without them, as for a
    notebook's cells, the bytecode counts in its place.
    """

    def __init__(
        self, roots: Iterable[object], attributes: set[str] | None = None, modules: Iterable[str] = ()
    ) -> None:
        self.attributes, self.modules = attributes, set(modules)
        self.files: set[str] = set()  # the user's
        self.words: set[str] = set()  # the names that the user's functions mention
        self.built_in: set[tuple[str, str]] = set()  # the package's classes and functions, by module and name
        self.strings: set[str] = set()
        self._seen: dict[int, tuple[object, str]] = {}
        self.digest = digest([self.of(root) for root in roots])

    def of(self, value: Any) -> str:
        if type(value) in NUMBERS:
            return repr(value)
        if isinstance(value, str | PurePath) and not isinstance(value, Enum):
            return self._text(str(value))
        if id(value) not in self._seen:
            self._seen[id(value)] = value, f"cycle through {type(value).__name__}"
            try:
                self._seen[id(value)] = value, digest(self._parts(value))
            except Exception:  # it cannot be fingerprinted, so it counts as changed
                self._seen[id(value)] = value, secrets.token_hex(8)
        return self._seen[id(value)][1]

    def _text(self, text: str) -> str:
        """Where a folder lies does not count. What is read from it does, as do the code and data that name it."""
        if len(self.strings) < 10_000:
            self.strings.add(text)
        if self.attributes is None:
            return ascii(text)
        is_path = os.path.isabs(text) and len(Path(text).parts) > 2 and os.path.isdir(Path(text).parent)  # noqa: PTH112, PTH117
        return "path" if is_path or text in self.modules else ascii(text)

    def _parts(self, value: Any) -> object:
        kind = type(value)
        if kind in (list, tuple):
            return kind.__name__, repr(value) if set(map(type, value)) <= NUMBERS else list(map(self.of, value))
        if kind is dict:
            return [(self.of(key), self.of(item)) for key, item in value.items()]
        if isinstance(value, set | frozenset):
            return self.of(kind), sorted(map(self.of, value))
        if kind in (bytes, bytearray):
            return hashlib.sha256(value).hexdigest()
        if kind is np.ndarray or isinstance(value, np.generic | np.memmap | np.recarray):
            return self._array(np.asarray(value))
        if isinstance(value, ModuleType):
            return self._module(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, FunctionType):
            return self._function(value)
        return self._object(value)

    def _array(self, array: np.ndarray) -> object:
        if array.dtype.names:  # by field, as the bytes between fields are arbitrary
            return [(name, self._array(array[name])) for name in array.dtype.names]
        contents = self.of(array.tolist()) if array.dtype.hasobject else hashlib.sha256(array.tobytes()).hexdigest()
        return str(array.dtype), array.shape, contents

    def _object(self, value: Any) -> object:
        kind = type(value)
        if value is os.environ or value is random.random.__self__ or value is np.random.random.__self__:  # type: ignore[attr-defined]
            return kind.__name__  # reading a variable is recorded, and the global generators are seeded for each run
        if isinstance(value, MethodType | BuiltinFunctionType):
            return value.__name__, self.of(getattr(value, "__func__", None)), self.of(value.__self__)
        if isinstance(value, staticmethod | classmethod | property | cached_property):
            return [self.of(getattr(value, name, None)) for name in ("__func__", "fget", "fset", "func")]
        if isinstance(value, Enum):
            return self.of(kind), value.name, self.of(value.value)
        if isinstance(value, io.IOBase) and hasattr(value, "name"):  # opening it was recorded
            return "file"
        if not _is_users(kind):
            if callable(value) and hasattr(value, "__wrapped__"):  # as by functools.cache or numba.njit
                return self.of(kind), self.of(value.__wrapped__)
            if isinstance(value, Mapping) and not isinstance(value, dict):  # such as an open .npz or HDF5 file
                return self.of(kind), self.of(dict(value))
            if kind.__module__.startswith("h5py"):
                return self.of(np.asarray(value))
        reduced = copyreg.dispatch_table[kind](value) if kind in copyreg.dispatch_table else value.__reduce_ex__(4)
        if isinstance(reduced, str):
            return reduced
        return [self.of(list(part) if isinstance(part, Iterator) else part) for part in reduced]

    def _module(self, module: ModuleType) -> object:
        if not _is_users(module):
            top = module.__name__.partition(".")[0]
            return top if self.attributes is not None else (module.__name__, library_version(top))
        names = [name for name in sorted(vars(module)) if not name.startswith("__")]
        if self.attributes is not None and not self.attributes & REFLECTION:
            names = [name for name in names if name in self.attributes]
        return [(name, self.of(vars(module)[name])) for name in names]

    def _by_name(self, value: type | FunctionType) -> object:
        top = (value.__module__ or "").partition(".")[0]
        if top == PACKAGE.name:
            self.built_in.add((value.__module__, value.__qualname__.partition(".")[0]))
        return top, value.__qualname__

    def _class(self, cls: type) -> object:
        if not _is_users(cls):
            return self._by_name(cls)
        members = {name: value for name, value in vars(cls).items() if self._is_written(cls, name, value)}
        fields = getattr(cls, "model_fields", None) or getattr(cls, "__dataclass_fields__", {})
        for name, field in fields.items():
            defaults = field.default, field.default_factory
            members[f"default {name}"] = [each for each in defaults if each is not dataclasses.MISSING]
        if isinstance(cls, EnumType):
            members |= cls.__members__
        return cls.__qualname__, self.of(cls.__bases__), [(name, self.of(members[name])) for name in sorted(members)]

    def _is_written(self, cls: type, name: str, value: object) -> bool:
        """Whether a class's member is the user's, and not one that Python or a library added."""
        function = value.__func__ if type(value) in (staticmethod, classmethod) else value  # type: ignore[attr-defined]
        if type(function) is FunctionType:
            generated = self.attributes is not None and function.__code__.co_filename == "<string>"
            added = generated or is_library_file(function.__code__.co_filename)
            return not name.startswith("__annotate") and not (added and (name[0] == "_" or isinstance(cls, EnumType)))
        descriptor = hasattr(type(value), "__get__") and type(value).__module__ in (
            "builtins",
            "collections",
            "_collections",
        )
        special = name.startswith("_") and name.endswith("_")
        return type(value) is property or not (special or descriptor or name in MACHINERY)

    def _function(self, function: FunctionType) -> object:
        code, held = function.__code__, {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # an empty cell
                held[name] = cell.cell_contents
        if is_library_file(code.co_filename):
            wrapped = getattr(function, "__wrapped__", None)  # a wrapper takes the name of what it wraps
            return self.of(wrapped) if wrapped else (self._by_name(function), self.of(held))
        self.files.add(code.co_filename)
        steps, scope = list(_instructions(code)), function.__globals__
        words = {word for _, word in steps if isinstance(word, str)}
        self.words |= words
        names = {word for operation, word in steps if operation in ("LOAD_GLOBAL", "LOAD_NAME")}
        if names & {"globals", "eval", "exec"}:
            names = set(scope)
        held |= {f"global {name}": scope[name] for name in names if name in scope and not name.startswith("__")}
        for module in [each for each in held.values() if isinstance(each, ModuleType)]:
            if module.__name__.partition(".")[0] == PACKAGE.name:
                held |= {f".{word}": getattr(module, word) for word in words.intersection(dir(module))}
        held |= {"(defaults)": (function.__defaults__, function.__kwdefaults__, vars(function))}
        body = None if self.attributes is not None else self.of([code.co_varnames, code.co_argcount, steps])
        return code.co_qualname, body, [(name, self.of(held[name])) for name in sorted(held)]


def _instructions(code: CodeType) -> Iterator[tuple[str, Any]]:
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            yield from _instructions(step.argval)
        elif step.opname != "NOP":
            yield step.opname, step.argval


def _is_users(value: type | ModuleType) -> bool:
    name = value.__name__ if isinstance(value, ModuleType) else value.__module__
    module = value if isinstance(value, ModuleType) else sys.modules.get(name)
    methods = [each for key, each in vars(value).items() if type(each) is FunctionType and not key.startswith("_")]
    if value is not module and any(not is_library_file(each.__code__.co_filename) for each in methods):
        return True
    if name == "__main__":
        return True
    if file := getattr(module, "__dict__", {}).get("__file__"):
        return file.endswith(".py") and not is_library_file(file)
    if folders := getattr(module, "__dict__", {}).get("__path__"):
        return not is_library_file(next(iter(folders)))
    top = sys.modules.get(name.partition(".")[0])
    in_library = name.partition(".")[0] in sys.stdlib_module_names or (top and top is not module and not _is_users(top))
    return not in_library
