"""A setting that is constant, or that decays as start / n^power."""

from typing import Annotated, Any

from pydantic import AfterValidator, model_validator

from rltestbed.core.errors import StudyError
from rltestbed.core.settings import NonNegative, Settings, flag


class Schedule(Settings):
    """A number, or `{start: x, power: p}` for x / n^p."""

    start: NonNegative
    power: NonNegative = 0.0

    @model_validator(mode="wrap")
    @classmethod
    def _from_number(cls, value: Any, validate: Any) -> Any:
        if isinstance(value, dict | Schedule):
            return validate(value)
        try:
            return cls.parse({"start": value})
        except StudyError as error:
            raise StudyError(error.message) from None  # the user wrote no `start`

    @flag
    def decays(self) -> bool:
        return self.power > 0

    @property
    def varies(self) -> bool:
        return self.power > 0

    @property
    def limit(self) -> float:
        return 0.0 if self.decays else self.start

    def at(self, n: float) -> float:
        return self.start / n**self.power if self.decays else self.start

    def __str__(self) -> str:
        return f"{self.start:.10g}" + (f" / n^{self.power:.10g}" if self.decays else "")


def _at_most_one(schedule: Schedule) -> Schedule:
    if schedule.start > 1:
        raise ValueError(f"must be at most 1, not {schedule.start:g}")
    return schedule


def _above_zero(schedule: Schedule) -> Schedule:
    if schedule.start == 0:
        raise ValueError("must be above 0")
    return schedule


ProbabilitySchedule = Annotated[Schedule, AfterValidator(_at_most_one)]
PositiveSchedule = Annotated[Schedule, AfterValidator(_above_zero)]
StepSize = Annotated[PositiveSchedule, AfterValidator(_at_most_one)]
