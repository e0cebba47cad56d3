from pydantic import Field

from rltestbed.agents.exploration.beta_thompson import BetaThompson
from rltestbed.agents.state import State


class DiscountedThompson(BetaThompson):
    """Beta Thompson sampling whose evidence fades, while its prior stays (Raj and Kalyani, 2017)."""

    name = "discounted_thompson"
    discount: float = Field(gt=0, le=1)

    def after_update(self, state: State, action: int, reward: float) -> None:
        for a in range(state.k):
            state.successes[a] = self.discount * state.successes[a] + (a == action) * reward
            state.failures[a] = self.discount * state.failures[a] + (a == action) * (1 - reward)
