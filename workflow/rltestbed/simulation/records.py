"""Lays settings and memory out as the NumPy records that the loops work on."""

from typing import Any

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.agents.state import FEW, State
from rltestbed.core.random import Random
from rltestbed.core.settings import Settings, flag


def layout(fields: list[tuple], owner: type = object, **metadata: Any) -> np.dtype:
    """A record type that, in compiled code, has the methods of `owner`."""
    return np.dtype(fields or [("nothing", float)], align=True, metadata={"owner": owner, **metadata})


STREAM = layout([("counter", np.uint64)], Random)


def record(numbers: dict[str, Any], constants: dict[str, Any], owner: type = object) -> Any:
    """Numbers that all runs share. Each value of a constant is compiled separately, with no trace of other branches."""
    values = {name: np.asarray(value) for name, value in numbers.items()}
    fields = [(name, value.dtype, value.shape) for name, value in values.items()]
    result = np.zeros(1, layout(fields, owner, constants=constants, frozen=True))
    for name, value in values.items():
        result[name] = value
    return result[0]


def pack(settings: Settings) -> Any:
    """The numbers among the settings, as one record. Numbers set on the class, and flags, become constants."""
    numbers, owner = {}, type(settings)
    for name, value in settings:
        if isinstance(value, Settings):
            numbers[name] = pack(value)
        elif np.ndim(value) <= 1 and np.size(value) and np.asarray(value).dtype.kind in "bif" and name != "means":
            numbers[name] = np.asarray(value, float if np.ndim(value) else None)
    flags = [name for base in owner.__mro__ for name, member in vars(base).items() if isinstance(member, flag)]
    constants = {name: getattr(settings, name, None) for name in sorted({*owner.__class_vars__, *flags})}
    return record(numbers, {name: each for name, each in constants.items() if isinstance(each, int | float)}, owner)


def fresh_states(agent: Agent, action_counts: np.ndarray, alone: bool = False, in_lanes: bool = False) -> np.ndarray:
    """An agent's memory at the start of a run: a `State` for each state."""
    per_state, per_action = agent.memory()
    most = int(action_counts.max())
    ragged = bool(action_counts.min() < most)
    ranked = alone or (most > FEW and not in_lanes)
    counts = {"t": 1} | ({"k": action_counts} if ragged else {}) | ({"leader": 0} if ranked else {})
    per_state |= {"runner_up": np.inf} if ranked else {}  # so the first choice searches
    fields: list[tuple] = [(name, np.int64) for name in counts]
    fields += [(name, float) for name in per_state]
    unused = () if agent.estimator.keeps_tally else ("tally",)
    fields += [(name, float, (0 if name in unused else most,)) for name in per_action]
    constants: dict[str, int] = {"alone": alone, "ranked": ranked}
    constants |= {} if ragged else {"k": most}  # a known count lets the compiler unroll the rules' loops
    states = np.zeros(len(action_counts), layout(fields, State, ragged=ragged, constants=constants))
    for name, value in (counts | per_state | per_action).items():
        states[name] = value
    return states


def copies(template: np.ndarray, count: int, memory: np.ndarray | None = None) -> np.ndarray:
    """The template, so many times over, in new memory or in the start of some that is given."""
    size = count * len(template)
    result = np.empty(size, template.dtype) if memory is None else memory[:size]
    result.view(np.uint8).reshape(count, -1)[:] = template.view(np.uint8)  # many times quicker than field by field
    return result
