"""Loads and stores, for one run or for a vector of them."""

import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rltestbed.compiler.built_in.arithmetic import apply, cast, lane_numbers, lanes_of, select
from rltestbed.compiler.built_in.code import Code, Number, vector

STORED = {"f8": "double", "i8": "i64", "u8": "i64", "i4": "i32", "b1": "i8"}
KINDS = {"f": float, "i": int, "u": np.uint64, "b": bool}


@dataclass(frozen=True, slots=True)
class Place:
    """The address `base + offset + shift`, in bytes."""

    base: str
    path: tuple[str, ...]  # the fields that lead here. Two places can overlap only if one path begins with the other
    offset: Any = 0  # which may differ between lanes
    shift: int = 0
    interleaved: bool = False  # each number here is followed by its twins in the other lanes
    constant: bool = False
    room: int = 0  # bytes from `base + offset` that are sure to exist

    def field(self, name: str, shift: int) -> "Place":
        return replace(self, path=(*self.path, name), shift=self.shift + shift)

    def moved(self, code: Code, index: Any, stride: Any) -> "Place":
        if not isinstance(index, Number) and not isinstance(stride, Number):
            return replace(self, shift=self.shift + index * stride)
        if lanes_of(index) > 1:  # an idle lane's index could be anything. Vectors multiply 32 bits quickest
            index = apply(code, operator.and_, select(code, code.mask, index, 0), 2**32 - 1)
        offset = apply(code, operator.add, self.offset, apply(code, operator.mul, index, stride))
        return replace(self, offset=offset, room=0 if isinstance(stride, Number) else self.shift + stride)


def load(code: Code, place: Place, dtype: np.dtype) -> Number:
    known, key = (code.block.known, (place, dtype)) if place.constant else (code.block.loaded, place)
    if key not in known:
        known[key] = _widened(code, _read(code, place, dtype), dtype, _lanes_at(code, place))
    return known[key]


def store(code: Code, place: Place, dtype: np.dtype, value: Any) -> None:
    lanes = _lanes_at(code, place)
    assert lanes == code.lanes, f"runs that advance together cannot all write {place.path}"
    value = cast(code, value, KINDS[dtype.kind], lanes)
    if code.mask is not True:
        value = select(code, code.mask, value, load(code, place, dtype))
    item, name = STORED[dtype.str[1:]], value.name
    if dtype.itemsize < 8:
        name = code.pure(f"{'zext' if dtype.kind == 'b' else 'trunc'} {value} to {vector(item, lanes)}")
    pointers = _pointers(code, place, dtype)
    if len(pointers) == 1:
        code.effect(f"store {vector(item, lanes)} {name}, ptr {pointers[0]}, align 1")
    else:
        for lane, pointer in enumerate(pointers):
            each = code.pure(f"extractelement {vector(item, lanes)} {name}, i64 {lane}")
            code.effect(f"store {item} {each}, ptr {pointer}, align 1")
    _forget(code, place)
    code.block.loaded[place] = value


def _forget(code: Code, written: Place) -> None:
    """Drop the loaded values that this store may have outdated."""

    def may_overlap(place: Place) -> bool:
        is_beside = (place.base, place.offset) == (written.base, written.offset) and place.shift != written.shift
        return not is_beside and all(map(operator.eq, place.path, written.path))

    code.block.loaded = {place: value for place, value in code.block.loaded.items() if not may_overlap(place)}


def pointer_at(code: Code, place: Place) -> str:
    """The pointer stored here."""
    return code.pure(f"load ptr, ptr {_pointers(code, place, np.dtype(np.int64))[0]}, !invariant.load !{{}}")


def _lanes_at(code: Code, place: Place) -> int:
    return code.lanes if place.interleaved else lanes_of(place.offset)


def _pointers(code: Code, place: Place, dtype: np.dtype) -> list[str]:
    """One for each lane, or a single one if the lanes' numbers lie together."""
    spread = code.lanes if place.interleaved else 1
    offset = apply(code, operator.mul, place.offset, spread) if spread > 1 else place.offset
    if place.interleaved and lanes_of(offset) > 1:
        offset = apply(code, operator.add, offset, lane_numbers(spread, dtype.itemsize))
    starts = [code.pure(f"getelementptr i8, ptr {place.base}, i64 {each}") for each in _by_lane(code, offset)]
    return [code.pure(f"getelementptr i8, ptr {start}, i64 {place.shift * spread}") for start in starts]


