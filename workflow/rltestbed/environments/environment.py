"""The interfaces of the two families of environment."""

import hashlib
import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, PrivateAttr, model_validator

from rltestbed.core.digests import digest
from rltestbed.core.errors import StudyError, suggest, under
from rltestbed.core.random import Random
from rltestbed.core.settings import Component, Count, Settings
from rltestbed.environments.building import tabulate
from rltestbed.environments.table import Outcome, Table


class Environment(Component):
    def estimates(self) -> int:
        """How many values an agent has to learn."""
        raise NotImplementedError

    def identity(self) -> str:
        """A fingerprint of all that can change a run, apart from a bandit's code."""
        raise NotImplementedError

    def recorded(self) -> dict[str, Any]:
        """The settings, small and fit for JSON, that run files and provenance keep."""
        return {"kind": self.name, **self.model_dump(mode="json")}

    def describe(self) -> str:
        """A phrase for the report, in plain text."""
        settings = ", ".join(f"{key} = {value}" for key, value in self if isinstance(value, int | float | str))
        return self.name + (f" ({settings})" if settings else "")


def environment_of(entry: dict, known: list[type[Component]]) -> Environment:
    """From a config's `environment`."""
    if "kind" not in entry:
        raise StudyError(f"'kind' is required. {suggest('', [c.name for c in known if issubclass(c, Environment)])}")
    with under("kind"):
        kind = Environment.named(entry["kind"], known)
    return kind.parse({key: value for key, value in entry.items() if key != "kind"})


def settings_may_hide_methods() -> AbstractContextManager:
    """For a kind whose key has the name of a method that it does not use, which pydantic warns of."""
    return warnings.catch_warnings(action="ignore", category=UserWarning)


Means = Annotated[list[float], BeforeValidator(lambda means: means, json_schema_input_type=list | dict)]


class Change(Settings):
    at: Count
    means: Means


class Walk(NamedTuple):
    """From step `first` on, each arm's mean is normal around `centers`, with a variance that grows."""

    first: int
    centers: list[float]
    spread: float
    drift: float
    uniform: bool = False  # instead, each mean is uniform on (0, 1), and its center is 1/2

    @property
    def is_drawn(self) -> bool:
        return self.uniform or self.spread > 0


class Bandit(Environment):
    """Define `reward`, or `pull`. Fields are the environment's settings."""

    binary_rewards: ClassVar[bool] = False
    keys_by_arm: ClassVar[tuple[str, ...]] = ("means",)  # these may be mappings from the arms' names
    means: Means = Field(min_length=1)
    changes: list[Change] = Field(default_factory=list)
    _names: list[str] = PrivateAttr(default_factory=list)

    @model_validator(mode="wrap")
    @classmethod
    def _name_arms(cls, data: Any, validate: Any) -> Self:
        if not isinstance(data, dict) or not isinstance(data.get("means"), dict):
            return validate(data)
        names = [str(name) for name in data["means"]]
        data = _in_order(data, cls.keys_by_arm, names)
        if isinstance(data.get("changes"), list):
            with under("changes"):
                data["changes"] = [_in_order(change, ("means",), names) for change in data["changes"]]
        bandit = validate(data)
        bandit._names = names
        return bandit

    @model_validator(mode="after")
    def _check_changes(self) -> Self:
        for change in self.changes:
            if len(change.means) != (arms := self.estimates()):
                raise ValueError(f"the change at step {change.at} has {len(change.means)} means for {arms} arms")
        if len({change.at for change in self.changes}) < len(self.changes):
            raise ValueError("two changes are at the same step")
        return self

    def reward(self, mean: float, rng: Random) -> float:
        """One reward from an arm with this mean."""
        raise NotImplementedError

    def pull(self, arm: int, mean: float, t: int, rng: Random) -> float:
        """The reward of step t, counted from 1. Override it where that depends on more than the mean."""
        return self.reward(mean, rng)

    def arrays(self) -> dict[str, np.ndarray]:
        """Arrays of float64 or int64 that `pull` and `reward` read as `self.name`."""
        return {}

    def opening(self) -> Walk:
        """How the means start. Override it to draw them anew for each run, or to let them drift."""
        return Walk(first=1, centers=self.means, spread=0.0, drift=0.0)

    def walks(self) -> list[Walk]:
        opening = self.opening()
        later = [Walk(change.at, change.means, 0.0, opening.drift) for change in self.changes]
        return sorted({walk.first: walk for walk in [opening, *later]}.values())

    def draw_means(self, walk: Walk, rng: np.random.Generator, runs: int) -> np.ndarray:
        """The means with which each of the next runs begins this walk."""
        shape = runs, len(walk.centers)
        if walk.uniform:
            return rng.random(shape)
        return walk.centers + (walk.spread * rng.standard_normal(shape) if walk.spread else np.zeros(shape))

    def means_are_drawn(self) -> bool:
        """Whether an arm is a different one in each run, so that only its rank means anything."""
        return any(walk.is_drawn for walk in self.walks())

    def estimates(self) -> int:
        return len(self.opening().centers)

    def arm_names(self) -> list[str]:
        return self._names or [str(arm) for arm in range(self.estimates())]

    def stationary(self) -> bool:
        return len(self.walks()) == 1 and not self.opening().drift

    def pulls_are_independent(self) -> bool:
        """Whether each pull is a new draw around its arm's mean, so that no agent can expect more than the best."""
        return True

    def pays_binary(self) -> bool:
        return self.binary_rewards

    def reward_range(self) -> tuple[float, float]:
        return (0.0, 1.0) if self.pays_binary() else (-math.inf, math.inf)

    def check_length(self, steps: int) -> None:
        """Refuse a run of this length if it does not suit the bandit. An error's keys start at the environment."""
        for change in self.changes:
            if change.at > steps:
                raise StudyError(f"step {change.at} is after the last step, {steps}", "changes")

    def lai_robbins_rate(self) -> float | None:
        """The least regret for each unit of ln t that a consistent agent pays in the end, if it is known."""
        return None

    def identity(self) -> str:
        return digest(self.name, self.model_dump(mode="json"), self.walks(), self._array_digests)

    def recorded(self) -> dict[str, Any]:
        names = self.arm_names()
        return (
            super().recorded() | {"names_digest": digest(names)} | ({"arm_names": names} if len(names) <= 100 else {})
        )

    @cached_property
    def _array_digests(self) -> dict[str, object]:
        return {name: (a.shape, hashlib.sha256(a.tobytes()).hexdigest()) for name, a in self.arrays().items()}


