"""A setting that is constant, or that changes with a count n."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rltestbed.core.errors import StudyError
from rltestbed.core.exponential import exp, log
from rltestbed.core.settings import NonNegative, Settings, Whole, canonical

UNITS = "step", "episode", "visit"
STEP, EPISODE = range(2)  # places on the clock


class Schedule(Settings):
    """A number; or from `start`, by a `power` of n, by a factor `decay`, or in a line `over` so many, to `end`."""

    clock: ClassVar[np.ndarray] = np.ones(2, np.int64)  # in a loop: the run's present step and episode

    start: NonNegative
    power: NonNegative = 0.0
    decay: float = Field(default=1.0, gt=0, le=1)
    over: Annotated[Whole, Field(ge=2)] | None = None
    end: NonNegative = 0.0
    per: Annotated[Literal["visit", "step", "episode"], BeforeValidator(canonical)] = "visit"

    @model_validator(mode="wrap")
    @classmethod
    def _from_number(cls, value: Any, validate: Any) -> Any:
        if isinstance(value, dict | Schedule):
            return validate(value)
        try:
            return cls.parse({"start": value})
        except StudyError as error:
            raise StudyError(error.message) from None  # the user wrote no `start`

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        forms = self.model_fields_set & {"power", "decay", "over"}
        if len(forms) > 1:
            raise ValueError(f"give only one of {' and '.join(sorted(forms))}")
        if not forms and self.model_fields_set & {"end", "per"}:
            raise ValueError("say how it changes, with one of power, decay and over")
        if self.end > self.start and not self.over:
            raise ValueError(f"end is a floor, so it cannot be above start, {self.start:g}")
        return self

    def at(self, n: float) -> float:
        """Its value at the nth visit, or at the present step or episode if it counts those."""
        if not self.varies:
            return self.start
        return self.value(1.0 * (n if self.is_by_visit else self.clock[self.unit]))

    def value(self, n: float) -> float:
        if self.is_linear:
            return self.start + (self.end - self.start) * (n - 1) / self.span if n <= self.span else self.end
        exponent = -self.power * log(n) if self.is_power else (n - 1) * self.log_decay
        return max(self.end, self.start * exp(exponent))

    @property
    def is_by_visit(self) -> bool:
        return self.per == "visit"

    @property
    def is_linear(self) -> bool:
        return bool(self.over)

    @property
    def is_power(self) -> bool:
        return self.power > 0

    @property
    def log_decay(self) -> float:
        return math.log(self.decay)

    @property
    def span(self) -> int:
        return self.over - 1 if self.over else 0

    @property
    def unit(self) -> int:
        return UNITS.index(self.per)

    @property
    def varies(self) -> bool:
        return self.start != self.end and bool(self.power > 0 or self.decay < 1 or self.over)

    @property
    def limit(self) -> float:
        return self.end if self.varies else self.start

    @property
    def decays(self) -> bool:
        """Whether it tends to 0."""
        return self.varies and self.end == 0

    def __str__(self) -> str:
        start, end = f"{self.start:.10g}", f"{self.end:.10g}"
        if not self.varies:
            return start
        if self.over:
            return f"{start} to {end} over {self.over} {self.per}s"
        formula = f"{start} / n^{self.power:.10g}" if self.power else f"{start} × {self.decay:.10g}^(n - 1)"
        return (f"max({end}, {formula})" if self.end else formula) + ("" if self.is_by_visit else f" by {self.per}")


def _at_most_one(schedule: Schedule) -> Schedule:
    if (most := max(schedule.start, schedule.end)) > 1:
        raise ValueError(f"must be at most 1, not {most:g}")
    return schedule


def _a_chance(schedule: Schedule) -> Schedule:
    """One that starts above 1 counts as 1 until it has fallen."""
    if schedule.limit > 1:
        raise ValueError(f"must be at most 1, not {schedule.limit:g}")
    return schedule


def _above_zero(schedule: Schedule) -> Schedule:
    if schedule.start == 0:
        raise ValueError("must be above 0")
    return schedule


ProbabilitySchedule = Annotated[Schedule, AfterValidator(_a_chance)]
PositiveSchedule = Annotated[Schedule, AfterValidator(_above_zero)]
StepSize = Annotated[PositiveSchedule, AfterValidator(_at_most_one)]
