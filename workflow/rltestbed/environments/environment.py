"""The interfaces of the two families of environment."""

from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

from pydantic import Field, model_validator

from rltestbed.core.random import Random
from rltestbed.core.settings import Component, Count, Settings
from rltestbed.environments.table import Outcome, Table, tabulate


class Environment(Component):
    def estimates(self) -> int:
        """How many values an agent has to learn."""
        raise NotImplementedError

    def describe(self) -> str:
        """A phrase for the report, in plain text."""
        settings = ", ".join(f"{key} = {value}" for key, value in self if isinstance(value, int | float | str))
        return self.name + (f" ({settings})" if settings else "")


class Change(Settings):
    at: Count
    means: list[float]


class Walk(NamedTuple):
    """From step `first` on, each arm's mean is normal around `centers`, with a variance that grows."""

    first: int
    centers: list[float]
    spread: float
    drift: float


class Bandit(Environment):
    """Define `reward`. Fields are the environment's settings."""

    binary_rewards: ClassVar[bool] = False
    means: list[float] = Field(min_length=1)
    changes: list[Change] = Field(default_factory=list)

    @model_validator(mode="after")
    def _check_changes(self) -> Self:
        arms = self.estimates()
        for change in self.changes:
            if len(change.means) != arms:
                raise ValueError(f"the change at step {change.at} has {len(change.means)} means for {arms} arms")
        if len({change.at for change in self.changes}) < len(self.changes):
            raise ValueError("two changes are at the same step")
        return self

    def reward(self, mean: float, rng: Random) -> float:
        """One reward from an arm with this mean."""
        raise NotImplementedError

    def opening(self) -> Walk:
        """How the means start. Override it to draw them anew for each run, or to let them drift."""
        return Walk(first=1, centers=self.means, spread=0.0, drift=0.0)

    def walks(self) -> list[Walk]:
        opening = self.opening()
        later = [Walk(change.at, change.means, 0.0, opening.drift) for change in self.changes]
        return sorted({walk.first: walk for walk in [opening, *later]}.values())

    def estimates(self) -> int:
        return len(self.opening().centers)

    def stationary(self) -> bool:
        return len(self.walks()) == 1 and not self.opening().drift

    def lai_robbins_rate(self) -> float | None:
        """The least regret for each unit of ln t that a consistent agent pays in the end, if it is known."""
        return None


class Mdp(Environment):
    """Define `starts` and `actions`. States and actions are any values whose `str` tells them apart."""

    def starts(self) -> dict[object, float]:
        """The chance of starting in each state."""
        raise NotImplementedError

    def actions(self, state: object) -> dict[object, list[Outcome]]:
        """The outcomes of each action on offer in this state."""
        raise NotImplementedError

    def episode_limit(self) -> int:
        return 10_000

    def listing(self) -> Iterator[tuple[str, str]]:
        """States and actions in the order in which tables should show them, if there is one."""
        return iter(())

    def picture(self) -> list[str] | None:
        """For a grid: its rows of text. States are then named `row,column`."""
        return None

    def estimates(self) -> int:
        return len(self.table.actions)

    @cached_property
    def table(self) -> Table:
        return tabulate(self.starts(), self.actions)
