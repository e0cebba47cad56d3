"""Q tables in the forms in which people keep them."""

from collections.abc import Hashable, Mapping
from numbers import Real
from typing import Any

import numpy as np

NOT_A_TABLE = (TypeError, ValueError, LookupError, RuntimeError)


def as_table(returned: Any, states: int, actions: int) -> np.ndarray | None:
    """The table in what a function returned, as floats by state and action, or None if there is none.

    It is an array, a list of rows, a dict of rows or a dict of (state, action) pairs, alone or beside other things.
    An entry that a dict lacks is its default, or else 0.
    """
    if (table := _whole(returned, states, actions)) is not None:
        return table
    parts = returned.values() if isinstance(returned, Mapping) else returned
    if not isinstance(returned, tuple | list | Mapping) or len(returned) > 20:
        return None
    tables = [table for part in parts if (table := _whole(part, states, actions)) is not None]
    return min(tables, key=_could_be_counts, default=None)


def read_mapping(table: Mapping, row_of: Mapping[Hashable, int], shape: tuple[int, int]) -> np.ndarray:
    """A dict of rows or of pairs, with NaN for what it lacks. Keys for other states than `row_of`'s are passed over."""
    values = np.full(shape, np.nan)
    for key, value in table.items():
        if isinstance(value, float | int | np.number):
            state = key[0] if len(key) == 2 else key[:-1]
            if state in row_of:
                values[row_of[state], int(key[-1])] = value
        elif key in row_of:
            if isinstance(value, dict):
                for action, entry in value.items():
                    values[row_of[key], int(action)] = entry
            elif len(value) == shape[1]:
                values[row_of[key]] = value
            else:
                raise ValueError("a row of another length")
    return values


def default_of(table: Any) -> Any:
    """What a defaultdict gives for a new key: a number or a row. None for other tables."""
    if not getattr(table, "default_factory", None):
        return None
    default = table.default_factory()
    return default_of(default) if isinstance(default, Mapping) else default


def _whole(table: Any, states: int, actions: int) -> np.ndarray | None:
    try:
        if isinstance(table, list | tuple) and len(table) == states and isinstance(table[0], Mapping):
            table = dict(enumerate(table))
        if states == 1 and isinstance(table, Mapping) and all(isinstance(key, Real) for key in table):
            table = {0: table} if all(isinstance(value, Real) for value in table.values()) else table
        if isinstance(table, Mapping):
            values = read_mapping(table, {state: state for state in range(states)}, (states, actions))
            default = default_of(table)
            if np.isnan(values).all():
                return None
            lacking = np.isnan(read_mapping(_ones(table), {state: state for state in range(states)}, values.shape))
            return np.where(lacking, 0.0 if default is None else default, values)
        values = np.array(table, float, ndmin=2)
        return values if values.shape == (states, actions) and np.ndim(table) else None
    except NOT_A_TABLE:
        return None


def _ones(table: Any) -> Any:
    """The same keys, so that an entry which is NaN can be told from one that is missing."""
    return (
        {key: _ones(value) for key, value in table.items()} if isinstance(table, Mapping) else np.ones_like(table)[()]
    )


def _could_be_counts(table: np.ndarray) -> bool:
    return bool(table.any() and (table >= 0).all() and (table == table.round()).all())
