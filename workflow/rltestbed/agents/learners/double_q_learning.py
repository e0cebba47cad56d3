from rltestbed.agents.estimator import Estimator
from rltestbed.agents.learner import Learner, Step
from rltestbed.agents.rule import Rule
from rltestbed.core.choice import argmax
from rltestbed.core.random import Random


class DoubleQLearning(Learner):
    """One table picks the next action and the other values it (Sutton and Barto, equation 6.10).

    The agent acts on, and reports, the mean of the two. Each table counts its own updates.
    """

    name = "double_q_learning"
    title = "Double Q-learning"

    def per_action(self, initial_value: float) -> dict[str, float]:
        return {"q1": initial_value, "q2": initial_value, "n1": 0.0, "n2": 0.0, "tally2": 0.0}

    def update(self, step: Step, rule: Rule, estimator: Estimator, rng: Random) -> None:
        here, there, a = step.state, step.next_state, step.action
        if rng.random() < 0.5:
            q, n, tally, picks, values = here.q1, here.n1, here.tally, there.q1, there.q2
        else:
            q, n, tally, picks, values = here.q2, here.n2, here.tally2, there.q2, there.q1
        target = step.reward
        if not step.ended:
            target += step.discount * values[argmax(picks, rng)]
        n[a] += 1
        estimator.update(q, n, tally, a, target)
        here.q[a] = (here.q1[a] + here.q2[a]) / 2
