import math

from rltestbed.agents.rule import IndexRule
from rltestbed.agents.state import State
from rltestbed.core.exponential import root_log
from rltestbed.core.settings import NonNegative


class UpperConfidenceBound(IndexRule):
    """The largest Q + c·√(ln t / n), untried actions first (Sutton and Barto, equation 2.10)."""

    name = "ucb"
    tries_every_action_first = True
    c: NonNegative

    def per_action(self) -> dict[str, float]:
        return {"width": math.inf}  # c / √n, which changes only when the action is taken

    def after_choice(self, state: State, action: int) -> None:
        state.width[action] = self.c / math.sqrt(state.n[action])

    def scores(self, state: State) -> None:
        root_log_t = root_log(max(state.t, 2))  # at first, 0 × ∞ would be undefined
        for a in range(state.k):
            state.score[a] = state.q[a] + state.width[a] * root_log_t
