"""The numbers in the learner's variables and code. They are hints: the updates decide."""

import re
from dataclasses import dataclass

DISCOUNT = r"(.*[._])?(gamma|discount|γ)(_?factor|_?rate)?(_.)?"
STEP_SIZE = r"(.*[._])?(alpha|lr|learning_?rate|step_?size|α)(_.)?"


@dataclass
class Settings:
    named: dict[str, float]
    constants: set[float]

    def all_called(self, pattern: str) -> list[tuple[str, float]]:
        return [(name, value) for name, value in self.named.items() if re.fullmatch(pattern, name, re.I)]

    def called(self, pattern: str) -> tuple[str, float] | None:
        return next(iter(self.all_called(pattern)), None)

    @property
    def fractions(self) -> list[float]:
        return sorted({value for value in (*self.named.values(), *self.constants, 1.0) if 0 < value <= 1})

    def holds(self, value: float) -> bool:
        return any(abs(value - each) < 1e-4 for each in self.fractions)
