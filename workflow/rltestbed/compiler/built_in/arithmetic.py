"""Python's arithmetic, on constants and on `Number`s. Each result has the bits that Python's would have."""

import operator
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from rltestbed.compiler.built_in.code import LLVM_TYPES, Code, Number, vector
from rltestbed.compiler.machine import converts_vectors

KINDS = bool, int, np.uint64, float  # an operation on two kinds gives the later one
# For signed, unsigned and floating-point numbers
INSTRUCTIONS: dict[Callable, tuple[str, ...]] = {
    operator.add: ("add", "add", "fadd"),
    operator.sub: ("sub", "sub", "fsub"),
    operator.mul: ("mul", "mul", "fmul"),
    operator.truediv: ("", "", "fdiv"),
    operator.lshift: ("shl", "shl"),
    operator.rshift: ("ashr", "lshr"),
    operator.and_: ("and", "and"),
    operator.or_: ("or", "or"),
    operator.xor: ("xor", "xor"),
    operator.eq: ("icmp eq", "icmp eq", "fcmp oeq"),
    operator.ne: ("icmp ne", "icmp ne", "fcmp une"),
    operator.lt: ("icmp slt", "icmp ult", "fcmp olt"),
    operator.le: ("icmp sle", "icmp ule", "fcmp ole"),
    operator.gt: ("icmp sgt", "icmp ugt", "fcmp ogt"),
    operator.ge: ("icmp sge", "icmp uge", "fcmp oge"),
}
ROUNDER = 1.5 * 2.0**52  # added to a whole number, it leaves that number in the lowest bits


def is_number(value: object) -> bool:
    return isinstance(value, Number | int | float | np.number)


def kind_of(value: Any) -> type:
    return value.kind if isinstance(value, Number) else next(kind for kind in KINDS if isinstance(value, kind))


def lanes_of(*values: Any) -> int:
    return max(getattr(value, "lanes", 1) for value in values)


def widest(*values: Any) -> tuple[type, int]:
    return max(map(kind_of, values), key=KINDS.index), lanes_of(*values)


def cast(code: Code, x: Any, kind: type, lanes: int = 1) -> Number:
    """`x` as this kind of number, in at least so many lanes."""
    if not isinstance(x, Number):
        text = f"0x{struct.pack('>d', x).hex()}" if kind is float else str(int(kind(x)))
        return Number(text if lanes == 1 else f"splat ({LLVM_TYPES[kind]} {text})", kind, lanes)
    x = x if x.kind is kind else _converted(code, x, kind)
    if x.lanes >= lanes:
        return x
    wide = vector(x.type, lanes)
    first = code.pure(f"insertelement {wide} poison, {x}, i64 0")
    name = code.pure(f"shufflevector {wide} {first}, {wide} poison, <{lanes} x i32> zeroinitializer")
    return Number(name, kind, lanes)


def _converted(code: Code, x: Number, kind: type) -> Number:
    if kind is bool:
        return apply(code, operator.ne, x, 0)
    if x.kind is bool:
        return select(code, x, kind(1), kind(0))
    if float not in (kind, x.kind):
        return Number(x.name, kind, x.lanes)
    if x.lanes == 1 or converts_vectors():
        return _unary(code, "sitofp" if kind is float else "fptosi", x, kind)
    if kind is not float:  # right up to 2^51
        shifted = apply(code, operator.add, intrinsic(code, "trunc", x), ROUNDER)
        return apply(code, operator.sub, reinterpreted(code, shifted, int), 0x4338 << 48)
    bits = cast(code, x, np.uint64)  # each half goes into the digits of a float
    low = apply(code, operator.or_, apply(code, operator.and_, bits, 2**32 - 1), 0x433 << 52)
    high = apply(code, operator.xor, apply(code, operator.rshift, bits, 32), 0x453 << 52 | 2**31)
    high = apply(code, operator.sub, reinterpreted(code, high, float), 2.0**84 + 2.0**63 + 2.0**52)
    return apply(code, operator.add, high, reinterpreted(code, low, float))


def _unary(code: Code, instruction: str, x: Number, kind: type) -> Number:
    return Number(code.pure(f"{instruction} {x} to {vector(LLVM_TYPES[kind], x.lanes)}"), kind, x.lanes)


def reinterpreted(code: Code, x: Number, kind: type) -> Number:
    return _unary(code, "bitcast", x, kind)


def intrinsic(code: Code, name: str, *arguments: Any, flags: str = "") -> Number:
    """One of LLVM's functions of floats."""
    lanes = lanes_of(*arguments)
    floats = [cast(code, each, float, lanes) for each in arguments]
    name = f"llvm.{name}.{f'v{lanes}' * (lanes > 1)}f64"
    return Number(code.call(name, floats[0].type, *floats, flags=flags), float, lanes)


def apply(code: Code, operation: Callable, a: Any, b: Any) -> Any:
    if not (isinstance(a, Number) or isinstance(b, Number)):
        return operation(a, b)
    if operation in (operator.floordiv, operator.mod):  # of whole numbers. Vectors can only divide floats
        quotient = cast(code, intrinsic(code, "floor", apply(code, operator.truediv, a, b)), int)
        if operation is operator.floordiv:
            return quotient
        return apply(code, operator.sub, a, apply(code, operator.mul, quotient, b))
    kind, lanes = widest(a, b)
    if kind is bool and operation in (operator.and_, operator.or_):
        for known, other in (a, b), (b, a):
            if not isinstance(known, Number):
                return other if known == (operation is operator.and_) else known
    elif operation is operator.truediv:
        kind = float
    elif kind is bool and operation is not operator.xor:
        kind = int
    if kind is int and operation in (operator.add, operator.or_) and 0 in (a, b):
        return cast(code, b if a == 0 else a, int)
    instruction = INSTRUCTIONS[operation][max(KINDS.index(kind) - 1, 0)]
    name = code.pure(f"{instruction} {cast(code, a, kind, lanes)}, {cast(code, b, kind, lanes).name}")
    return Number(name, bool if "cmp" in instruction else kind, lanes)


def truth(code: Code, x: Any) -> Any:
    return cast(code, x, bool) if isinstance(x, Number) else bool(x)


def both(code: Code, a: Any, b: Any) -> Any:
    return apply(code, operator.and_, a, b)


def negation(code: Code, x: Any) -> Any:
    return apply(code, operator.xor, truth(code, x), True)


def select(code: Code, test: Any, a: Any, b: Any) -> Any:
    if not isinstance(test, Number):
        return a if test else b
    if a is True and b is False:
        return test
    kind, lanes = widest(a, b)[0], lanes_of(test, a, b)
    a, b = cast(code, a, kind, lanes), cast(code, b, kind, lanes)
    return Number(code.pure(f"select {test}, {a}, {b}"), kind, lanes)


def lane_bits(code: Code, test: Any) -> Number:
    """A whole number with a bit for each lane in which the test holds."""
    bits = code.pure(f"bitcast {cast(code, test, bool, code.lanes)} to i{code.lanes}")
    return Number(code.pure(f"zext i{code.lanes} {bits} to i64"), int)


def in_any_lane(code: Code, test: Any) -> Any:
    return truth(code, lane_bits(code, test)) if lanes_of(test) > 1 else test


def lane_numbers(lanes: int) -> Number:
    return Number(f"<{', '.join(f'i64 {lane}' for lane in range(lanes))}>", int, lanes)
