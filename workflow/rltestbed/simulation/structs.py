"""Teaches Numba one thing: a NumPy record can have the methods of a plain Python class.

So rules, learners and environments need no decorators, and import no Numba. Each combination of them is
a type of its own, for which the compiler inlines every call.
"""

import inspect
import operator
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.core.datamodel import models
from numba.core.errors import TypingError
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import register_model

from rltestbed.core.digests import digest
from rltestbed.core.errors import suggest
from rltestbed.core.plugins import code_of
from rltestbed.simulation.calls import make_compilable, misfit
from rltestbed.simulation.intrinsics import ROW, row_at
from rltestbed.simulation.lanes import LANES, SpreadRow

OWNERS: dict[str, type] = {}  # by name, so that a cached type holds no reference to a class


class Struct(types.Record):
    """If it has a field `k`, its rows appear cut to that length.

    It keeps its own offsets, as those in `Lanes` lie beyond its size, which is the step from one run to the next.
    """

    def __init__(self, dtype: np.dtype, in_lanes: bool = False) -> None:
        metadata, fields = dict[str, Any](dtype.metadata or {}), dict[str, Any](dtype.fields or {})
        owner = metadata.get("owner", object)
        self.owner, self.constants = f"{owner.__qualname__} {code_of(owner)}", metadata.get("constants", {})
        self.ragged, self.frozen = metadata.get("ragged", False), metadata.get("frozen", False)
        OWNERS[self.owner] = owner
        self.in_lanes, self.words = in_lanes, dtype.itemsize // 8
        self.rows = {name: field.shape[0] for name, (field, _) in fields.items() if field.shape}
        self.offsets = {name: offset * (LANES if in_lanes else 1) for name, (_, offset) in fields.items()}
        members = [(name, {"type": member_type(dtype[name].base, in_lanes), "offset": 0}) for name in fields]
        super().__init__(members, 8 if in_lanes else dtype.itemsize, aligned=True)
        traits = self.name, self.owner, self.constants, self.ragged, self.rows, self.offsets, in_lanes
        self.name: str = f"{owner.__name__}_{digest(*traits)}"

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


def member_type(dtype: np.dtype, in_lanes: bool = False) -> types.Type:
    return Struct(dtype, in_lanes) if dtype.names else from_dtype(dtype)


@infer_getattr
class StructAttributes(AttributeTemplate):
    key = Struct

    def generic_resolve(self, struct: Struct, name: str) -> types.Type:
        if name in struct.constants:
            return self.context.resolve_value_type(struct.constants[name])
        method = inspect.getattr_static(OWNERS[struct.owner], name, None)
        if isinstance(method, FunctionType) and name not in struct.fields:
            return types.BoundFunction(_method_template(method, struct), struct)
        if name not in struct.rows:
            return struct.typeof(name)
        return SpreadRow(struct.rows[name]) if struct.in_lanes else ROW


def _address(context: Any, builder: Any, struct: Struct, value: Any, name: str) -> Any:
    return cgutils.get_record_member(builder, value, struct.offsets[name], context.get_data_type(struct.typeof(name)))


@lower_getattr_generic(Struct)
def _get(context: Any, builder: Any, struct: Struct, value: Any, name: str) -> Any:
    if name in struct.constants:
        constant = struct.constants[name]
        return context.get_constant(context.typing_context.resolve_value_type(constant), constant)
    address = _address(context, builder, struct, value, name)
    if name not in struct.rows:
        return context.unpack_value(builder, struct.typeof(name), address)
    if struct.in_lanes:
        return address
    most = struct.rows[name]
    length = _get(context, builder, struct, value, "k") if struct.ragged and most else cgutils.intp_t(most)
    return row_at(context, builder, address, length)


@lower_setattr_generic(Struct)
def _set(context: Any, builder: Any, signature: Any, args: tuple, name: str) -> None:
    struct, given = signature.args
    if struct.frozen:
        raise TypingError(f"'{name}' is a setting, which all runs share. Keep what changes in `per_state`.")
    if name in struct.rows:
        raise TypingError(f"'{name}' has a number for each action. Write into it, as in state.{name}[:] = ...")
    value = context.cast(builder, args[1], given, struct.typeof(name))
    context.pack_value(builder, struct.typeof(name), value, _address(context, builder, struct, args[0], name))


@cache
def _method_template(method: FunctionType, struct: Struct) -> type:
    make_compilable(method)

    class Method(AbstractTemplate):
        key = (struct, method)

        def generic(self, args: tuple, kws: dict) -> Any:
            if len(args) + 1 != len(inspect.signature(method).parameters) or kws:
                raise misfit(method)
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


class Structs(types.Array):
    """An array of structs. Its indices never wrap around, which spares time in compiling and in running."""

    def __init__(self, struct: Struct) -> None:
        super().__init__(struct, 1, "C", name=f"Structs({struct.name})")


register_model(Structs)(models.ArrayModel)


@lower_builtin(operator.getitem, Structs, types.Integer)
def _struct_at(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    data = context.data_model_manager[signature.args[0]].get(builder, args[0], "data")
    return builder.gep(data, [context.cast(builder, args[1], signature.args[1], types.intp)], inbounds=True)
