"""Finds the tables and the settings among the variables of running code."""

import contextlib
import math
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from rltestbed.checking.tables import NOT_A_TABLE, read_mapping
from rltestbed.checking.world import World
from rltestbed.core.files import is_library_file

DEPTH = 4
MOST_OBJECTS = 3000  # to look at, as a notebook may hold any amount
Names = tuple[Any, ...]  # a variable, then the attributes or keys that lead on from it


def is_users(file: str | None) -> bool:
    """A frame of a library's Cython code has only a relative name, such as numpy/random/mtrand.pyx."""
    return bool(file and not is_library_file(file) and not file.endswith((".pyx", ".pxi", ".pxd")))


def callers(frame: FrameType | None) -> list[FrameType]:
    """The frames between the check's environment and the check itself, innermost first."""
    frames = []
    while frame:
        if not frame.f_globals.get("__name__", "").startswith(("rltestbed.checking", "threading", "contextlib")):
            frames.append(frame)
        frame = frame.f_back
    return frames


def named_by(code: CodeType, namespace: dict[str, Any]) -> dict[str, Any]:
    """The globals that code uses, itself or through the functions beside it."""
    found: dict[str, Any] = {}
    codes = [code]
    for each in codes:
        for name in each.co_names:
            if name in namespace and name not in found:
                value = found[name] = namespace[name]
                members = vars(value).values() if isinstance(value, type) else [value]
                codes += [f.__code__ for f in members if isinstance(f, FunctionType) and f.__globals__ is namespace]
        codes += [constant for constant in each.co_consts if isinstance(constant, CodeType)]
    return found


def parts(value: Any) -> Mapping[Any, Any]:
    """What a value holds, by name."""
    if isinstance(value, dict):
        return value if len(value) < 40 and all(isinstance(key, str) for key in value) else {}
    if isinstance(value, list | tuple):
        return dict(zip(getattr(value, "_fields", range(3)), value, strict=False)) if len(value) < 12 else {}
    if isinstance(value, MethodType):
        return {"self": value.__self__, "method": value.__func__}
    if isinstance(value, partial):
        return {"function": value.func, "arguments": value.args, **value.keywords}
    if isinstance(value, FunctionType) and is_users(value.__code__.co_filename):
        held = named_by(value.__code__, value.__globals__)
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # not assigned yet
                held[name] = cell.cell_contents
        return held
    if isinstance(value, ModuleType):
        return vars(value) if is_users(vars(value).get("__file__")) else {}
    library = type(value).__module__.partition(".")[0] in ("builtins", "numpy", "gymnasium", "matplotlib", "pandas")
    if isinstance(value, type | FunctionType) or library or type(value).__module__.startswith("rltestbed.checking"):
        return {}
    if hasattr(value, "__dict__"):
        return vars(value)
    return {name: getattr(value, name, None) for name in getattr(type(value), "__slots__", ())}


def reachable(variables: Mapping[str, Any], depth: int = DEPTH) -> Iterator[tuple[Names, Any]]:
    """Each value that these variables lead to, nearest first."""
    queue: deque[tuple[Names, Any]] = deque(((name,), value) for name, value in variables.items())
    seen: dict[int, Any] = {}  # the values are kept, so that no id is used twice
    while queue and len(seen) < MOST_OBJECTS:
        names, value = queue.popleft()
        if isinstance(value, float | int | np.number):
            yield names, value
        elif id(value) not in seen and not str(names[-1]).startswith("__"):
            seen[id(value)] = value
            yield names, value
            if len(names) < depth:
                queue += (((*names, name), part) for name, part in parts(value).items())


def rows_of(table: Any, world: World) -> np.ndarray | None:
    """The world's rows of a table, with NaN for what a dict lacks, or None if this is no table."""
    shape, states = (len(world.observations), world.actions), math.prod(world.shape[:-1])
    try:
        if hasattr(table, "columns"):  # a DataFrame
            table = dict(zip(table.index, table.to_numpy(float), strict=True))
        if isinstance(table, list) and len(table) >= states and isinstance(table[0], dict):
            table = {world.observations[place]: table[row] for place, row in enumerate(world.rows)}
        if isinstance(table, dict):
            rows = read_mapping(table, world.place_of, shape)
            return None if table and np.isnan(rows).all() else rows
        if isinstance(table, list):
            if len(table) >= states and np.shape(table[0]) == shape[1:]:
                return np.array([table[row] for row in world.rows], float)
            if not table or not isinstance(table[0], list):
                return None
        elif not hasattr(table, "shape"):
            return None
        array = np.asarray(table)
        if array.shape == (world.actions, states) != world.shape:
            array = array.T
        if array.shape[-1] == world.actions or array.shape == (states * world.actions,):
            return array.reshape(-1, world.actions)[world.rows].astype(float)
    except NOT_A_TABLE:
        pass
    return None


@dataclass
class Variable:
    """A table is followed by its name, as some learners make a new one at every update."""

    code: CodeType
    names: Names
    value: Any

    @property
    def name(self) -> str:
        return next(name for name in reversed(self.names) if isinstance(name, str))

    def refresh(self, frames: list[FrameType]) -> None:
        for frame in frames:
            if frame.f_code is self.code:
                with contextlib.suppress(KeyError):
                    local = frame.f_locals
                    value = (local if self.names[0] in local else frame.f_globals)[self.names[0]]
                    for name in self.names[1:]:
                        value = parts(value)[name]
                    self.value = value
                return


def variables_of(frames: list[FrameType]) -> Iterator[Variable]:
    for frame in frames:
        if not frame.f_globals.get("__name__", "").startswith("gymnasium"):
            for names, value in reachable(named_by(frame.f_code, frame.f_globals) | dict(frame.f_locals)):
                yield Variable(frame.f_code, names, value)


@contextlib.contextmanager
def restoring(function: Any) -> Iterator[None]:
    """Put back the tables and numbers that outlive a call, such as a notebook's trained agent."""
    saved: list[tuple[Any, Any]] = []
    for _, value in reachable({"function": function}, 2 * DEPTH):
        if isinstance(value, np.ndarray) and value.flags.writeable and value.size < 10**7:
            saved.append((value, value.copy()))
        elif isinstance(value, dict | list) and len(value) < 10**6:
            rows = value.values() if isinstance(value, dict) else value
            saved += [(each, each.copy()) for each in (value, *rows) if isinstance(each, dict | list | np.ndarray)]
        elif isinstance(value, FunctionType) and is_users(value.__code__.co_filename):
            saved.append((value, named_by(value.__code__, value.__globals__)))
        elif parts(value) is getattr(value, "__dict__", None) and not isinstance(value, ModuleType):
            saved.append((vars(value), vars(value).copy()))
    try:
        yield
    finally:
        for value, copy in saved:
            if isinstance(value, FunctionType):
                value.__globals__.update(copy)
            elif isinstance(value, dict):
                for key in value.keys() - copy.keys():
                    del value[key]
                value.update(copy)
            elif isinstance(value, list):
                value[:] = copy
            elif value.flags.writeable:
                value[...] = copy
