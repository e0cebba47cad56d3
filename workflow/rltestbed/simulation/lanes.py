"""Records of many runs, stored field by field, so that one vector instruction serves several runs.

Compiled code sees an ordinary array of records, and so the rules stay written for one run at a time.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.datamodel import models
from numba.extending import intrinsic, lower_builtin, register_model, type_callable

LANES = 264  # not a power of two, or a run's fields would all compete for one set of the cache


class Lanes:
    """Stands in for a NumPy array of up to `LANES` records whose numbers each take eight bytes."""

    def __init__(self, dtype: np.dtype, count: int) -> None:
        size = dtype.itemsize // 8 * LANES
        memory = np.zeros(size + 8, np.uint64)
        start = -memory.ctypes.data % 64 // 8  # no vector should straddle two cache lines
        self.dtype, self.words = dtype, memory[start : start + size].reshape(-1, LANES)[:, :count]

    def __len__(self) -> int:
        return self.words.shape[1]

    def __getitem__(self, name: str) -> np.ndarray:
        field, offset = self.dtype.fields[name][:2]  # type: ignore[index]
        words = self.words[offset // 8 : (offset + field.itemsize) // 8]
        return words.view(field.base).T if field.shape else words[0].view(field)

    @classmethod
    def filled(cls, template: np.ndarray, count: int) -> "Lanes":
        lanes = cls(template.dtype, count)
        lanes.words[:] = template.view(np.uint64)[:, None]
        return lanes

    def copy(self) -> "Lanes":
        lanes = Lanes(self.dtype, len(self))
        lanes.words[:] = self.words
        return lanes


def count(runs: Any) -> int:
    """How many runs a loop was given. Known to be 1, a run's numbers stay in registers from one pass to the next."""
    return 1 if runs[0].alone else min(len(runs), LANES)


class SpreadRow(types.Type):
    """One run's row of numbers within `Lanes`. It has a length and items, and nothing else of an array."""

    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(f"SpreadRow({length})")


@register_model(SpreadRow)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, row: SpreadRow) -> None:
        super().__init__(manager, row, ir.DoubleType().as_pointer())


type_callable(len)(lambda context: lambda row: types.intp if isinstance(row, SpreadRow) else None)
type_callable(operator.getitem)(lambda context: lambda row, a: types.float64 if isinstance(row, SpreadRow) else None)
type_callable(operator.setitem)(lambda context: lambda row, a, x: types.none if isinstance(row, SpreadRow) else None)


def _slots(builder: Any, signature: Any, args: tuple) -> list[tuple[Any, Any]]:
    """Each address that the index may mean, and whether it does.

    A loop's counter is signed, and the same in all runs. A chosen action is unsigned, and differs between them.
    For that, to visit every item under a mask is quicker than to gather or scatter.
    """
    (row, index_type), (data, index) = signature.args[:2], args[:2]
    if index_type.signed:
        return [(cgutils.gep_inbounds(builder, data, builder.mul(index, index.type(LANES))), cgutils.true_bit)]
    return [
        (cgutils.gep_inbounds(builder, data, a * LANES), builder.icmp_unsigned("==", index, index.type(a)))
        for a in range(row.length)
    ]


@lower_builtin(len, SpreadRow)
def _length(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    return cgutils.intp_t(signature.args[0].length)


@lower_builtin(operator.getitem, SpreadRow, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    value = None
    for address, is_meant in _slots(builder, signature, args):
        value = builder.load(address) if value is None else builder.select(is_meant, builder.load(address), value)
    return ir.DoubleType()(0) if value is None else value


@lower_builtin(operator.setitem, SpreadRow, types.Integer, types.Any)
def _set_item(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    value = context.cast(builder, args[2], signature.args[2], types.float64)
    for address, is_meant in _slots(builder, signature, args):
        builder.store(builder.select(is_meant, value, builder.load(address)), address)
    return context.get_dummy_value()


@intrinsic
def swap(context: Any, runs: types.Array, i: types.Integer, j: types.Integer) -> tuple:
    """Exchange two records of a `Lanes`."""

    def lower(context: Any, builder: Any, signature: Any, args: tuple) -> None:
        words = builder.bitcast(context.make_array(runs)(context, builder, args[0]).data, cgutils.intp_t.as_pointer())
        for word in range(runs.dtype.words):
            a, b = (builder.gep(words, [builder.add(lane, lane.type(word * LANES))]) for lane in args[1:])
            at_a, at_b = builder.load(a), builder.load(b)
            builder.store(at_b, a)
            builder.store(at_a, b)

    return types.none(runs, types.intp, types.intp), lower
