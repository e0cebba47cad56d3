"""Records: the form that settings and memory take in a loop. A record has named fields, and the methods of a class.

The same bytes serve compiled code, plain Python and NumPy, which sees each field as an array over the records.
"""

import copy
import math
from functools import cache, reduce
from typing import Any, Literal, NamedTuple

import numpy as np

from rltestbed.core.limits import check_limit
from rltestbed.core.plugins import code_of, file_of
from rltestbed.core.settings import Settings

CACHE_LINE = 64  # bytes


class Row(NamedTuple):
    """Numbers stored within a record. Their count is known when compiling, so that loops over them unroll."""

    value: float
    length: int


class Field(NamedTuple):
    name: str
    kind: Literal["number", "row", "record", "array"]
    item: Any  # a dtype, or the Layout of a record
    size: int = 0  # a row's length, or an array's number of axes. An array is stored as its address and its shape
    read_only: bool = False  # of an array, which all copies of the record then share


class Layout(NamedTuple):
    """All that compiled code knows about a record."""

    owner: type
    fields: tuple[Field, ...]
    constants: tuple[tuple[str, Any], ...]
    frozen: bool
    code: str  # a fingerprint of a user's class, which in a notebook changes with the globals that it reads

    @property
    def dtype(self) -> np.dtype:
        return _dtype(self)


@cache
def _dtype(layout: Layout) -> np.dtype:
    """Each field begins at a whole word, and a row where its vectors will not lie across two cache lines."""
    formats, offsets, end, widest = [], [], 0, 8
    for _, kind, item, size, _ in layout.fields:
        forms = {"number": item, "row": (item, (size,)), "array": (np.int64, (1 + size,))}
        formats.append(item.dtype if kind == "record" else np.dtype(forms[kind]))
        alignment = 8 * math.gcd(size, 4) if kind == "row" else 8
        offsets.append(end + -end % alignment)
        end, widest = offsets[-1] + formats[-1].itemsize, max(widest, alignment)
    names = [field.name for field in layout.fields]
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": end + -end % widest or 8})


