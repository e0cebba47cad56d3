"""Teaches Numba one thing: a NumPy record can have the methods of a plain Python class.

So rules, learners and environments need no decorators, and import no Numba. Each combination of them is
a type of its own, for which the compiler inlines every call.
"""

import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.datamodel import models
from numba.core.errors import TypingError
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import register_jitable, register_model
from numba.np.arrayobj import record_getattr, record_setattr

from rltestbed.core.digests import PACKAGE, digest
from rltestbed.core.errors import suggest
from rltestbed.core.instructions import SELDOM_CALLED
from rltestbed.core.plugins import code_of, is_users_file
from rltestbed.simulation.intrinsics import COMPILED_FORMS, ROW, row_at

OWNERS: dict[str, type] = {}  # by name, so that a cached type holds no reference to a class

BUILT_IN = {"forceinline": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
USERS = BUILT_IN | {"_nrt": True, "boundscheck": True}  # may allocate, and cannot write outside an array


class Struct(types.Record):
    """If it has a field `k`, its arrays appear cut to that length."""

    def __init__(self, dtype: np.dtype) -> None:
        metadata, fields = dict[str, Any](dtype.metadata or {}), dict(dtype.fields or {})
        owner = metadata.get("owner", object)
        self.owner, self.constants = f"{owner.__qualname__} {code_of(owner)}", metadata.get("constants", {})
        self.ragged, self.frozen = metadata.get("ragged", False), metadata.get("frozen", False)
        OWNERS[self.owner] = owner
        members = [(name, {"type": member_type(field[0]), "offset": field[1]}) for name, field in fields.items()]
        super().__init__(members, dtype.itemsize, aligned=True)
        self.name: str = f"{owner.__name__}_{digest(self.name, self.owner, self.constants, self.ragged)}"

    @property
    def mangling_args(self) -> tuple[str, tuple]:
        return self.name, ()  # Numba's own is a counter, which would clash between cached kernels

    def typeof(self, key: str) -> types.Type:
        if key not in self.fields:
            owner = OWNERS[self.owner]
            known = [name for name in (*self.fields, *self.constants, *vars(owner)) if not name.startswith("_")]
            raise TypingError(f"{owner.__name__} has no number or method '{key}'. {suggest(key, known)}")
        return super().typeof(key)


register_model(Struct)(models.RecordModel)


def member_type(dtype: np.dtype) -> types.Type:
    return Struct(dtype) if dtype.names else from_dtype(dtype)


def _is_row(struct: Struct, name: str) -> bool:
    return name in struct.fields and isinstance(struct.typeof(name), types.NestedArray)


@infer_getattr
class StructAttributes(AttributeTemplate):
    key = Struct

    def generic_resolve(self, struct: Struct, name: str) -> types.Type:
        if name in struct.constants:
            return self.context.resolve_value_type(struct.constants[name])
        method = inspect.getattr_static(OWNERS[struct.owner], name, None)
        if isinstance(method, FunctionType) and name not in struct.fields:
            return types.BoundFunction(_method_template(method, struct), struct)
        return ROW if _is_row(struct, name) else struct.typeof(name)


@lower_getattr_generic(Struct)
def _get(context: Any, builder: Any, struct: Struct, value: Any, name: str) -> Any:
    if name in struct.constants:
        constant = struct.constants[name]
        return context.get_constant(context.typing_context.resolve_value_type(constant), constant)
    if not _is_row(struct, name):
        return record_getattr(context, builder, struct, value, name)
    data = cgutils.get_record_member(builder, value, struct.offset(name), context.get_data_type(types.float64))
    length = _get(context, builder, struct, value, "k") if struct.ragged else cgutils.intp_t(struct.typeof(name).nitems)
    return row_at(context, builder, data, length)


@lower_setattr_generic(Struct)
def _set(context: Any, builder: Any, signature: Any, args: tuple, name: str) -> None:
    if signature.args[0].frozen:
        raise TypingError(f"'{name}' is a setting, which all runs share. Keep what changes in `per_state`.")
    record_setattr(context, builder, signature, args, name)


@cache
def _method_template(method: FunctionType, struct: Struct) -> type:
    make_compilable(method)

    class Method(AbstractTemplate):
        key = (struct, method)

        def generic(self, args: tuple, kws: dict) -> Any:
            parameters = list(inspect.signature(method).parameters)
            if len(args) + 1 != len(parameters) or kws:
                raise TypingError(f"the call does not fit {method.__qualname__}({', '.join(parameters)}).")
            signature = self.context.resolve_function_type(self.context.resolve_value_type(method), (struct, *args), {})
            if signature.return_type != types.none and _returns_nothing(OWNERS[struct.owner], method.__name__):
                raise TypingError(
                    f"{method.__qualname__} must return nothing: it writes into `state`, as in state.score[:] = ..."
                )
            return signature.as_method()

    @lower_builtin(Method.key, Struct, types.VarArg(types.Any))
    def call(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
        function = context.typing_context.resolve_value_type(method)
        inner = context.typing_context.resolve_function_type(function, signature.args, {})
        return context.get_function(function, inner)(builder, args)

    cpu_target.target_context.refresh()
    return Method


def _returns_nothing(owner: type, name: str) -> bool:
    """Whether the interface says so."""
    return any(
        getattr(vars(base).get(name), "__annotations__", {}).get("return", ...) is None for base in owner.__mro__
    )


_compilable: set[Callable] = set(COMPILED_FORMS)


def make_compilable(function: FunctionType) -> None:
    """Let compiled code call this function, and the functions of ours or of the user that it names."""
    if function in _compilable:
        return
    _compilable.add(function)
    options = USERS if is_users_file(function.__code__.co_filename) else BUILT_IN
    register_jitable(**options | {"forceinline": function not in SELDOM_CALLED})(function)
    names = _names_in(function.__code__)
    named = [function.__globals__.get(name) for name in names]
    named += [vars(module).get(name) for module in named if isinstance(module, ModuleType) for name in names]
    for callee in named:
        if isinstance(callee, FunctionType):
            file = callee.__code__.co_filename
            if is_users_file(file) or Path(file).is_relative_to(PACKAGE):
                make_compilable(callee)


def _names_in(code: CodeType) -> list[str]:
    return [*code.co_names, *(name for c in code.co_consts if isinstance(c, CodeType) for name in _names_in(c))]
