import hashlib
from typing import Any

from rltestbed.core.limits import check_limit
from rltestbed.core.settings import Count
from rltestbed.environments.environment import Mdp
from rltestbed.environments.table import Outcome


class DeepSea(Mdp):
    """Osband et al.'s dive: only moving right at every step, each at a small cost, finds the treasure."""

    name = "deep_sea"
    size: Count = 10

    def starts(self) -> dict[object, float]:
        check_limit("states", self.size * (self.size + 1) // 2)
        return {"0,0": 1.0}

    def actions(self, state: Any) -> dict[object, list[Outcome]]:
        row, column = map(int, state.split(","))
        treasure = 1.0 if column == self.size - 1 else 0.0
        right = hashlib.sha256(state.encode()).digest()[0] % 2  # shuffled by cell, the same in every run
        return {
            right: [Outcome(self._below(row, column + 1), reward=treasure - 0.01 / self.size)],
            1 - right: [Outcome(self._below(row, max(column - 1, 0)))],
        }

    def _below(self, row: int, column: int) -> str | None:
        return f"{row + 1},{column}" if row + 1 < self.size else None

    def describe(self) -> str:
        return f"DeepSea, {self.size} × {self.size}"
