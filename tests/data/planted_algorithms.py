"""Q-learning as a whole algorithm, with a numbered fault. Fault 0 is correct."""

import numpy as np

from rltestbed import Algorithm, argmax, largest

NO_BOOTSTRAP, CUT_OFF_AS_END, NO_DISCOUNT = 1, 2, 3


class Hidden(Algorithm):
    name = "hidden"
    converges_to = "optimal"
    fault: int = 0
    epsilon: float = 0.1
    alpha: float = 0.5

    def memory(self, problem):
        return {"q": np.zeros((problem.states, problem.actions))}

    def act(self, memory, state, rng):
        return rng.integers(memory.problem.actions) if rng.random() < self.epsilon else argmax(memory.q[state], rng)

    def observe(self, memory, state, action, reward, next_state, ended, cut_off, rng):
        target = reward
        if not (ended or self.fault == NO_BOOTSTRAP or (cut_off and self.fault == CUT_OFF_AS_END)):
            following = largest(memory.q[next_state])
            target += following if self.fault == NO_DISCOUNT else memory.problem.discount * following
        memory.q[state, action] += self.alpha * (target - memory.q[state, action])


class Shown(Hidden):
    name = "shown"

    def values(self, memory, out):
        for s in range(memory.problem.states):
            for a in range(memory.problem.actions):
                out[s, a] = memory.q[s, a]
