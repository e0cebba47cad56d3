from rltestbed.agents.learner import Learner, Step
from rltestbed.agents.rule import Rule
from rltestbed.core.choice import check_weights
from rltestbed.core.random import Random


class ExpectedSarsa(Learner):
    """Bootstraps from the next action's mean value under its own rule (Sutton and Barto, equation 6.9)."""

    name = "expected_sarsa"
    title = "Expected SARSA"
    on_policy = True
    needs_probabilities = True

    def bootstrap(self, step: Step, rule: Rule, rng: Random) -> float:
        state = step.next_state
        rule.probabilities(state)
        check_weights(state.score, 1.0)
        expectation = 0.0
        for a in range(state.k):
            expectation += state.score[a] * state.q[a]
        return expectation
