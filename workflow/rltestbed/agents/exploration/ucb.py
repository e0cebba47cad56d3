import math

import numpy as np

from rltestbed.agents.rule import IndexRule
from rltestbed.agents.state import State
from rltestbed.core.settings import NonNegative


def root_log(t: int) -> float:
    return math.sqrt(math.log(max(t, 2)))  # at t = 1 all actions are untried, and 0 × inf is undefined


EARLY = 2**13
EARLY_GROWTH = np.array([root_log(t) for t in range(EARLY)])


class UpperConfidenceBound(IndexRule):
    """The largest Q + c·sqrt(ln t / n), untried actions first (Sutton and Barto, equation 2.10)."""

    name = "ucb"
    vectorises = True
    tries_every_action_first = True
    c: NonNegative

    def per_action(self) -> dict[str, float]:
        return {"width": math.inf}  # c / sqrt(n)

    def per_state(self) -> dict[str, float]:
        return {"growth": root_log(1)}

    def after_choice(self, state: State, action: int) -> None:
        state.width[action] = self.c / math.sqrt(state.n[action])
        state.growth = EARLY_GROWTH[state.t & EARLY - 1]  # always read, so that one read can serve many runs
        if state.t >= EARLY:
            state.growth = root_log(state.t)

    def scores(self, state: State) -> None:
        growth = state.growth
        for a in range(state.k):
            state.score[a] = state.q[a] + growth * state.width[a]
