"""A statement about an experiment's results, as data."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from rltestbed.core.settings import Count, Name, NonNegative, Positive, Settings, canonical


class Claim(Settings):
    """A subject (an agent's metric, or an exact reference) and one test of it."""

    text: Name | None = None
    agent: Name | None = None
    metric: Annotated[Name, AfterValidator(canonical)] | None = None
    at: Count | None = None
    reference: Name | None = None
    where: dict[Name, Any] = Field({})
    beats: Name | None = None
    by: NonNegative = 0.0
    near: float | None = None
    within: Positive | None = None
    above: float | None = None
    below: float | None = None

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if sum(test is not None for test in (self.beats, self.near, self.above, self.below)) != 1:
            raise ValueError("a claim needs exactly one of beats, near, above and below")
        if (self.agent is None) == (self.reference is None):
            raise ValueError("a claim is about either an agent or a reference")
        if self.reference and (self.beats or self.metric or self.at):
            raise ValueError("beats, metric and at do not apply to a reference")
        if (self.near is None) != (self.within is None):
            raise ValueError("near and within go together")
        if self.by and not self.beats:
            raise ValueError("by applies only with beats")
        if self.beats and self.beats == self.agent:
            raise ValueError("an agent cannot beat itself")
        return self
