from typing import Self

from pydantic import Field, model_validator

from rltestbed.core.limits import check_limit
from rltestbed.core.random import Random
from rltestbed.core.settings import Count, NonNegative
from rltestbed.environments.environment import Bandit, Walk


class GaussianBandit(Bandit):
    """Normal rewards around means that are fixed, or drawn anew for each run."""

    name = "gaussian_bandit"
    means: list[float] = Field(default_factory=list, min_length=1, validate_default=False)
    arms: Count = 10
    center: float = 0.0
    spread: NonNegative = 1.0
    noise: NonNegative = 1.0
    drift: NonNegative = 0.0

    @model_validator(mode="after")
    def _check_means_are_given_once(self) -> Self:
        if self.means and (clash := self.model_fields_set & {"center", "spread"}):
            raise ValueError(f"{min(clash)} does not apply when means are fixed")
        if self.means and "arms" in self.model_fields_set and self.arms != len(self.means):
            raise ValueError(f"arms is {self.arms}, but there are {len(self.means)} means")
        return self

    def reward(self, mean: float, rng: Random) -> float:
        return mean + self.noise * rng.normal()

    def opening(self) -> Walk:
        if self.means:
            return Walk(1, self.means, 0.0, self.drift)
        check_limit("arms", self.arms)
        return Walk(1, [self.center] * self.arms, self.spread, self.drift)

    def lai_robbins_rate(self) -> float | None:
        if not self.means or not self.noise or not self.stationary():
            return None
        best = max(self.means)
        return sum(2 * self.noise * self.noise / (best - mean) for mean in self.means if mean < best)

    def describe(self) -> str:
        return f"Gaussian rewards (standard deviation {self.noise:g})"
