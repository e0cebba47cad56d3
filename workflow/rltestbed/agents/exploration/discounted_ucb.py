import math

from pydantic import Field

from rltestbed.agents.rule import IndexRule
from rltestbed.agents.state import State
from rltestbed.core.choice import total
from rltestbed.core.settings import NonNegative


class DiscountedUcb(IndexRule):
    """The largest sum / n + c·√(ln Σn / n), where old pulls count for less (Garivier and Moulines, 2011)."""

    name = "discounted_ucb"
    bandits_only = True
    takes_estimator = False
    tries_every_action_first = True
    discount: float = Field(gt=0, le=1)
    c: NonNegative

    def per_action(self) -> dict[str, float]:
        return {"sum": 0.0, "weight": 0.0}

    def scores(self, state: State) -> None:
        log_total = math.log(max(total(state.weight), 1.0))
        for a in range(state.k):
            n = state.weight[a]
            state.score[a] = state.sum[a] / n + self.c * math.sqrt(log_total / n) if n > 1e-300 else math.inf

    def after_update(self, state: State, action: int, reward: float) -> None:
        for a in range(state.k):
            state.sum[a] = self.discount * state.sum[a] + (a == action) * reward
            state.weight[a] = self.discount * state.weight[a] + (a == action)
