"""The compiled forms of the functions in `core.instructions`."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable
from numba.np.arrayobj import make_array, populate_array

from rltestbed.core.instructions import maximum, power_of_two, prefetch, probably, registers, scratch_copy, sum_of

ROW = types.Array(types.float64, 1, "C")
COMPILED_FORMS = maximum, power_of_two, prefetch, probably, registers, scratch_copy, sum_of

type_callable(maximum)(lambda context: lambda a, b: types.float64(types.float64, types.float64))
type_callable(scratch_copy)(lambda context: lambda record: record)
type_callable(probably)(lambda context: lambda guess, value: types.int64(types.int64, types.int64))
type_callable(prefetch)(lambda context: lambda record: types.none)
type_callable(sum_of)(lambda context: lambda registers: types.float64)
type_callable(power_of_two)(lambda context: lambda n: types.float64)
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


@lower_builtin(power_of_two, types.float64)
def _power_of_two(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    double, word = ir.DoubleType(), ir.IntType(64)
    exponent = builder.bitcast(builder.fadd(args[0], double(2.0**52 + 1023)), word)  # n + 1023, in the lowest bits
    return builder.bitcast(builder.shl(exponent, word(52)), double)


@lower_builtin(registers)
def _registers(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    data = cgutils.alloca_once(builder, ir.DoubleType(), size=8)
    cgutils.memset(builder, data, cgutils.intp_t(64), 0)
    return row_at(context, builder, data, cgutils.intp_t(8))


@lower_builtin(sum_of, ROW)
def _sum_of(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    double, vector = ir.DoubleType(), ir.VectorType(ir.DoubleType(), 8)
    data = builder.bitcast(make_array(ROW)(context, builder, args[0]).data, vector.as_pointer())
    add = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(double, [double, vector]), "llvm.vector.reduce.fadd.v8f64"
    )
    return builder.call(add, [double(0), builder.load(data, align=8)])


@lower_builtin(scratch_copy, types.Record)
def _scratch_copy(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    (record,) = signature.args
    if record.in_lanes or record.size > 256:
        return args[0]
    copy = cgutils.alloca_once(builder, ir.IntType(64), size=record.size // 8)
    cgutils.raw_memcpy(builder, copy, args[0], cgutils.intp_t(record.size), 1, align=8)
    return builder.bitcast(copy, args[0].type)


@lower_builtin(probably, types.int64, types.int64)
def _probably(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    guess, value = args
    result = cgutils.alloca_once_value(builder, value)
    disguised = builder.asm(ir.FunctionType(guess.type, [guess.type]), "", "=r,0", [guess], side_effect=True)
    with builder.if_then(builder.icmp_signed("==", guess, value), likely=True):
        builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)  # keeps this a branch
        builder.store(disguised, result)  # or LLVM would see that both ways give `value`
    return builder.load(result)


@lower_builtin(prefetch, types.Record)
def _prefetch(context: Any, builder: Any, signature: Any, args: tuple) -> Any:
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    start = builder.bitcast(args[0], cgutils.voidptr_t)
    manner = [cgutils.int32_t(each) for each in (0, 3, 1)]  # to read, into every cache, as data
    for line in range(0, min(signature.args[0].size, 192), 64):
        builder.call(function, [cgutils.gep(builder, start, line), *manner])
    return context.get_dummy_value()
