import math

from rltestbed.agents.rule import Rule
from rltestbed.agents.schedule import PositiveSchedule
from rltestbed.agents.state import FEW, State
from rltestbed.core.choice import largest, sample, total
from rltestbed.core.exponential import exp
from rltestbed.core.random import Random


class Softmax(Rule):
    """Chances in proportion to exp(Q / temperature)."""

    name = "softmax"
    vectorises = True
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

    def coldness(self, state: State) -> float:
        return min(1 / self.temperature.at(state.t), 1e300)

    def keeps_weights(self, state: State) -> bool:
        """Only one weight changes in a step. But a few are quicker to recompute, as that vectorises."""
        return state.k > FEW and not self.temperature.decays

    def after_update(self, state: State, action: int, reward: float) -> None:
        if self.keeps_weights(state):
            weight = exp(min((state.q[action] - state.origin) * self.coldness(state), 700.0))
            state.total += weight - state.weight[action]
            state.peak = max(state.peak, state.total)
            state.weight[action] = weight

    def refresh(self, state: State) -> None:
        """Recompute every weight, unless they are kept and their running total is safe from overflow and roundoff."""
        if self.keeps_weights(state) and 0.001 * state.peak < state.total < 1e100:
            return
        origin, coldness = largest(state.q), self.coldness(state)
        for a in range(state.k):
            state.weight[a] = exp((state.q[a] - origin) * coldness)
        state.origin = origin
        state.total = state.peak = total(state.weight)

    def greedy_in_the_limit(self) -> bool:
        return self.temperature.decays
