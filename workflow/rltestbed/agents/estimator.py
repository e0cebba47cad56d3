"""How an estimate moves towards a target (Sutton and Barto, sections 2.4 to 2.6)."""

from typing import Any, Self

import numpy as np
from pydantic import field_validator, model_validator

from rltestbed.agents.schedule import Schedule, StepSize
from rltestbed.core.settings import NonNegative, Settings, canonical

SAMPLE_AVERAGE = Schedule(start=1, power=1)


class Estimator(Settings):
    step_size: StepSize = SAMPLE_AVERAGE
    initial_value: float = 0.0
    initial_count: NonNegative = 0.0
    unbiased: bool = False

    @field_validator("step_size", mode="before")
    @classmethod
    def _name_the_sample_average(cls, value: Any) -> Any:
        if canonical(value) == "sample_average":
            return SAMPLE_AVERAGE
        if isinstance(value, str) and (value[:1].isalpha() or "/" in value):
            raise ValueError(
                f"must be a number, sample_average or a schedule such as {{start: 1, power: 0.7}}, not '{value}'"
            )
        return value

    @model_validator(mode="after")
    def _check_combination(self) -> Self:
        if self.initial_count and not self.averages:
            raise ValueError("initial_count applies only with step_size: sample_average")
        if self.unbiased and (self.step_size.varies or self.step_size.start == 1):
            raise ValueError("unbiased applies only with a constant step_size below 1")
        return self

    @property
    def averages(self) -> bool:
        return self.step_size == SAMPLE_AVERAGE

    def forgets_initial_value(self) -> bool:
        """Whether the first update leaves no trace of the initial value."""
        return self.unbiased or (self.step_size.start == 1 and not self.initial_count)

    def rate(self, n: float) -> float:
        """The share of the error by which the nth update moves an estimate."""
        if self.unbiased:
            return self.step_size.start / (1 - (1 - self.step_size.start) ** n)
        return self.step_size.at(n + self.initial_count)

    def update(self, q: np.ndarray, n: np.ndarray, tally: np.ndarray, a: int, target: float) -> None:
        """`n[a]` counts the updates of `q[a]`, this one included."""
        if self.averages:  # from the sum, so that 1/2 and 2/4 tie exactly
            tally[a] += target
            q[a] = (tally[a] + self.initial_count * self.initial_value) / (n[a] + self.initial_count)
            return
        alpha = self.step_size.at(n[a])
        if self.unbiased:  # equations 2.8 and 2.9
            tally[a] += alpha * (1 - tally[a])
            alpha /= tally[a]
        q[a] = target if alpha == 1 else q[a] + alpha * (target - q[a])
