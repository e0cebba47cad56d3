"""Where a group's runs take turns, with single numbers rather than vectors."""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from rltestbed.compiler.built_in.arithmetic import apply, cast, lane_bits, lanes_of, truth
from rltestbed.compiler.built_in.code import LLVM_TYPES, Code, Number, vector
from rltestbed.compiler.built_in.control import Variables, repeat, with_numbers

MOST_UNROLLED = 100  # instructions in a turn


def in_turns(code: Code, body: Callable[[tuple], Any], arguments: tuple) -> None:
    """Write `body` for each lane that is in use, with that lane's part of the arguments."""
    lanes, mask = code.lanes, code.mask

    def turn(lane: Any) -> None:
        code.lane = lane
        body(with_numbers(arguments, partial(_own_part, code)))
        code.block.loaded = {}  # the next lane has its own numbers at the same places

    def first_of(variables: Variables) -> Variables:
        left = variables["left"]
        turn(Number(code.call("llvm.cttz.i64", "i64", left, Number("true", bool)), int))
        return {"left": apply(code, operator.and_, left, apply(code, operator.sub, left, 1))}

    left: Any = 2**lanes - 1 if mask is True else lane_bits(code, mask)  # a bit for each lane that has yet to go
    start, code.lanes, code.block.loaded = code.length, 1, {}
    with code.masked(True):
        for lane in range(lanes) if mask is True else ():
            if code.length - start > MOST_UNROLLED * lane:
                break
            turn(lane)
            left -= 1 << lane
        if left:
            repeat(code, {"left": left}, lambda variables: truth(code, variables["left"]), first_of)
    code.lanes, code.lane = lanes, 0


def _own_part(code: Code, x: Number) -> Number:
    return x if x.lanes == 1 else Number(code.pure(f"extractelement {x}, {cast(code, code.lane, int)}"), x.kind)


def lane_by_lane(code: Code, function: str, kind: type, *arguments: Number) -> Number:
    """Call a function of single numbers, once for each lane that is in use."""
    returned, lanes = LLVM_TYPES[kind], lanes_of(*arguments)
    if lanes == 1:
        code.size += 20
        return Number(code.call(function, returned, *arguments), kind)
    results, loaded = code.slot(vector(returned, lanes)), code.block.loaded
    code.effect(f"store {vector(returned, lanes)} zeroinitializer, ptr {results}")

    def call(own: tuple) -> None:
        target = code.pure(f"getelementptr i64, ptr {results}, {cast(code, code.lane, int)}")
        code.effect(f"store {returned} {code.call(function, returned, *own)}, ptr {target}")

    in_turns(code, call, arguments)
    code.block.loaded = loaded
    return Number(code.fresh(f"load {vector(returned, lanes)}, ptr {results}"), kind, lanes)
