from rltestbed.agents.learner import Learner, Step
from rltestbed.agents.rule import Rule
from rltestbed.core.random import Random


class QLearning(Learner):
    """Bootstraps from the best next action (Sutton and Barto, equation 6.8)."""

    name = "q_learning"
    title = "Q-learning"

    def bootstrap(self, step: Step, rule: Rule, rng: Random) -> float:
        return step.next_state.best()
