from typing import Any

from pydantic import Field

from rltestbed.core.limits import check_limit
from rltestbed.core.settings import Whole
from rltestbed.environments.environment import Mdp
from rltestbed.environments.table import Outcome


class RiverSwim(Mdp):
    """Strehl and Littman's chain: a small reward downstream, and a large one against the current."""

    name = "river_swim"
    size: Whole = Field(6, ge=3)

    def starts(self) -> dict[object, float]:
        check_limit("states", self.size)
        return {1: 0.5, 2: 0.5}

    def actions(self, state: Any) -> dict[object, list[Outcome]]:
        if state == 0:
            return {"left": [Outcome(0, reward=5)], "right": [Outcome(1, 0.3), Outcome(0, 0.7)]}
        if state == self.size - 1:
            right = [Outcome(state, 0.3, reward=10_000), Outcome(state - 1, 0.7)]
        else:
            right = [Outcome(state + 1, 0.3), Outcome(state, 0.6), Outcome(state - 1, 0.1)]
        return {"left": [Outcome(state - 1)], "right": right}

    def describe(self) -> str:
        return "RiverSwim"
