"""The numbers by which a Gymnasium environment shows states and actions. Those named by a number keep it."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rltestbed.environments.environment import Bandit, Environment, Mdp

MOST_UNUSED = 100_000  # with more gaps than this between them, numbers such as postcodes are taken as names


class Numbering(NamedTuple):
    """An action's slot is its position among its state's actions, by which the loop knows it."""

    states: int
    actions: int
    state_names: dict[int, str]
    action_names: dict[int, str]  # where a number means the same in every state
    of_state: list[tuple[int, dict[int, int], np.ndarray | None]]  # its observation, its actions' slots, and its mask

    def in_loop_order(self, table: np.ndarray) -> np.ndarray:
        """A table by observation and action, as the loop has it: by state and slot."""
        result = np.zeros((len(self.of_state) - 1, max(len(slots) for _, slots, _ in self.of_state)))
        for row, (observation, slots, _) in zip(result, self.of_state, strict=False):
            row[: len(slots)] = table[observation, list(slots)]
        return result


def numbering_of(environment: Environment, horizon: int) -> Numbering:
    return _numbering(_Key(environment), horizon)


class _Key(NamedTuple):
    """Caches by identity, as settings hold lists and so cannot be hashed by value."""

    environment: Environment

    def __hash__(self) -> int:
        return id(self.environment)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Key) and other.environment is self.environment


@lru_cache(maxsize=4)
def _numbering(key: _Key, horizon: int) -> Numbering:
    environment = key.environment
    if isinstance(environment, Bandit):
        arms = environment.arm_names()
        only = 0, {arm: arm for arm in range(len(arms))}, None
        return Numbering(1, len(arms), {0: "bandit"}, dict(enumerate(arms)), [only, only])
    assert isinstance(environment, Mdp)
    table = environment.table
    observations, size = _state_numbers(environment)
    terminal = max(set(range(size)) - set(observations), default=size)
    size += terminal == size and table.can_end
    slot_of_pair = np.arange(len(table.actions)) - table.first_pair[table.state_of_pair]
    actions = _numbers(table.actions) or slot_of_pair.tolist()
    count, offers = max(actions) + 1, [actions[a:b] for a, b in pairwise(table.first_pair)]
    ragged = any(len(offer) < count for offer in offers)
    rows = [
        (
            {action: slot for slot, action in enumerate(offer)},
            np.isin(range(count), offer).astype(np.int8) if ragged else None,
        )
        for offer in offers
    ]
    stages = range(horizon or 1)
    of_state = [
        (stage * size + number, *row) for stage in stages for number, row in zip(observations, rows, strict=True)
    ]
    of_state.append((min(terminal, size - 1), {}, np.ones(count, np.int8) if ragged else None))  # at END, which is -1
    named = set(zip(actions, table.actions, strict=True))
    names = {
        stage * size + number: f"{name} @ {stage}" if horizon else name
        for stage in stages
        for number, name in zip(observations, table.states, strict=True)
    }
    return Numbering(size * len(stages), count, names, dict(sorted(named)) if len(named) <= count else {}, of_state)


def _state_numbers(environment: Mdp) -> tuple[list[int], int]:
    """A grid's cells are numbered row by row, as in Gymnasium."""
    names = environment.table.states
    if numbers := _numbers(names):
        return numbers, max(max(numbers) + 1, environment.state_count())
    if picture := environment.picture():
        cells = [map(int, name.split(",")) for name in names]
        return [row * len(picture[0]) + column for row, column in cells], len(picture) * len(picture[0])
    return list(range(len(names))), len(names)


def _numbers(names: list[str]) -> list[int] | None:
    if not all(name.isascii() and name.isdigit() and name == str(int(name)) for name in names):
        return None
    numbers = list(map(int, names))
    return numbers if max(numbers) < len(set(numbers)) + MOST_UNUSED else None
