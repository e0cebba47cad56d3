"""Records: the form that settings and memory take in a loop. A record has named fields, and the methods of a class.

The same bytes serve compiled code, plain Python and NumPy, which sees each field as an array over the records.
"""

import copy
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from rltestbed.core.limits import check_limit
from rltestbed.core.plugins import code_of, file_of
from rltestbed.core.settings import Settings, flag


class Row(NamedTuple):
    """Numbers stored within a record. Their count is known when compiling, so that loops over them unroll."""

    value: float
    length: int


class Field(NamedTuple):
    name: str
    kind: Literal["number", "row", "record", "array"]
    item: Any  # a dtype, or the Layout of a record
    size: int = 0  # a row's length, or an array's number of axes. An array is stored as its address and its shape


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
    fields: list[tuple] = []
    for name, kind, item, size in layout.fields:
        if kind == "array":
            fields.append((name, np.int64, (1 + size,)))
        else:
            fields.append((name, item.dtype if kind == "record" else item, (size,) if kind == "row" else ()))
    return np.dtype(fields or [("", float)], align=True)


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
        self.layout = Layout(
            owner, described, tuple((constants or {}).items()), frozen, code_of(owner) if file_of(owner) else ""
        )
        self.fields, self.is_array = fields, count is not None  # which also keeps alive all that it points to
        self.data = np.zeros(1, self.layout.dtype)
        self.arrays: dict[str, Any] = {}
        for name, kind, _, _ in described:
            value = fields[name]
            if kind == "array":
                array = value.data if isinstance(value, Records) else value
                self.data[name] = array.ctypes.data, *array.shape
                if array.flags.writeable and not frozen:
                    self.arrays[name] = value if isinstance(value, Records) else value[None]
            else:
                self.data[name] = value.data if kind == "record" else value.value if kind == "row" else value
        if count is not None:
            check_size(count * self.nbytes)
            vars(self).update(vars(self.repeated(count)))

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, name: str) -> Any:
        return self.arrays[name] if name in self.arrays else self.data[name]

    @property
    def address(self) -> int:
        return self.data.ctypes.data

    @property
    def nbytes(self) -> int:
        return self.data.nbytes + sum(array.nbytes for array in self.arrays.values())

    def repeated(self, times: int) -> "Records":
        """An array of so many copies, one after another."""
        result = copy.copy(self)
        result.is_array, result.arrays = True, {}
        result.data = _tiled(self.data.view(np.uint8), times).view(self.data.dtype)  # quicker than field by field
        for name, array in self.arrays.items():
            result.arrays[name] = copies = array.repeated(times) if isinstance(array, Records) else _tiled(array, times)
            block = copies.data if isinstance(copies, Records) else copies
            result.data[name][:, 0] = block.ctypes.data + np.arange(len(result)) * (block.nbytes // len(result))
        return result


def _tiled(array: np.ndarray, times: int) -> np.ndarray:
    result = np.empty((times, *array.shape), array.dtype)
    result[:] = array
    return result.reshape(times * len(array), *array.shape[1:])


def _contiguous(value: Any) -> Any:
    return np.ascontiguousarray(value) if isinstance(value, np.ndarray) and value.ndim else value


def _describe(name: str, value: Any) -> Field:
    if isinstance(value, Row):
        return Field(name, "row", np.dtype(float), value.length)
    if isinstance(value, Records):
        return Field(name, "array", value.layout, 1) if value.is_array else Field(name, "record", value.layout)
    array = np.asarray(value)
    return Field(name, "array" if array.ndim else "number", array.dtype, array.ndim)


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

    Flags, and numbers set on the class, are constants: a branch that they rule out leaves no trace in compiled code.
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
        if isinstance(value, int | float) and (name in owner.__class_vars__ or isinstance(members.get(name), flag)):
            constants[name] = value
        elif isinstance(value, str | None) and name in owner.model_fields and file_of(owner):
            constants[name] = value and str(value)
        elif isinstance(value, Settings):
            fields[name] = pack(value, clock)
        elif is_numeric(value):
            fields[name] = np.asarray(value)
    return Records(owner, fields, constants=constants, frozen=True)
