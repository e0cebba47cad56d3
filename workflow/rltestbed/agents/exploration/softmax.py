import math

import numpy as np

from rltestbed.agents.rule import Rule
from rltestbed.agents.schedule import PositiveSchedule
from rltestbed.agents.state import State
from rltestbed.core.choice import normalise, sample, total
from rltestbed.core.exponential import exp
from rltestbed.core.random import Random


class Softmax(Rule):
    """Chances in proportion to exp(Q / temperature)."""

    name = "softmax"
    vectorises = True
    temperature: PositiveSchedule

    def per_action(self) -> dict[str, float]:
        return {"weight": 0.0}  # exp(Q / temperature - origin)

    def per_state(self) -> dict[str, float]:
        return {"origin": math.inf}

    def choose(self, state: State, rng: Random) -> int:
        self.refresh(state)
        return sample(state.weight, total(state.weight), rng)

    def probabilities(self, state: State) -> None:
        self.refresh(state)
        normalise(state.weight, state.score)

    def after_update(self, state: State, action: int, reward: float) -> None:
        if self.keeps_weights(state):
            exponent = state.q[action] * self.coldness(state) - state.origin
            state.weight[action] = exp(min(exponent, 700.0))  # beyond that, the origin is about to move

    def refresh(self, state: State) -> None:
        """The origin stays near the largest exponent, so that nothing overflows, and yet seldom moves."""
        coldness = self.coldness(state)
        origin = 256 * np.rint(state.best() * coldness / 256)
        if origin != state.origin or not self.keeps_weights(state):
            state.origin = origin
            for a in range(state.k):
                state.weight[a] = exp(state.q[a] * coldness - origin)

    def coldness(self, state: State) -> float:
        return min(1 / self.temperature.at(state.t), 1e100)

    def keeps_weights(self, state: State) -> bool:
        """Only one weight changes in a step. But where runs are vectorised, it is quicker to recompute them all."""
        return state.ranked and not self.temperature.decays

    def greedy_in_the_limit(self) -> bool:
        return self.temperature.decays
