import math
from typing import Any

from pydantic import Field

from rltestbed.agents.algorithm import Problem
from rltestbed.agents.rule import Rule
from rltestbed.agents.state import State
from rltestbed.core.choice import largest, total


class Exp3(Rule):
    """Exponential weights on rewards that are divided by their chance (Auer et al., 2002)."""

    name = "exp3"
    bandits_only = True
    takes_estimator = False
    gamma: float = Field(gt=0, le=1)

    def per_action(self) -> dict[str, float]:
        return {"log_weight": 0.0, "weight": 1.0}  # the logarithm remembers what a weight would lose to underflow

    def memory(self, problem: Problem) -> dict[str, Any]:
        if problem.lowest_reward < 0 or problem.highest_reward > 1:
            raise ValueError("exp3 needs rewards from 0 to 1, which this bandit does not promise")
        return {}

    def chance(self, state: State, a: int, total_weight: float) -> float:
        return (1 - self.gamma) * state.weight[a] / total_weight + self.gamma / state.k

    def probabilities(self, state: State) -> None:
        total_weight = total(state.weight)
        for a in range(state.k):
            state.score[a] = self.chance(state, a, total_weight)

    def after_update(self, state: State, action: int, reward: float) -> None:
        state.log_weight[action] += self.gamma * reward / (state.k * self.chance(state, action, total(state.weight)))
        state.weight[action] = math.exp(state.log_weight[action])
        if state.log_weight[action] > 200:  # a common factor changes no chance
            top = largest(state.log_weight)
            for a in range(state.k):
                state.log_weight[a] -= top
                state.weight[a] = math.exp(state.log_weight[a])

    def optimal_action_ceiling(self, optimal_share: float) -> float | None:
        return 1 - self.gamma + self.gamma * optimal_share
