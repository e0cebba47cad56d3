"""The functions that compiled code may call, other than the package's own."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rltestbed.compiler.built_in.arithmetic import (
    apply,
    both,
    cast,
    intrinsic,
    lanes_of,
    reinterpreted,
    select,
)
from rltestbed.compiler.built_in.code import Code, Number
from rltestbed.compiler.built_in.memory import add_in_turn
from rltestbed.compiler.built_in.objects import Array
from rltestbed.compiler.built_in.turns import lane_by_lane
from rltestbed.core import instructions


def _from_c(name: str, code: Code, *arguments: Any) -> Number:
    return lane_by_lane(code, name, float, *(cast(code, each, float) for each in arguments))


def _power(code: Code, x: Any, y: Any) -> Any:
    return apply(code, operator.mul, x, x) if y == 2 else _from_c("pow", code, x, y)


def _extreme(beats: Callable, code: Code, best: Any, *others: Any) -> Any:
    for other in others:
        best = select(code, apply(code, beats, other, best), other, best)
    return best


def _maximum(code: Code, a: Any, b: Any) -> Any:
    if a == -math.inf:
        return b
    if lanes_of(a, b) > 1:
        return _extreme(operator.gt, code, a, b)
    return intrinsic(code, "maxnum", a, b, flags="nnan nsz")  # which LLVM may take in any order, along a row


def _power_of_two(code: Code, n: Number) -> Number:
    exponent = reinterpreted(code, apply(code, operator.add, n, 2.0**52 + 1023), int)  # n + 1023, in the lowest bits
    return reinterpreted(code, apply(code, operator.lshift, exponent, 52), float)


def _fraction(code: Code, bits: Number) -> Number:
    above_one = apply(code, operator.or_, apply(code, operator.rshift, bits, 12), 1023 << 52)
    return apply(code, operator.sub, reinterpreted(code, above_one, float), 1.0)


def _frexp(code: Code, x: Number) -> tuple:
    """Of a positive number that is not subnormal."""
    bits = reinterpreted(code, x, np.uint64)
    digits = apply(code, operator.or_, apply(code, operator.and_, bits, 2**52 - 1), 1022 << 52)
    exponent = cast(code, apply(code, operator.rshift, bits, 52), int)
    return reinterpreted(code, digits, float), apply(code, operator.sub, exponent, 1022)


def _add_to_sum(code: Code, sums: Array, first: int, run: Any, value: Any) -> None:
    parts = instructions.PARTS
    if code.lanes > 1:
        added = select(code, both(code, code.mask, code.wanted), cast(code, value, float), 0.0)
        return add_in_turn(code, sums.at(code, first), added, parts)
    index = apply(code, operator.add, first, apply(code, operator.and_, getattr(run, "first", run), parts - 1))
    return sums.set(code, index, apply(code, operator.add, sums.get(code, index), value))


# Each takes the code, and then the call's arguments. One whose arguments are all constants is called as it is instead.
LIBRARY: dict[Callable, Callable] = {
    len: lambda code, x: x.shape[0] if isinstance(x, Array) else len(x),
    abs: lambda code, x: intrinsic(code, "fabs", x),
    max: partial(_extreme, operator.gt),
    min: partial(_extreme, operator.lt),
    operator.pow: _power,
    **{kind: partial(cast, kind=kind) for kind in (int, float, np.uint64)},
    np.int64: partial(cast, kind=int),
    math.sqrt: lambda code, x: intrinsic(code, "sqrt", x),
    np.floor: lambda code, x: intrinsic(code, "floor", x),
    math.copysign: lambda code, x, sign: intrinsic(code, "copysign", x, sign),
    math.isnan: lambda code, x: apply(code, operator.ne, x, x),
    math.frexp: _frexp,
    math.exp: partial(_from_c, "exp"),
    math.log: partial(_from_c, "log"),
    instructions.checking: lambda code: False,
    instructions.together: lambda code, group, size, runs: group,
    instructions.fraction: _fraction,
    instructions.maximum: _maximum,
    instructions.power_of_two: _power_of_two,
    instructions.add_to_sum: _add_to_sum,
}
