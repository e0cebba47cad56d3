"""Every MDP, whatever its source, as one sparse table that the simulation and the solvers share."""

import hashlib
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rltestbed.core.errors import StudyError
from rltestbed.core.limits import check_limit

END = -1  # in place of a next state


class Outcome(NamedTuple):
    to: object = None  # None ends the episode
    probability: float = 1.0
    reward: float = 0.0
    noise: float = 0.0  # the standard deviation of Gaussian noise on the reward


@dataclass(frozen=True, eq=False)
class Table:
    """The states that can be reached from the start. A pair is a state with one of its actions."""

    states: list[str]
    actions: list[str]  # by pair
    start: np.ndarray  # by state
    first_pair: np.ndarray  # state s has the pairs from first_pair[s] up to first_pair[s + 1]
    first_outcome: np.ndarray  # the same for the outcomes of each pair
    to: np.ndarray  # by outcome, as are the rest
    probability: np.ndarray
    reward: np.ndarray
    noise: np.ndarray

    @cached_property
    def action_counts(self) -> np.ndarray:
        return np.diff(self.first_pair)

    @cached_property
    def offered(self) -> np.ndarray:
        """Which slots of a grid of states × actions are pairs."""
        return np.arange(self.action_counts.max()) < self.action_counts[:, None]

    @cached_property
    def state_of_pair(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.states)), self.action_counts)

    @cached_property
    def pair_names(self) -> list[tuple[str, str]]:
        return [(self.states[state], action) for state, action in zip(self.state_of_pair, self.actions, strict=True)]

    @cached_property
    def pair_of_outcome(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.actions)), np.diff(self.first_outcome))

    @cached_property
    def can_end(self) -> bool:
        return bool((self.to == END).any())

    @cached_property
    def digest(self) -> str:
        arrays = (self.start, self.first_pair, self.first_outcome, self.to, self.probability, self.reward, self.noise)
        return hashlib.sha256(b"|".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def tabulate(starts: dict[object, float], actions: Callable[[Any], dict[object, list[Outcome]]]) -> Table:
    """Explore from the start. States and actions are sorted by name, so their listed order changes no run."""
    if not isinstance(starts, dict):
        raise StudyError("starts() must return a dict of states and their chances")
    _check_chances("start", list(starts.values()))
    found = _explore([state for state, chance in starts.items() if chance > 0], actions)
    states = sorted(found, key=_natural_order)
    if len(set(map(str, states))) < len(states):
        raise StudyError("two different states have the same name")
    check_limit("states × most actions in a state", len(states) * max(map(len, found.values())))
    index = {state: i for i, state in enumerate(states)} | {None: END}
    pairs = [(state, action) for state in states for action in sorted(found[state], key=_natural_order)]
    rows = [found[state][action] for state, action in pairs]
    outcomes = [outcome for row in rows for outcome in row]
    first_outcome = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    probability, reward, noise = np.array([outcome[1:] for outcome in outcomes], dtype=float).T.copy()
    start = np.array([starts.get(state, 0.0) for state in states], dtype=float)
    totals = np.add.reduceat(probability, first_outcome[:-1])
    return Table(
        states=[str(state) for state in states],
        actions=[str(action) for _, action in pairs],
        start=start / start.sum(),
        first_pair=np.cumsum([0, *(len(found[state]) for state in states)], dtype=np.int64),
        first_outcome=first_outcome,
        to=np.array([index[outcome.to] for outcome in outcomes], dtype=np.int64),
        probability=probability / np.repeat(totals, np.diff(first_outcome)),
        reward=reward,
        noise=noise,
    )


def check_outcomes(state: object, action: object, outcomes: list[Outcome]) -> None:
    where = f"state '{state}', action '{action}'"
    if not isinstance(outcomes, list | tuple) or not all(isinstance(each, Outcome) for each in outcomes):
        raise StudyError(f"{where}: expected a list of Outcome")
    _check_chances(where, [outcome.probability for outcome in outcomes])
    if not all(math.isfinite(each.reward) and 0 <= each.noise < math.inf for each in outcomes):
        raise StudyError(f"{where}: rewards must be finite, and noise finite and not negative")


def _explore(waiting: list[object], actions: Callable[[Any], dict]) -> dict[object, dict]:
    found: dict[object, dict] = {}
    while waiting:
        state = waiting.pop()
        if state is None or state in found:
            continue
        if not (offered := actions(state)):
            raise StudyError(f"state '{state}' offers no action, and is not terminal")
        if not isinstance(offered, dict):
            raise StudyError("actions() must return a dict of actions and their outcomes")
        found[state] = {}
        for action, outcomes in offered.items():
            check_outcomes(state, action, outcomes)
            found[state][action] = possible = [outcome for outcome in outcomes if outcome.probability > 0]
            waiting += [outcome.to for outcome in possible]
        check_limit("states", len(found))
    return found


def _check_chances(where: str, chances: list[float]) -> None:
    for chance in chances:
        if not 0 <= chance <= 1 + 1e-9:
            raise StudyError(f"{where}: a probability is {chance}, which is not between 0 and 1")
    if abs(sum(chances) - 1) > 1e-5:
        raise StudyError(f"{where}: the probabilities sum to {sum(chances):.8g}, not 1")


def _natural_order(name: object) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), str(name)), str(name)
