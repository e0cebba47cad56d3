from rltestbed.agents.learner import Learner, Step
from rltestbed.agents.rule import Rule
from rltestbed.core.random import Random


class Sarsa(Learner):
    """Bootstraps from the action that it takes next (Sutton and Barto, equation 6.7)."""

    name = "sarsa"
    title = "SARSA"
    on_policy = True
    draws_next_action = True

    def bootstrap(self, step: Step, rule: Rule, rng: Random) -> float:
        return step.next_state.q[step.next_action]
