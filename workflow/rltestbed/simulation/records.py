"""Lays settings and memory out as the NumPy records that the loops work on."""

from typing import Any

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.agents.state import State
from rltestbed.core.random import Random
from rltestbed.core.settings import Settings


def layout(fields: list[tuple], owner: type = object, **metadata: Any) -> np.dtype:
    """A record type that, in compiled code, has the methods of `owner`."""
    return np.dtype(fields or [("nothing", float)], align=True, metadata={"owner": owner, **metadata})


STREAM = layout([("counter", np.uint64)], Random)
STREAMS = layout([("agent", STREAM), ("rewards", STREAM), ("world", STREAM)])  # apart, so that agents are paired


def pack(settings: Settings) -> Any:
    """The numbers among the settings, as one record. Numbers set on the class become constants."""
    values = {}
    for name, value in settings:
        if isinstance(value, Settings):
            values[name] = pack(value)
        elif np.ndim(value) <= 1 and np.size(value) and np.asarray(value).dtype.kind in "bif" and name != "means":
            values[name] = np.asarray(value, float if np.ndim(value) else None)
    owner = type(settings)
    constants = {name: getattr(owner, name, None) for name in sorted(owner.__class_vars__)}
    constants = {name: value for name, value in constants.items() if isinstance(value, int | float)}
    fields = [(name, value.dtype, value.shape) for name, value in values.items()]
    record = np.zeros(1, layout(fields, owner, constants=constants, frozen=True))
    for name, value in values.items():
        record[name] = value
    return record[0]


def fresh_states(agent: Agent, action_counts: np.ndarray) -> np.ndarray:
    """An agent's memory at the start of a run: a `State` for each state."""
    per_state, per_action = agent.memory()
    most = int(action_counts.max())
    ragged = bool(action_counts.min() < most)
    fields: list[tuple] = [("t", np.int64), ("leader", np.int64), *([("k", np.int64)] if ragged else [])]
    fields += [(name, float) for name in per_state] + [(name, float, (most,)) for name in per_action]
    constants = {} if ragged else {"k": most}  # a known count lets the compiler unroll the rules' loops
    states = np.zeros(len(action_counts), layout(fields, State, ragged=ragged, constants=constants))
    for name, value in ({"t": 1} | ({"k": action_counts} if ragged else {}) | per_state | per_action).items():
        states[name] = value
    return states


def copies(template: np.ndarray, count: int) -> np.ndarray:
    """The template, once for each run. Copying bytes is many times quicker than copying field by field."""
    result = np.empty((count, *template.shape), template.dtype)
    result.view(np.uint8).reshape(count, -1)[:] = template.view(np.uint8).ravel()
    return result
