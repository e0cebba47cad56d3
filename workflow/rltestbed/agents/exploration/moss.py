import math
from typing import Any

from rltestbed.agents.algorithm import Problem
from rltestbed.agents.rule import IndexRule
from rltestbed.agents.state import State
from rltestbed.core.settings import NonNegative


class Moss(IndexRule):
    """The largest mean + c·√(max(0, ln(T / (k·n))) / n), in a run of T steps (Audibert and Bubeck, 2009)."""

    name = "moss"
    bandits_only = True
    takes_estimator = False
    tries_every_action_first = True
    c: NonNegative = 1.0

    def per_action(self) -> dict[str, float]:
        return {"bonus": math.inf}

    def memory(self, problem: Problem) -> dict[str, Any]:
        return {"steps": problem.length}

    def after_choice(self, state: State, action: int) -> None:
        n = state.n[action]
        state.bonus[action] = self.c * math.sqrt(max(0.0, math.log(state.steps / (state.k * n))) / n)

    def scores(self, state: State) -> None:
        for a in range(state.k):
            state.score[a] = state.q[a] + state.bonus[a]
