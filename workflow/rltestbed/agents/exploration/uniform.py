from rltestbed.agents.rule import Rule
from rltestbed.agents.state import State
from rltestbed.core.random import Random


class Uniform(Rule):
    """Every action is equally likely."""

    name = "uniform"
    one_fixed_point = True
    reads_estimates = False

    def choose(self, state: State, rng: Random) -> int:
        return rng.integers(state.k)

    def probabilities(self, state: State) -> None:
        for a in range(state.k):
            state.score[a] = 1 / state.k