def _in_order(settings: Any, keys: tuple[str, ...], names: list[str]) -> Any:
    """The settings, with each mapping from arms turned into a list."""
    if not isinstance(settings, dict):
        return settings
    settings = dict(settings)
    for key in keys:
        if isinstance(settings.get(key), dict):
            given = {str(name): value for name, value in settings[key].items()}
            if strange := [name for name in given if name not in names]:
                raise StudyError(f"there is no arm '{strange[0]}'. {suggest(strange[0], names)}", key)
            if missing := [name for name in names if name not in given]:
                raise StudyError(f"arm '{missing[0]}' is missing", key)
            settings[key] = [given[name] for name in names]
    return settings


MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
MOVES |= {"up_right": (-1, 1), "down_right": (1, 1), "down_left": (1, -1), "up_left": (-1, -1), "stay": (0, 0)}


class Mdp(Environment):
    """Define `starts` and `actions`. States and actions are any values whose `str` tells them apart."""

    no_start: ClassVar[str] = "no state has a chance of being the start"

    def starts(self) -> dict[object, float]:
        """The chance of starting in each state."""
        return {}

    def actions(self, state: object) -> dict[object, list[Outcome]]:
        """The outcomes of each action on offer in this state."""
        raise NotImplementedError

    def every_state(self) -> Iterable[object]:
        """States that `solve` should include even if no start leads to them."""
        return ()

    def terminal_states(self) -> Iterable[object]:
        """States in which an episode is over. `solve` shows them with the value 0."""
        return ()

    def state_count(self) -> int:
        """Where states are the numbers from 0 up: how many, terminal ones included. Otherwise 0."""
        numbers = {*self.whole_table.states, *map(str, self.terminal_states())}
        return len(numbers) if numbers == set(map(str, range(len(numbers)))) else 0

    def episode_limit(self) -> int:
        return 10_000

    def listing(self) -> Iterator[tuple[str, str]]:
        """States and actions in the order in which tables should show them, if there is one."""
        return iter(())

    def picture(self) -> list[str] | None:
        """For a grid: its rows of text."""
        return None

    def cell_of(self, state: str) -> tuple[int, int] | None:
        """The row and column of a state in the picture. By default its name is `row,column`."""
        row, _, column = state.strip("()").partition(",")
        return (int(row), int(column)) if row.isdecimal() and column.strip().isdecimal() else None

    def move_of(self, action: str) -> tuple[int, int] | None:
        """How far down and to the right an action aims in the picture."""
        return MOVES.get(action)

    def marks(self) -> dict[str, tuple[float, bool]]:
        """For each special mark in the picture: the reward for landing on it, and whether that ends the episode."""
        return {}

    def winds(self) -> list[int]:
        """The upward push in each column of the picture, if there is any."""
        return []

    def estimates(self) -> int:
        return len(self.table.actions)

    def identity(self) -> str:
        return self.table.digest

    def recorded(self) -> dict[str, Any]:
        small = {key: value for key, value in super().recorded().items() if len(str(value)) <= 20_000}
        return small | {"table_digest": self.table.digest, "names_digest": self._names_digest}

    @cached_property
    def _names_digest(self) -> str:
        return digest(self.table.states, self.table.actions)

    @cached_property
    def whole_table(self) -> Table:
        """Every state that is known. It may have no start."""
        return tabulate(self.starts(), self.actions, self.every_state())

    @cached_property
    def table(self) -> Table:
        """What an agent meets: the states that can be reached from the start."""
        if not self.whole_table.start.any():
            raise StudyError(self.no_start)
        return self.whole_table.from_start()
