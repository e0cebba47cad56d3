"""The compiled forms of the functions in `core.instructions`."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from rltestbed.core.instructions import checking, maximum, power_of_two

COMPILED_FORMS = checking, maximum, power_of_two

type_callable(checking)(lambda context: lambda: types.boolean)
type_callable(maximum)(lambda context: lambda a, b: types.float64(types.float64, types.float64))
type_callable(power_of_two)(lambda context: lambda n: types.float64)


@lower_builtin(checking)
def _checking(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    return context.get_constant(types.boolean, checking())


@lower_builtin(maximum, types.float64, types.float64)
def _maximum(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    double = ir.DoubleType()
    function = builder.module.declare_intrinsic("llvm.maxnum", [double], ir.FunctionType(double, [double] * 2))
    return builder.call(function, args, fastmath=("nnan", "nsz"))  # exact in any order, short of overflow


@lower_builtin(power_of_two, types.float64)
def _power_of_two(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    double, word = ir.DoubleType(), ir.IntType(64)
    exponent = builder.bitcast(builder.fadd(args[0], double(2.0**52 + 1023)), word)  # n + 1023, in the lowest bits
    return builder.bitcast(builder.shl(exponent, word(52)), double)
