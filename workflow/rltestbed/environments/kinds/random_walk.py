from typing import Any

from rltestbed.core.limits import check_limit
from rltestbed.core.settings import Count
from rltestbed.environments.environment import Mdp
from rltestbed.environments.table import Outcome


class RandomWalk(Mdp):
    """Sutton and Barto's examples 6.2 and 7.1. There is one action, so Q* is the value to be predicted."""

    name = "random_walk"
    size: Count = 5
    left_reward: float = 0.0

    def starts(self) -> dict[object, float]:
        check_limit("states", self.size)
        middle = {(self.size + 1) // 2, self.size // 2 + 1}
        return dict.fromkeys(middle, 1 / len(middle))

    def actions(self, state: Any) -> dict[object, list[Outcome]]:
        left = Outcome(state - 1, 0.5) if state > 1 else Outcome(None, 0.5, self.left_reward)
        right = Outcome(state + 1, 0.5) if state < self.size else Outcome(None, 0.5, 1.0)
        return {"walk": [left, right]}

    def describe(self) -> str:
        return f"A random walk whose left exit pays {self.left_reward:g} and whose right exit pays 1"
