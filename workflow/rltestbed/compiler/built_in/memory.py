"""Loads and stores, for one run or for a vector of them."""

import operator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rltestbed.compiler.built_in.arithmetic import apply, cast, lane_numbers, lanes_of, select
from rltestbed.compiler.built_in.code import Code, Number, vector
from rltestbed.compiler.built_in.shuffles import columns, offsets_by_lane, shuffled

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
    stretch: range = range(0)  # the shifts of the numbers around this one, which may be loaded with it
    width: int = 1  # in numbers, which is more than 1 for a whole row

    def field(self, name: str, shift: int) -> "Place":
        pair = self.stretch[shift // 16 * 2 :][:2]  # more fields are seldom wanted together
        return replace(self, path=(*self.path, name), shift=self.shift + shift, stretch=pair)

    def moved(self, code: Code, index: Any, stride: Any) -> "Place":
        if isinstance(index, range):
            assert not self.interleaved, f"the numbers of {self.path} do not lie side by side"
            return replace(self, width=len(index))
        if not isinstance(index, Number) and not isinstance(stride, Number):
            return replace(self, shift=self.shift + index * stride)
        if lanes_of(index) > 1:  # an idle lane's index could be anything. Vectors multiply 32 bits quickest
            index = apply(code, operator.and_, select(code, code.mask, index, 0), 2**32 - 1)
        offset = apply(code, operator.add, self.offset, apply(code, operator.mul, index, stride))
        return replace(self, offset=offset).beginning(0 if isinstance(stride, Number) else stride)

    def beginning(self, size: int) -> "Place":
        """The same place, as the first of a row or a record with so many bytes."""
        return replace(self, stretch=range(self.shift, self.shift + size - 7, 8))


def load(code: Code, place: Place, dtype: np.dtype) -> Number:
    known, key = (code.block.known, (place, dtype)) if place.constant else (code.block.loaded, place)
    if key not in known:
        known[key] = _widened(code, _read(code, place, dtype), dtype, _lanes_at(code, place))
    return known[key]


def store(code: Code, place: Place, dtype: np.dtype, value: Any) -> None:
    lanes = _lanes_at(code, place)
    assert lanes == code.lanes * place.width, f"runs that advance together cannot all write {place.path}"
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
        is_apart = not -8 * place.width < place.shift - written.shift < 8 * written.width
        is_beside = (place.base, place.offset) == (written.base, written.offset) and is_apart
        return not is_beside and all(map(operator.eq, place.path, written.path))

    code.block.loaded = {place: value for place, value in code.block.loaded.items() if not may_overlap(place)}


def pointer_at(code: Code, place: Place) -> str:
    """The pointer stored here."""
    return code.pure(f"load ptr, ptr {_pointers(code, place, np.dtype(np.int64))[0]}, !invariant.load !{{}}")


def _lanes_at(code: Code, place: Place) -> int:
    return code.lanes if place.interleaved else lanes_of(place.offset) * place.width


def _pointers(code: Code, place: Place, dtype: np.dtype) -> list[str]:
    """One for each lane, or a single one if the lanes' numbers lie together."""
    spread = code.group_size if place.interleaved else 1
    offset = apply(code, operator.mul, place.offset, spread) if spread > 1 else place.offset
    if place.interleaved and (lanes_of(offset) > 1 or code.lanes == 1):
        offset = apply(code, operator.add, offset, by_lane_number(code, dtype.itemsize))
    starts = [code.pure(f"getelementptr i8, ptr {place.base}, i64 {each}") for each in offsets_by_lane(code, offset)]
    return [code.pure(f"getelementptr i8, ptr {start}, i64 {place.shift * spread}") for start in starts]


def by_lane_number(code: Code, step: Any) -> Any:
    """Each lane's number times `step`."""
    return apply(code, operator.mul, lane_numbers(code.lanes) if code.lanes > 1 else code.lane, step)


def _read(code: Code, place: Place, dtype: np.dtype) -> str:
    item, lanes = STORED[dtype.str[1:]], _lanes_at(code, place)
    whole, shifts = vector(item, lanes), _neighbours(place)
    if lanes_of(place.offset) > 1 and dtype.itemsize == 8 and shifts and not place.interleaved:
        return code.pure(f"bitcast <{lanes} x double> {_with_neighbours(code, place, shifts)} to {whole}")
    pointers, note = _pointers(code, place, dtype), ", !invariant.load !{}" * place.constant
    if len(pointers) == 1:
        return code.fresh(f"load {whole}, ptr {pointers[0]}, align 1{note}")
    gathered = "poison"
    for lane, pointer in enumerate(pointers):
        each = code.fresh(f"load {item}, ptr {pointer}, align 1{note}")
        gathered = code.pure(f"insertelement {whole} {gathered}, {item} {each}, i64 {lane}")
    return gathered


def _neighbours(place: Place) -> range | None:
    """The shifts of four or two numbers side by side, this one among them."""
    for count in 4, 2:
        first = (place.shift - place.stretch.start) // (8 * count) * count
        if len(shifts := place.stretch[first : first + count]) == count and place.shift in shifts:
            return shifts
    return None


def _with_neighbours(code: Code, place: Place, shifts: range) -> str:
    """Each lane loads these numbers with one instruction, and shuffles make a vector of each."""
    place, count = replace(place, path=place.path[:-1]), len(shifts)  # they may be different fields
    known = code.block.known if place.constant else code.block.loaded
    if place not in known:
        pointers = _pointers(code, replace(place, shift=shifts[0]), np.dtype(float))
        rows = [code.fresh(f"load <{count} x double>, ptr {each}, align 1") for each in pointers]
        known |= zip([replace(place, shift=each) for each in shifts], columns(code, rows, count), strict=True)
    return known[place]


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
        stretch = shuffled(code, value.name, "poison", value.lanes, range(first, first + width))
        total = code.pure(f"fadd {row} {total}, {stretch}")
    code.effect(f"store {row} {total}, ptr {pointer}, align 1")
    _forget(code, place)
