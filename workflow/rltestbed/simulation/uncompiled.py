"""Runs a kernel's function as the plain Python that it is, on the same records and so with the same numbers."""

import ctypes
import inspect
import math
import random
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from rltestbed.core.errors import unrepeatable
from rltestbed.core.instructions import CHECKING
from rltestbed.core.misuse import missing, returns_nothing, why_not_assignable
from rltestbed.core.records import Field, Layout, Records


def uncompiled(function: Callable, record: Records, users_files: list[str]) -> Callable[..., None]:
    """The twin of `compiler.kernels.compiled`."""
    (view,) = as_objects(record)

    def kernel(*numbers: int) -> None:
        token, before = CHECKING.set(bool(users_files)), _global_generators()
        try:
            with np.errstate(all="ignore"):
                function(view, *numbers)
        finally:
            CHECKING.reset(token)
        if _global_generators() != before:
            raise unrepeatable(users_files)

    return kernel


def as_objects(records: Records) -> list[Any]:
    """Each record as an object, which works on the record's own bytes."""
    objects = [_class_of(records.layout)(each) for each in records.data]
    for each in objects:
        vars(each)["_kept_alive"] = records
    return objects


def _global_generators() -> tuple:
    _, words, *position = np.random.get_state()
    return np.asarray(words).tobytes(), position, random.getstate()


class Record:
    """A record as an ordinary object, which a debugger can show."""

    _layout: Layout
    _numbers: np.void

    def __init__(self, numbers: np.void) -> None:
        parts = {each.name: _part(self._layout, each, numbers) for each in self._layout.fields if each.kind != "number"}
        vars(self).update(parts, _numbers=numbers)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(missing(self._layout, name))

    def __setattr__(self, name: str, value: Any) -> None:
        if reason := _refusal(self._layout, name, isinstance(value, float)):
            raise AttributeError(reason)
        self._numbers[name] = value

    def __repr__(self) -> str:
        fields = ", ".join(f"{each.name}={getattr(self, each.name)}" for each in self._layout.fields)
        return f"{type(self).__name__}({fields})"


_refusal = cache(why_not_assignable)


@cache
def _class_of(layout: Layout) -> type[Record]:
    owner, members = layout.owner, dict[str, Any](layout.constants)
    for name in dir(owner):
        method = None if name.startswith("__") else inspect.getattr_static(owner, name)
        if isinstance(method, FunctionType):
            members[name] = _procedure(method) if returns_nothing(owner, name) else method
        elif isinstance(method, staticmethod | classmethod):
            members[name] = staticmethod(getattr(owner, name))
    members["__class__"] = property(lambda self: owner)  # so that super() works
    for name in (field.name for field in layout.fields if field.kind == "number"):
        members[name] = property(lambda self, name=name: self._numbers[name])  # type: ignore[misc]
    return type(owner.__name__, (Record,), members | {"_layout": layout})


def _procedure(method: FunctionType) -> Callable:
    def call(*arguments: Any, **keywords: Any) -> None:
        if method(*arguments, **keywords) is not None:
            raise TypeError(f"{method.__qualname__} must return nothing, and write, as in state.score[:] = ...")

    return call


def _part(layout: Layout, field: Field, numbers: np.void) -> Any:
    value = numbers[field.name]
    if field.kind == "record":
        return _class_of(field.item)(value)
    if field.kind == "row":
        return value[: numbers["k"]] if "k" in (layout.dtype.names or ()) else value
    address, *shape = value.tolist()
    dtype = field.item.dtype if isinstance(field.item, Layout) else field.item
    array = np.frombuffer(
        memoryview((ctypes.c_char * (math.prod(shape) * dtype.itemsize)).from_address(address)), dtype
    )
    if isinstance(field.item, Layout):
        return [_class_of(field.item)(each) for each in array]
    array.flags.writeable = not layout.frozen
    return array.reshape(shape)
