"""The arrays of built-in code: an address and a shape. They compile and run quicker than Numba's own.

A view has a length, items by whole numbers from 0, and `[:n]`. Users' code gets real arrays, with checked indices.
"""

import operator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.datamodel import models
from numba.extending import lower_builtin, register_model, type_callable


class View(types.Type):
    def __init__(self, item: types.Type, ndim: int) -> None:
        self.item, self.ndim = item, ndim
        super().__init__(f"View({item.name}, {ndim})")

    def without(self, axes: int) -> types.Type:
        return View(self.item, self.ndim - axes) if axes < self.ndim else self.item


@register_model(View)
class _Model(models.StructModel):
    def __init__(self, manager: Any, view: View) -> None:
        super().__init__(
            manager, view, [("data", types.voidptr), *((f"axis{i}", types.intp) for i in range(view.ndim))]
        )


def make_view(builder: Any, data: Any, shape: list) -> Any:
    return cgutils.make_anonymous_struct(builder, [builder.bitcast(data, cgutils.voidptr_t), *shape])


def load(context: Any, builder: Any, item: types.Type, address: Any, tag: str = "") -> Any:
    model = context.data_model_manager[item]
    value = builder.load(builder.bitcast(address, model.get_data_type().as_pointer()))
    _mark(builder, value, tag or item.name)
    return model.from_data(builder, value)


def store(context: Any, builder: Any, item: types.Type, value: Any, address: Any, tag: str = "") -> None:
    data = context.data_model_manager[item].as_data(builder, value)
    _mark(builder, builder.store(data, builder.bitcast(address, data.type.as_pointer())), tag or item.name)


def _mark(builder: Any, access: Any, tag: str) -> None:
    """Accesses with different tags never overlap. Knowing that, LLVM need not load a field again after each store."""
    module, zero = builder.module, cgutils.intp_t(0)
    kind = module.add_metadata([tag, module.add_metadata(["rltestbed"]), zero])
    access.set_metadata("tbaa", module.add_metadata([kind, kind, zero]))


def _item_type(view: types.Type, index: types.Type) -> types.Type | None:
    if not isinstance(view, View):
        return None
    return view if isinstance(index, types.SliceType) else view.without(len(index) if _is_tuple(index) else 1)


def _is_tuple(index: types.Type) -> bool:
    return isinstance(index, types.BaseTuple)


type_callable(len)(lambda context: lambda view: types.intp if isinstance(view, View) else None)
type_callable(operator.getitem)(lambda context: _item_type)
type_callable(operator.setitem)(lambda context: lambda view, i, x: types.none if isinstance(view, View) else None)


def _locate(context: Any, builder: Any, signature: Any, args: tuple) -> tuple[Any, list]:
    """The address at an index, and the shape of what is there."""
    view, kind = signature.args[:2]
    data, *shape = cgutils.unpack_tuple(builder, args[0], 1 + view.ndim)
    kinds, values = (kind, cgutils.unpack_tuple(builder, args[1])) if _is_tuple(kind) else ([kind], [args[1]])
    index = [context.cast(builder, value, each, types.intp) for value, each in zip(values, kinds, strict=True)]
    offset = index[0]
    for axis in range(1, view.ndim):
        offset = builder.mul(offset, shape[axis])
        offset = builder.add(offset, index[axis]) if axis < len(index) else offset
    size = getattr(view.item, "size", None) or context.get_abi_sizeof(context.get_data_type(view.item))
    items = builder.bitcast(data, cgutils.ir.ArrayType(cgutils.int8_t, size).as_pointer())
    return builder.bitcast(builder.gep(items, [offset], inbounds=True), cgutils.voidptr_t), shape[len(index) :]


@lower_builtin(len, View)
def _length(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    return builder.extract_value(args[0], 1)


@lower_builtin(operator.getitem, View, types.SliceType)
def _first_items(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    return builder.insert_value(args[0], context.make_helper(builder, signature.args[1], args[1]).stop, 1)


@lower_builtin(operator.getitem, View, types.Integer)
@lower_builtin(operator.getitem, View, types.BaseTuple)
def _get_item(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    address, shape = _locate(context, builder, signature, args)
    if shape:
        return make_view(builder, address, shape)
    item = signature.return_type
    return load(context, builder, item, address) if isinstance(item, types.Number | types.Boolean) else address


@lower_builtin(operator.setitem, View, types.Any, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    item = signature.args[0].item
    value = context.cast(builder, args[2], signature.args[2], item)
    store(context, builder, item, value, _locate(context, builder, signature, args)[0])
    return context.get_dummy_value()
