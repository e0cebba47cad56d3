"""Teaches Numba one thing: a record has fields, and the methods of a plain Python class.

So agents and environments need no decorators, and import no Numba. Each layout is a type of its own, for which
every call is inlined.
"""

import inspect
import itertools
import operator
from functools import cache
from types import FunctionType
from typing import Any

from numba import from_dtype, types
from numba.core import cgutils
from numba.core.datamodel import models
from numba.core.errors import TypingError
from numba.core.imputils import lower_builtin, lower_getattr_generic, lower_setattr_generic
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import register_model, type_callable
from numba.np.arrayobj import make_array, populate_array

from rltestbed.compiler.plugins.functions import emit_call, function_type, make_compilable, signature_of
from rltestbed.core.misuse import missing, returns_nothing, why_not_assignable
from rltestbed.core.records import Field, Layout

_numbers = itertools.count()


class Struct(types.Type):
    """A record, by its address. If it has a field `k`, its rows appear cut to that length."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.fields, self.constants = {field.name: field for field in layout.fields}, dict(layout.constants)
        super().__init__(f"{layout.owner.__name__}#{next(_numbers)}")

    def __reduce__(self) -> tuple:
        return str, (self.name,)  # Numba pickles types into error messages

    def type_of(self, field: Field) -> types.Type:
        item = struct_of(field.item) if isinstance(field.item, Layout) else from_dtype(field.item)
        if field.kind in ("number", "record"):
            return item
        if isinstance(item, Struct):
            return Structs(item)
        return types.Array(item, 1 if field.kind == "row" else field.size, "C", readonly=self.layout.frozen)


class Structs(types.Type):
    """An array of records, by the address of the field that has its start and its length."""

    def __init__(self, item: Struct) -> None:
        self.item = item
        super().__init__(f"{item.name}[]")


struct_of = cache(Struct)
register_model(Struct)(models.OpaqueModel)
register_model(Structs)(models.OpaqueModel)
type_callable(len)(lambda context: lambda array: types.intp if isinstance(array, Structs) else None)
type_callable(operator.getitem)(lambda context: lambda array, i: array.item if isinstance(array, Structs) else None)


@lower_builtin(len, Structs)
def _length(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    return _load(context, builder, types.intp, builder.gep(args[0], [cgutils.intp_t(8)]))


@lower_builtin(operator.getitem, Structs, types.Integer)
def _item(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    offset = builder.mul(index, cgutils.intp_t(signature.return_type.layout.dtype.itemsize))
    return builder.gep(_load(context, builder, types.voidptr, args[0]), [offset], inbounds=True)


def _load(context: Any, builder: Any, kind: types.Type, address: Any, is_fixed: bool = True) -> Any:
    """LLVM vectorises a loop only if it knows that the loop's stores leave such settings and shapes alone."""
    stored = builder.load(builder.bitcast(address, context.get_data_type(kind).as_pointer()))
    if is_fixed:
        stored.set_metadata("invariant.load", builder.module.add_metadata([]))
    return context.data_model_manager[kind].from_data(builder, stored)


@infer_getattr
class StructAttributes(AttributeTemplate):
    key = Struct

    def generic_resolve(self, struct: Struct, name: str) -> types.Type:
        if name in struct.constants:
            return self.context.resolve_value_type(struct.constants[name])
        if name in struct.fields:
            return struct.type_of(struct.fields[name])
        if isinstance(method := inspect.getattr_static(struct.layout.owner, name, None), FunctionType):
            return types.BoundFunction(_method_template(method, struct), struct)
        if isinstance(method, staticmethod):
            return function_type(method.__func__)
        raise TypingError(missing(struct.layout, name))


def _address(builder: Any, struct: Struct, value: Any, name: str, word: int = 0) -> Any:
    offset = struct.layout.dtype.fields[name][1] + 8 * word  # type: ignore[index]
    return builder.gep(value, [cgutils.intp_t(offset)], inbounds=True)


@lower_getattr_generic(Struct)
def _get(context: Any, builder: Any, struct: Struct, value: Any, name: str) -> Any:
    if name in struct.constants:
        constant = struct.constants[name]
        return context.get_constant_generic(builder, context.typing_context.resolve_value_type(constant), constant)
    if name not in struct.fields:  # a static method, which its type already names
        return context.get_dummy_value()
    field, address = struct.fields[name], _address(builder, struct, value, name)
    kind = struct.type_of(field)
    if isinstance(kind, Struct | Structs):
        return address
    if field.kind == "number":
        return _load(context, builder, kind, address, is_fixed=struct.layout.frozen)
    if field.kind == "row":
        shape = [_get(context, builder, struct, value, "k") if "k" in struct.fields else cgutils.intp_t(field.size)]
    else:
        axes = [_address(builder, struct, value, name, 1 + axis) for axis in range(field.size)]
        shape = [_load(context, builder, types.intp, axis) for axis in axes]
        address = _load(context, builder, types.voidptr, address)
    return _array(context, builder, kind, address, shape)


def _array(context: Any, builder: Any, kind: types.Array, address: Any, shape: list) -> Any:
    """An array over memory that it does not own."""
    item = context.get_data_type(kind.dtype)
    strides = [cgutils.intp_t(context.get_abi_sizeof(item))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array, data = make_array(kind)(context, builder), builder.bitcast(address, item.as_pointer())
    populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


@lower_setattr_generic(Struct)
def _set(context: Any, builder: Any, signature: Any, args: tuple, name: str) -> None:
    struct, given = signature.args
    if reason := why_not_assignable(struct.layout, name, is_fraction=False):
        raise TypingError(reason)
    kind = struct.type_of(struct.fields[name])
    value = context.cast(builder, args[1], given, kind)
    address = builder.bitcast(_address(builder, struct, args[0], name), context.get_data_type(kind).as_pointer())
    context.pack_value(builder, kind, value, address)


@cache
def _method_template(method: FunctionType, struct: Struct) -> type:
    make_compilable(method)

    class Method(AbstractTemplate):
        key = (struct, method)

        def generic(self, args: tuple, keywords: dict) -> Any:
            signature = signature_of(method, (struct, *args), keywords)
            if signature.return_type != types.none and returns_nothing(struct.layout.owner, method.__name__):
                raise TypingError(f"{method.__qualname__} must return nothing, and write, as in state.score[:] = ...")
            return signature.as_method()

    lower_builtin(Method.key, Struct, types.VarArg(types.Any))(lambda *call: emit_call(method, *call))
    cpu_target.target_context.refresh()
    return Method
