from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from rltestbed.core.limits import check_limit
from rltestbed.core.settings import Whole, canonical
from rltestbed.environments.environment import Mdp
from rltestbed.environments.table import Outcome


class RiverSwim(Mdp):
    """A chain with a small reward downstream, and a large one against the current."""

    name = "river_swim"
    size: Whole = Field(6, ge=3)
    version: Annotated[Literal["strehl", "osband"], BeforeValidator(canonical)] = "strehl"

    def starts(self) -> dict[object, float]:
        check_limit("states", self.size)
        return {1: 0.5, 2: 0.5} if self.version == "strehl" else {0: 1.0}

    def actions(self, state: Any) -> dict[object, list[Outcome]]:
        small, right = (5, self._strehl(state)) if self.version == "strehl" else (0.005, self._osband(state))
        return {"left": [Outcome(state - 1) if state else Outcome(0, reward=small)], "right": right}

    def _strehl(self, state: int) -> list[Outcome]:
        if state == 0:
            return [Outcome(0, 0.7), Outcome(1, 0.3)]
        if state == self.size - 1:
            return [Outcome(state - 1, 0.7), Outcome(state, 0.3, reward=10_000)]
        return [Outcome(state - 1, 0.1), Outcome(state, 0.6), Outcome(state + 1, 0.3)]

    def _osband(self, state: int) -> list[Outcome]:
        if state == 0:
            return [Outcome(0, 0.4), Outcome(1, 0.6)]
        if state == self.size - 1:
            return [Outcome(state - 1, 0.4, reward=1), Outcome(state, 0.6, reward=1)]
        return [Outcome(state - 1, 0.05), Outcome(state, 0.6), Outcome(state + 1, 0.35)]

    def describe(self) -> str:
        return f"{'Strehl and Littman' if self.version == 'strehl' else 'Osband'}'s RiverSwim"
