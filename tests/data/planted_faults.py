"""One learner with a numbered fault, so that all of them share one compilation. Fault 0 is correct."""

from rltestbed import Learner

CORRECT, EXPECTED, SLOW, AVERAGED = 0, -1, -2, -3
(
    NO_BOOTSTRAP,
    OTHER_LIMIT,
    OLD_STATE,
    OLD_ACTION,
    ARGMAX,
    WEIGHTS,
    PAST_END,
    NO_DISCOUNT,
    DISCOUNT_TWICE,
    CLIPPED_REWARD,
    NEVER_NEGATIVE,
    INTEGER_TABLE,
    PLAIN_MEAN,
    NO_UPDATE,
    ONLY_IMPROVES,
    FIXED_DISCOUNT,
    DIVERGES,
    SLIGHTLY_OFF,
) = range(1, 19)


class PlantedSarsa(Learner):
    name = "planted_sarsa"
    on_policy = True
    draws_next_action = True
    needs_probabilities = True
    fault: int = CORRECT
    greedy: float = 0.0  # 1 makes it Q-learning

    def bootstrap(self, step, rule, rng):
        there, fault = step.next_state, self.fault
        if fault == NO_BOOTSTRAP:
            return 0.0
        if fault == OLD_STATE:
            return there.q[rule.choose(step.state, rng)]
        if fault == OLD_ACTION:
            return there.q[step.action]
        if fault == ARGMAX:
            return float(there.greedy(rng))
        if fault in (EXPECTED, WEIGHTS, PLAIN_MEAN):
            rule.probabilities(there)
            total = 0.0
            for a in range(there.k):
                total += there.q[a] * (1 / there.k if fault == PLAIN_MEAN else there.score[a])
            return total + (0.1 * there.best() if fault == WEIGHTS else 0.0)
        value = there.best() if (self.greedy == 1) != (fault == OTHER_LIMIT) else there.q[step.next_action]
        return max(value, 0.0) if fault == NEVER_NEGATIVE else value

    def update(self, step, rule, estimator, rng):
        here, a, fault, discount = step.state, step.action, self.fault, step.discount
        if fault == NO_DISCOUNT:
            discount = 1.0
        elif fault == DISCOUNT_TWICE:
            discount = discount * discount
        elif fault == FIXED_DISCOUNT:
            discount = 0.8
        elif fault == DIVERGES:
            discount = 1000.0
        elif fault == SLIGHTLY_OFF:
            discount = 0.95 * discount
        target = min(max(step.reward, -1.0), 1.0) if fault == CLIPPED_REWARD else step.reward
        if not step.ended:
            target += discount * self.bootstrap(step, rule, rng)
        elif fault == PAST_END:
            target += discount * here.best()
        if fault == ONLY_IMPROVES and here.n[a] > 1:
            target = max(target, here.q[a])
        if fault == SLOW:
            here.q[a] += 1e-7 * (target - here.q[a])
        elif fault == AVERAGED:
            here.q[a] += (target - here.q[a]) / here.n[a]
        elif fault != NO_UPDATE:
            estimator.update(here.q, here.n, here.tally, a, target)
        if fault == INTEGER_TABLE:
            here.q[a] = int(here.q[a])


class PlantedQ(PlantedSarsa):
    name = "planted_q"
    on_policy = False
    greedy: float = 1.0
