import math
from typing import Any

import numpy as np

from rltestbed.agents.algorithm import Problem
from rltestbed.agents.rule import IndexRule
from rltestbed.agents.state import State
from rltestbed.core.settings import Count, NonNegative


class SlidingWindowUcb(IndexRule):
    """The largest mean + c·√(ln min(t, window) / n), over the last `window` steps (Garivier and Moulines, 2011)."""

    name = "sliding_window_ucb"
    bandits_only = True
    takes_estimator = False
    tries_every_action_first = True
    window: Count
    c: NonNegative

    def per_action(self) -> dict[str, float]:
        return {"sum": 0.0, "pulls": 0.0}

    def memory(self, problem: Problem) -> dict[str, Any]:
        size = min(self.window, problem.length)
        return {"past_arms": np.zeros(size, np.int64), "past_rewards": np.zeros(size)}

    def scores(self, state: State) -> None:
        log_t = math.log(min(state.t, self.window))
        for a in range(state.k):
            n = state.pulls[a]
            state.score[a] = state.sum[a] / n + self.c * math.sqrt(log_t / n) if n else math.inf

    def after_update(self, state: State, action: int, reward: float) -> None:
        earlier_steps = state.t - 2
        slot = earlier_steps % self.window
        if earlier_steps >= self.window:  # the pull in this slot leaves the window
            arm = state.past_arms[slot]
            state.pulls[arm] -= 1
            state.sum[arm] = state.sum[arm] - state.past_rewards[slot] if state.pulls[arm] else 0.0
        state.past_arms[slot], state.past_rewards[slot] = action, reward
        state.pulls[action] += 1
        state.sum[action] += reward
