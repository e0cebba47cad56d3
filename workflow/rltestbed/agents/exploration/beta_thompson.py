from rltestbed.agents.rule import Rule
from rltestbed.agents.state import State
from rltestbed.core.choice import argmax
from rltestbed.core.random import Random


class BetaThompson(Rule):
    """The best arm in one draw from each arm's Beta posterior, under a uniform prior."""

    name = "beta_thompson"
    bandits_only = True
    needs_binary_rewards = True
    takes_estimator = False

    def choose(self, state: State, rng: Random) -> int:
        for a in range(state.k):
            successes = state.n[a] * state.q[a]
            state.score[a] = rng.beta(1 + successes, 1 + state.n[a] - successes)
        return argmax(state.score, rng)
