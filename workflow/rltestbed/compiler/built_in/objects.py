"""Records and arrays, as compiled code sees them."""

import inspect
import operator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial, reduce
from hashlib import sha256
from types import FunctionType
from typing import Any

import numpy as np

from rltestbed.compiler.built_in.arithmetic import apply, both, lanes_of, select, truth
from rltestbed.compiler.built_in.code import Code, Number
from rltestbed.compiler.built_in.group import Group
from rltestbed.compiler.built_in.memory import Place, by_lane_number, load, pointer_at, store
from rltestbed.core.instructions import SCRATCH
from rltestbed.core.records import Field, Layout

SHORT_ROW = 4  # up to this length, selecting among all of a row's numbers is quicker than indexing
WORD = np.dtype(np.int64)


@dataclass(frozen=True)
class Array:
    place: Place
    item: Any  # a dtype, or a Layout
    shape: tuple
    group: Group | None = None

    def at(self, code: Code, index: Any) -> Any:
        """The array or record at this index, or the place of the number."""
        if isinstance(index, Group):
            return Record(index.records_in(code, self.place, self.item.dtype.itemsize), self.item, index, is_own=True)
        place, shape = self.place, self.shape
        for each in index if isinstance(index, tuple) else [index]:
            shape, size = shape[1:], getattr(self.item, "dtype", self.item).itemsize
            place = place.moved(code, each, reduce(partial(apply, code, operator.mul), shape, size))
        if shape:
            return replace(self, place=place, shape=shape)
        return Record(place, self.item, self.group) if isinstance(self.item, Layout) else place

    def get(self, code: Code, index: Any) -> Any:
        if self._is_short(index):
            value = self.get(code, 0)
            for i in range(1, self.shape[0]):
                value = select(code, apply(code, operator.eq, index, i), self.get(code, i), value)
            return value
        found = self.at(code, index)
        return load(code, found, self.item) if isinstance(found, Place) else found

    def set(self, code: Code, index: Any, value: Any) -> None:
        if not self._is_short(index):
            return store(code, self.at(code, index), self.item, value)
        for i in range(self.shape[0]):
            with code.masked(both(code, code.mask, apply(code, operator.eq, index, i))):
                self.set(code, i, value)
        return None

    def cut(self, length: Any) -> "Array":
        return replace(self, shape=(length, *self.shape[1:]))

    def _is_short(self, index: Any) -> bool:
        length, *more = self.shape
        is_known = self.place.interleaved and not more and isinstance(length, int)
        return is_known and length <= SHORT_ROW and isinstance(index, Number) and lanes_of(index) > 1


def constant_array(code: Code, array: np.ndarray) -> Array:
    name = f"table.{sha256(array.tobytes()).hexdigest()[:16]}"
    if name not in code.module:
        text = "\\" + array.tobytes().hex("\\")
        code.module[name] = f'@{name} = constant [{array.nbytes} x i8] c"{text}", align 64'
    return Array(Place(f"@{name}", (name,), constant=True), array.dtype, array.shape)


@dataclass(frozen=True)
class Record:
    place: Place  # if it `is_own`, that of the group's first run
    layout: Layout
    group: Group | None = None
    is_own: bool = False  # whether each run in the group has one, and they lie one after another

    def get(self, code: Code, name: str) -> Any:
        if name in (constants := dict(self.layout.constants)):
            return constants[name]
        if not (found := self._field(name)):
            member = inspect.getattr_static(self.layout.owner, name)
            return partial(member, self) if isinstance(member, FunctionType) else member.__func__
        place = self._place(code, found)
        match found.kind:
            case "number":
                return truth(code, load(code, place, WORD)) if found.item.kind == "b" else load(code, place, found.item)
            case "record":
                return Record(place, found.item, self.group, self.is_own and not found.item.frozen)
            case "row":
                place = place.beginning(8 * found.size)
                return Array(place, found.item, (self.get(code, "k") if self._field("k") else found.size,))
        return self._array(code, found, replace(place, constant=True))

    def set(self, code: Code, name: str, value: Any) -> None:
        found = self._field(name)
        assert found and found.kind == "number" and not self.layout.frozen
        store(code, self._place(code, found), WORD if found.item.kind == "b" else found.item, value)

    def _field(self, name: str) -> Field | None:
        return next((each for each in self.layout.fields if each.name == name), None)

    def _place(self, code: Code, found: Field) -> Place:
        place = self.place.field(found.name, self.layout.dtype.fields[found.name][1])  # type: ignore[index]
        is_copied = found.kind == "number" or (found.kind == "row" and code.group_size > 1)
        if self.group and is_copied and (self.is_own or found.name in SCRATCH):
            return self.group.copy_of(code, place, found.size or 1)
        return replace(place, constant=True) if self.layout.frozen else place

    def _array(self, code: Code, found: Field, place: Place) -> Array:
        """An array is stored as its address and its shape. Those of a run's own arrays are read before its loop."""
        with code.elsewhere(self.group.before) if self.group and self.is_own else nullcontext():
            shape = tuple(load(code, place.moved(code, 1 + axis, 8), WORD) for axis in range(found.size))
            start = Place(pointer_at(code, place), (found.name,), constant=found.read_only)
        if self.is_own and not found.read_only and code.group_size > 1:
            if isinstance(found.item, Layout):
                each = apply(code, operator.mul, shape[0], found.item.dtype.itemsize)
                start = replace(start, offset=by_lane_number(code, each))
            else:
                start = replace(start, interleaved=True)
        return Array(start, found.item, shape, self.group)
