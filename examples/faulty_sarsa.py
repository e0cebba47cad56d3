"""A new learner with a deliberate fault, for the report to catch."""

from rltestbed import Learner, Random, Rule, Step


class FaultySarsa(Learner):
    name = "faulty_sarsa"
    on_policy = True  # it claims to learn its own rule's values, and is held to that

    def bootstrap(self, step: Step, rule: Rule, rng: Random) -> float:
        next_action = rule.choose(step.state, rng)  # the fault: this should be step.next_state
        return step.next_state.q[next_action]
