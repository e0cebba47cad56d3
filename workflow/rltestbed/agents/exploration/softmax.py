import math

from rltestbed.agents.rule import Rule
from rltestbed.agents.schedule import PositiveSchedule
from rltestbed.agents.state import State
from rltestbed.core.choice import sample
from rltestbed.core.random import Random


class Softmax(Rule):
    """Chances in proportion to exp(Q / temperature)."""

    name = "softmax"
    temperature: PositiveSchedule

    def per_action(self) -> dict[str, float]:
        return {"weight": 0.0}  # exp((Q - origin) / temperature)

    def per_state(self) -> dict[str, float]:
        return {"origin": 0.0, "total": 0.0, "peak": math.inf}  # the first choice refreshes

    def choose(self, state: State, rng: Random) -> int:
        self.refresh(state)
        return sample(state.weight, state.total, rng)

    def probabilities(self, state: State) -> None:
        self.refresh(state)
        for a in range(state.k):
            state.score[a] = state.weight[a] / state.total

    def after_update(self, state: State, action: int, reward: float) -> None:
        weight = math.exp(min((state.q[action] - state.origin) / self.temperature.start, 700.0))
        state.total += weight - state.weight[action]
        state.peak = max(state.peak, state.total)
        state.weight[action] = weight

    def refresh(self, state: State) -> None:
        """Recompute every weight if the temperature moves, or the running total nears overflow or roundoff."""
        if self.temperature.power == 0 and state.peak / 1000 < state.total < 1e100:
            return
        temperature = self.temperature.at(state.t)
        state.origin = state.best()
        state.total = 0.0
        for a in range(state.k):
            state.weight[a] = math.exp((state.q[a] - state.origin) / temperature)
            state.total += state.weight[a]
        state.peak = state.total

    def greedy_in_the_limit(self) -> bool:
        return self.temperature.power > 0
