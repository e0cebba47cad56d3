from rltestbed.agents.rule import Rule
from rltestbed.agents.schedule import ProbabilitySchedule
from rltestbed.agents.state import State
from rltestbed.core.choice import share_among_best
from rltestbed.core.random import Random


class EpsilonGreedy(Rule):
    """With chance ε any action, the greedy one included; otherwise a greedy one."""

    name = "epsilon_greedy"
    vectorises = True
    slow_to_choose = False
    one_fixed_point = True
    epsilon: ProbabilitySchedule

    def choose(self, state: State, rng: Random) -> int:
        u, epsilon = rng.random(), self.epsilon.at(state.t)
        anything = int(min(u * (state.k / epsilon), state.k - 1))  # below ε, u / ε is uniform again
        greedy = state.greedy(rng)  # always, as a branch would cost more
        return anything if u < epsilon else greedy

    def probabilities(self, state: State) -> None:
        epsilon = self.epsilon.at(state.t)
        share_among_best(state.q, 1 - epsilon, state.score)
        for a in range(state.k):
            state.score[a] += epsilon / state.k

    def greedy_in_the_limit(self) -> bool:
        return self.epsilon.start == 0 or self.epsilon.decays

    def optimal_action_ceiling(self, optimal_share: float) -> float | None:
        epsilon = self.epsilon.start
        return None if self.greedy_in_the_limit() else 1 - epsilon + epsilon * optimal_share
