"""A new rule: the best estimate plus a bonus that fades with the action's count."""

import math

from pydantic import Field

from rltestbed import IndexRule, State


class CountBonus(IndexRule):
    name = "count_bonus"
    beta: float = Field(gt=0)  # a setting: validated, and swept by a list

    def scores(self, state: State) -> None:
        for a in range(state.k):
            state.score[a] = state.q[a] + self.beta / math.sqrt(state.n[a] + 1)
