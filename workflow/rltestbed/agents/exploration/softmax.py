import math

from rltestbed.agents.rule import Rule
from rltestbed.agents.schedule import PositiveSchedule
from rltestbed.agents.state import State
from rltestbed.core.choice import normalise, sample, total
from rltestbed.core.exponential import exp
from rltestbed.core.instructions import maximum
from rltestbed.core.random import Random


class Softmax(Rule):
    """Chances in proportion to exp(Q / temperature). The weights are kept, as a step changes only one."""

    name = "softmax"
    temperature: PositiveSchedule

    def per_action(self) -> dict[str, float]:
        return {"weight": 0.0}

    def per_state(self) -> dict[str, float]:
        return {"offset": 0.0, "temperature": math.inf}  # those of the weights. An offset changes no chance

    def weigh(self, state: State, a: int) -> None:
        state.weight[a] = exp(min((state.q[a] - state.offset) / state.temperature, 700.0))

    def choose(self, state: State, rng: Random) -> int:
        return sample(state.weight, self.total_weight(state), rng)

    def probabilities(self, state: State) -> None:
        self.total_weight(state)
        normalise(state.weight, state.score)

    def after_update(self, state: State, action: int, reward: float) -> None:
        self.weigh(state, action)

    def total_weight(self, state: State) -> float:
        """Weighs all actions afresh if the temperature has changed, or if the weights near the limits of a float."""
        temperature, weight = maximum(self.temperature.at(state.t), 1e-100), total(state.weight)
        if temperature == state.temperature and 1e-100 < weight < 1e100:
            return weight
        state.offset, state.temperature = state.best(), temperature
        for a in range(state.k):
            self.weigh(state, a)
        return total(state.weight)

    def greedy_in_the_limit(self) -> bool:
        return self.temperature.decays