class Records:
    """One record, or with a `count` an array of them. A field is a number, a `Row`, an array, or other `Records`.

    Each record gets its own copy of an array, unless that is read-only or the record is frozen.
    """

    def __init__(
        self,
        owner: type,
        fields: dict[str, Any],
        count: int | None = None,
        constants: dict[str, Any] | None = None,
        frozen: bool = False,
    ) -> None:
        fields = {name: _contiguous(value) for name, value in fields.items()}
        described = tuple(_describe(name, value) for name, value in fields.items())
        code = code_of(owner) if file_of(owner) else ""
        self.layout = Layout(owner, described, tuple((constants or {}).items()), frozen, code)
        self.fields, self.is_array = fields, count is not None  # which also keeps alive all that it points to
        self.data = np.zeros(1, self.layout.dtype)
        self.lanes = 1
        self.arrays: dict[tuple[str, ...], Any] = {}  # of which each record has a copy, by the fields that lead to them
        for name, kind, *_, read_only in described:
            value = fields[name]
            if kind == "array":
                array = value.data if isinstance(value, Records) else value
                self.data[name] = array.ctypes.data, *array.shape
                if not (frozen or read_only):
                    self.arrays[name,] = value if isinstance(value, Records) else value[None]
            else:
                self.arrays |= {(name, *path): each for path, each in value.arrays.items()} if kind == "record" else {}
                self.data[name] = value.data if kind == "record" else value.value if kind == "row" else value
        if count is not None:
            check_size(count * self.nbytes)
            vars(self).update(vars(self.repeated(count)))

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, name: str) -> Any:
        """The field, with a first axis for the records."""
        array = self.arrays.get((name,))
        if array is None:
            return self.data[name]
        if isinstance(array, Records):
            return array
        return array if self.lanes == 1 else np.moveaxis(array, -1, 1).reshape(-1, *array.shape[1:-1])[: len(self)]

    @property
    def address(self) -> int:
        return self.data.ctypes.data

    @property
    def nbytes(self) -> int:
        return self.data.nbytes + sum(array.nbytes for array in self.arrays.values())

    def repeated(self, times: int, lanes: int = 1) -> "Records":
        """An array of so many copies, one after another.

        For a loop that takes `lanes` of them together, hidden copies fill the last group, and each group's arrays of
        numbers are interleaved.
        """
        result, groups = copy.copy(self), -(-times // lanes)
        data = _tiled(self.data.view(np.uint8), groups * lanes).view(self.data.dtype)  # quicker than field by field
        result.is_array, result.lanes, result.arrays, result.data = True, lanes, {}, data[: times * len(self)]
        for path, array in self.arrays.items():
            if isinstance(array, Records):
                result.arrays[path] = copies = array.repeated(groups * lanes)
                block, copies.data = copies.data, copies.data[: times * len(array)]
            else:
                group = array if lanes == 1 else array[..., None].repeat(lanes, -1)
                result.arrays[path] = block = _tiled(group, groups)
            addresses = reduce(lambda record, name: record[name], path, data)[:, 0]
            addresses[:] = block.ctypes.data + np.arange(len(data)) * (block.nbytes // len(data))
        return result


def _tiled(array: np.ndarray, times: int) -> np.ndarray:
    """Copies along the first axis, which begin at a cache line."""
    room = np.empty(times * array.nbytes + CACHE_LINE, np.uint8)
    start = -room.ctypes.data % CACHE_LINE
    result = np.ndarray((times, *array.shape), array.dtype, room, start)
    result[:] = array
    return result.reshape(times * len(array), *array.shape[1:])


def _contiguous(value: Any) -> Any:
    return np.ascontiguousarray(value) if isinstance(value, np.ndarray) and value.ndim else value


def _describe(name: str, value: Any) -> Field:
    if isinstance(value, Row):
        return Field(name, "row", np.dtype(float), value.length)
    if isinstance(value, Records):
        if not value.is_array:
            return Field(name, "record", value.layout)
        return Field(name, "array", value.layout, 1, value.layout.frozen)
    array = np.asarray(value)
    return Field(name, "array" if array.ndim else "number", array.dtype, array.ndim, not array.flags.writeable)


def shared(array: np.ndarray) -> np.ndarray:
    """A read-only view, which all copies of a record share."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def is_numeric(value: object) -> bool:
    """Whether it is a number, or an array or a regular list of numbers."""
    try:
        return isinstance(value, int | float | list | tuple | np.generic | np.ndarray) and (
            np.asarray(value).dtype.kind in "biuf"
        )
    except ValueError:
        return False


def check_size(size: int) -> None:
    check_limit("bytes of memory for one run of this agent", size)


def pack(settings: Settings, clock: np.ndarray | None = None, **more: Any) -> Records:
    """The numbers among some settings and their properties, as a frozen record. `clock` goes to each that has one.

    Booleans, and numbers set on the class, are constants: a branch that they rule out leaves no trace in compiled code.
    """
    owner = type(settings)
    members = {
        name: each for base in owner.__mro__[::-1] if issubclass(base, Settings) for name, each in vars(base).items()
    }
    properties = [name for name, member in members.items() if isinstance(member, property)]
    names = [*owner.model_fields, *properties, *sorted(owner.__class_vars__)]
    values = {name: getattr(settings, name, None) for name in names} | more
    if "clock" in owner.__class_vars__ and clock is not None:
        values["clock"] = clock
    fields, constants = dict[str, Any](), dict[str, Any]()
    for name, value in values.items():
        if isinstance(value, bool) or (isinstance(value, int | float) and name in owner.__class_vars__):
            constants[name] = value
        elif isinstance(value, str | None) and name in owner.model_fields and file_of(owner):
            constants[name] = value and str(value)
        elif isinstance(value, Settings):
            fields[name] = pack(value, clock)
        elif is_numeric(value):
            array = np.asarray(value)
            fields[name] = shared(array) if array.ndim and name != "clock" else array
    return Records(owner, fields, constants=constants, frozen=True)