def _by_lane(code: Code, x: Any) -> list[str]:
    x = cast(code, x, int)
    if x.lanes == 1:
        return [x.name]
    return [code.pure(f"extractelement {x}, i64 {lane}") for lane in range(x.lanes)]


def _read(code: Code, place: Place, dtype: np.dtype) -> str:
    item, lanes = STORED[dtype.str[1:]], _lanes_at(code, place)
    whole, has_neighbour = vector(item, lanes), dtype.itemsize == 8 and (place.shift & ~8) + 16 <= place.room
    if lanes_of(place.offset) > 1 and has_neighbour and not place.interleaved:
        half = _with_neighbour(code, place)
        return code.pure(f"bitcast <{lanes} x double> {half} to {whole}")
    pointers, note = _pointers(code, place, dtype), ", !invariant.load !{}" * place.constant
    if len(pointers) == 1:
        return code.fresh(f"load {whole}, ptr {pointers[0]}, align 1{note}")
    gathered = "poison"
    for lane, pointer in enumerate(pointers):
        each = code.fresh(f"load {item}, ptr {pointer}, align 1{note}")
        gathered = code.pure(f"insertelement {whole} {gathered}, {item} {each}, i64 {lane}")
    return gathered


def _with_neighbour(code: Code, place: Place) -> str:
    """Loads two numbers that lie side by side, for each lane. That takes no more instructions than one."""
    place, first = replace(place, path=place.path[:-1], room=-1), place.shift & ~8  # a key that no plain load has
    known = code.block.known if place.constant else code.block.loaded
    if place not in known:
        pointers = _pointers(code, replace(place, shift=first), np.dtype(float))
        pairs = [code.fresh(f"load <2 x double>, ptr {each}, align 1") for each in pointers]
        even, odd, lanes = _joined(code, pairs[::2], 2), _joined(code, pairs[1::2], 2), code.lanes
        for half in 0, 1:
            picks = [i + half + side for i in range(0, lanes, 2) for side in (0, lanes)]
            known[replace(place, shift=first + 8 * half)] = _shuffled(code, even, odd, lanes, picks)
    return known[place]


def _shuffled(code: Code, a: str, b: str, length: int, picks: Any) -> str:
    """The floats at these positions in two vectors, taken as one."""
    whole, order = f"<{length} x double>", ", ".join(f"i32 {pick}" for pick in picks)
    return code.pure(f"shufflevector {whole} {a}, {whole} {b}, <{len(picks)} x i32> <{order}>")


def _joined(code: Code, parts: list[str], length: int) -> str:
    """Vectors of this length, end to end."""
    while len(parts) > 1:
        parts = [_shuffled(code, parts[i], parts[i + 1], length, range(2 * length)) for i in range(0, len(parts), 2)]
        length *= 2
    return parts[0]


def _widened(code: Code, name: str, dtype: np.dtype, lanes: int) -> Number:
    result = Number(name, KINDS[dtype.kind], lanes)
    if dtype.itemsize == 8:
        return result
    instruction, stored = "trunc" if dtype.kind == "b" else "sext", vector(STORED[dtype.str[1:]], lanes)
    return replace(result, name=code.pure(f"{instruction} {stored} {name} to {result.type}"))


def add_in_turn(code: Code, place: Place, value: Number, width: int) -> None:
    """Add a vector to so many shared floats, a stretch at a time."""
    row, (pointer,) = f"<{width} x double>", _pointers(code, place, np.dtype(float))
    total = code.fresh(f"load {row}, ptr {pointer}, align 1")
    for first in range(0, value.lanes, width):
        stretch = _shuffled(code, value.name, "poison", value.lanes, range(first, first + width))
        total = code.pure(f"fadd {row} {total}, {stretch}")
    code.effect(f"store {row} {total}, ptr {pointer}, align 1")
    _forget(code, place)
