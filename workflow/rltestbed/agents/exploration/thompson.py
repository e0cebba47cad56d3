import math

from rltestbed.agents.rule import Rule
from rltestbed.agents.state import State
from rltestbed.core.choice import argmax
from rltestbed.core.random import Random
from rltestbed.core.settings import Positive


class Thompson(Rule):
    """The best arm in one draw from each arm's Gaussian posterior."""

    name = "thompson"
    bandits_only = True
    takes_estimator = False
    prior_mean: float = 0.0
    prior_spread: Positive = 1.0
    assumed_noise: Positive = 1.0

    def per_action(self) -> dict[str, float]:
        return {"mean": self.prior_mean, "spread": self.prior_spread}

    def after_update(self, state: State, action: int, reward: float) -> None:
        prior_precision = 1 / self.prior_spread**2
        data_precision = state.n[action] / self.assumed_noise**2
        variance = 1 / (prior_precision + data_precision)
        state.mean[action] = variance * (prior_precision * self.prior_mean + data_precision * state.q[action])
        state.spread[action] = math.sqrt(variance)

    def choose(self, state: State, rng: Random) -> int:
        for a in range(state.k):
            state.score[a] = state.mean[a] + state.spread[a] * rng.normal()
        return argmax(state.score, rng)
