"""The compiled forms of the functions in `core.instructions`."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numba.np.arrayobj import make_array, populate_array

from rltestbed.core.instructions import folded_product, maximum, registers

ROW = types.Array(types.float64, 1, "C")
COMPILED_FORMS = maximum, folded_product, registers

type_callable(maximum)(lambda context: lambda a, b: types.float64(types.float64, types.float64))
type_callable(folded_product)(lambda context: lambda a, b: types.uint64)
type_callable(registers)(lambda context: lambda: ROW)


def row_at(context: Any, builder: Any, data: Any, length: Any) -> Any:
    """An array over memory that it does not own."""
    row, stride = make_array(ROW)(context, builder), cgutils.intp_t(8)
    populate_array(row, data=data, shape=[length], strides=[stride], itemsize=stride, meminfo=None)
    return row._getvalue()


@lower_builtin(maximum, types.float64, types.float64)
def _maximum(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    double = ir.DoubleType()
    function = builder.module.declare_intrinsic("llvm.maximumnum", [double], ir.FunctionType(double, [double] * 2))
    return builder.call(function, args, fastmath=("nnan", "nsz"))  # exact in any order, short of overflow


@lower_builtin(folded_product, types.uint64, types.uint64)
def _folded_product(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    wide = ir.IntType(128)
    product = builder.mul(*(builder.zext(arg, wide) for arg in args))
    return builder.trunc(builder.xor(product, builder.lshr(product, wide(64))), ir.IntType(64))


@lower_builtin(registers)
def _registers(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    data = cgutils.alloca_once(builder, ir.DoubleType(), size=8)
    cgutils.memset(builder, data, cgutils.intp_t(64), 0)
    return row_at(context, builder, data, cgutils.intp_t(8))
