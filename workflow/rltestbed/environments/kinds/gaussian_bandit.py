from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, SerializeAsAny, WrapValidator, model_validator

from rltestbed.core.limits import check_limit
from rltestbed.core.random import Random
from rltestbed.core.settings import Count, NonNegative
from rltestbed.environments.environment import Bandit, Means, Walk


def _one_or_by_arm(noise: Any, validate: Any) -> Any:
    if isinstance(noise, dict):
        raise ValueError("names its arms, so means must name them too")
    return [validate(each) for each in noise] if isinstance(noise, list) else validate(noise)


Noise = Annotated[NonNegative, WrapValidator(_one_or_by_arm, json_schema_input_type=float | list | dict)]


class GaussianBandit(Bandit):
    """Normal rewards around means that are fixed, or drawn anew for each run."""

    name = "gaussian_bandit"
    keys_by_arm = ("means", "noise")
    means: Means = Field(default_factory=list, min_length=1, validate_default=False)
    arms: Count = 10
    center: float = 0.0
    spread: NonNegative = 1.0
    noise: SerializeAsAny[Noise] = 1.0
    drift: NonNegative = 0.0

    @model_validator(mode="after")
    def _check_arms(self) -> Self:
        if self.means and (clash := self.model_fields_set & {"center", "spread"}):
            raise ValueError(f"{min(clash)} does not apply when means are fixed")
        if self.means and "arms" in self.model_fields_set and self.arms != len(self.means):
            raise ValueError(f"arms is {self.arms}, but there are {len(self.means)} means")
        if np.shape(self.noise) not in ((), (arms := self.estimates(),)):
            raise ValueError(f"noise has {np.size(self.noise)} numbers for {arms} arms")
        return self

    def pull(self, arm: int, mean: float, t: int, rng: Random) -> float:
        return mean + self.deviations[arm if self.noise_by_arm else 0] * rng.normal()

    @property
    def noise_by_arm(self) -> bool:
        return isinstance(self.noise, list)

    @cached_property
    def deviations(self) -> np.ndarray:
        return np.full(self.estimates(), self.noise, float)

    def arrays(self) -> dict[str, np.ndarray]:
        return {"deviations": self.deviations}

    def opening(self) -> Walk:
        if self.means:
            return Walk(1, self.means, 0.0, self.drift)
        check_limit("arms", self.arms)
        return Walk(1, [self.center] * self.arms, self.spread, self.drift)

    def reward_range(self) -> tuple[float, float]:
        if self.deviations.any() or self.drift or self.means_are_drawn():
            return super().reward_range()
        means = [walk.centers for walk in self.walks()]
        return float(np.min(means)), float(np.max(means))

    def lai_robbins_rate(self) -> float | None:
        if self.means_are_drawn() or not self.deviations.any() or not self.stationary():
            return None
        means = np.array(self.walks()[0].centers)
        gaps = means.max() - means
        return float(np.sum(2 * self.deviations[gaps > 0] ** 2 / gaps[gaps > 0]))

    def describe(self) -> str:
        low, high = self.deviations.min(), self.deviations.max()
        return f"Gaussian rewards (standard deviation {low:g}{f' to {high:g}, by arm' if high > low else ''})"
