import math
from typing import Self

from pydantic import Field, model_validator

from rltestbed.core.limits import check_limit
from rltestbed.core.random import Random
from rltestbed.core.settings import Count
from rltestbed.environments.environment import Bandit, Means, Walk


class BernoulliBandit(Bandit):
    """Each arm pays 1 with the chance given by its mean, and otherwise 0."""

    name = "bernoulli_bandit"
    binary_rewards = True
    means: Means = Field(default_factory=list, min_length=1, validate_default=False)
    arms: Count | None = None

    @model_validator(mode="after")
    def _check_means(self) -> Self:
        if self.means and self.arms not in (None, len(self.means)):
            raise ValueError(f"arms is {self.arms}, but there are {len(self.means)} means")
        for means in [self.opening().centers, *(change.means for change in self.changes)]:
            if wrong := [mean for mean in means if not 0 <= mean <= 1]:
                raise ValueError(f"means must be between 0 and 1, not {wrong[0]:g}")
        return self

    def reward(self, mean: float, rng: Random) -> float:
        return 1.0 if rng.random() < mean else 0.0

    def opening(self) -> Walk:
        if self.means:
            return super().opening()
        if self.arms is None:
            raise ValueError("'means' is required, or else 'arms' to draw them for each run")
        check_limit("arms", self.arms)
        return Walk(1, [0.5] * self.arms, 0.0, 0.0, uniform=True)

    def lai_robbins_rate(self) -> float | None:
        if self.means_are_drawn() or not self.stationary():
            return None
        return bernoulli_rate(self.walks()[0].centers)

    def describe(self) -> str:
        return "Bernoulli rewards"


def bernoulli_rate(means: list[float]) -> float | None:
    """Lai and Robbins's Σ gap / kl(mean, best)."""
    if (best := max(means)) == 1:
        return None
    return sum((best - mean) / _divergence(mean, best) for mean in means if mean < best - 1e-7)


def _divergence(p: float, q: float) -> float:
    return (p * math.log(p / q) if p else 0.0) + (1 - p) * math.log((1 - p) / (1 - q))
