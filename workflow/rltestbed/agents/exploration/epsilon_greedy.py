from rltestbed.agents.rule import Rule
from rltestbed.agents.schedule import ProbabilitySchedule
from rltestbed.agents.state import State
from rltestbed.core.choice import share_among_best
from rltestbed.core.random import Random


class EpsilonGreedy(Rule):
    """With chance ε any action, the greedy one included; otherwise a greedy one."""

    name = "epsilon_greedy"
    one_fixed_point = True
    epsilon: ProbabilitySchedule

    def choose(self, state: State, rng: Random) -> int:
        epsilon, u = min(self.epsilon.at(state.t), 1.0), rng.random()
        if u < epsilon:  # and then u / ε is uniform too
            return int(min(u * (state.k / epsilon), state.k - 1))
        return state.greedy(rng)

    def probabilities(self, state: State) -> None:
        epsilon = min(self.epsilon.at(state.t), 1.0)
        share_among_best(state.q, 1 - epsilon, state.score)
        for a in range(state.k):
            state.score[a] += epsilon / state.k

    def greedy_in_the_limit(self) -> bool:
        return self.epsilon.limit == 0

    def optimal_action_ceiling(self, optimal_share: float) -> float | None:
        epsilon = min(self.epsilon.start, self.epsilon.limit)
        return 1 - epsilon + epsilon * optimal_share if epsilon else None
