from rltestbed.agents.rule import Rule
from rltestbed.agents.state import State
from rltestbed.core.choice import argmax
from rltestbed.core.random import Random
from rltestbed.core.settings import Positive


class BetaThompson(Rule):
    """The best arm in one draw from each arm's Beta posterior."""

    name = "beta_thompson"
    bandits_only = True
    needs_binary_rewards = True
    takes_estimator = False
    prior_successes: Positive = 1.0
    prior_failures: Positive = 1.0

    def per_action(self) -> dict[str, float]:
        return {"successes": 0.0, "failures": 0.0}

    def choose(self, state: State, rng: Random) -> int:
        for a in range(state.k):
            state.score[a] = rng.beta(
                self.prior_successes + state.successes[a], self.prior_failures + state.failures[a]
            )
        return argmax(state.score, rng)

    def after_update(self, state: State, action: int, reward: float) -> None:
        state.successes[action] += reward
        state.failures[action] += 1 - reward
