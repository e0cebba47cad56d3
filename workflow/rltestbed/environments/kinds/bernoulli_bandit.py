import math
from typing import Self

from pydantic import model_validator

from rltestbed.core.random import Random
from rltestbed.environments.environment import Bandit


class BernoulliBandit(Bandit):
    """Each arm pays 1 with the chance given by its mean, and otherwise 0."""

    name = "bernoulli_bandit"
    binary_rewards = True

    @model_validator(mode="after")
    def _check_means_are_chances(self) -> Self:
        for means in [self.means, *(change.means for change in self.changes)]:
            if wrong := [mean for mean in means if not 0 <= mean <= 1]:
                raise ValueError(f"means must be between 0 and 1, not {wrong[0]:g}")
        return self

    def reward(self, mean: float, rng: Random) -> float:
        return 1.0 if rng.random() < mean else 0.0

    def lai_robbins_rate(self) -> float | None:
        best = max(self.means)
        if best == 1 or not self.stationary():
            return None
        return sum((best - mean) / _divergence(mean, best) for mean in self.means if mean < best - 1e-7)

    def describe(self) -> str:
        return "Bernoulli rewards"


def _divergence(p: float, q: float) -> float:
    return (p * math.log(p / q) if p else 0.0) + (1 - p) * math.log((1 - p) / (1 - q))
