"""A whole algorithm: prioritised sweeping, for deterministic problems (Sutton and Barto, section 8.4)."""

import numpy as np

from rltestbed import Algorithm, argmax, largest

ENDED, UNTRIED = -1, -2


class PrioritisedSweeping(Algorithm):
    name = "prioritised_sweeping"
    converges_to = "optimal"
    epsilon: float = 0.1
    step_size: float = 0.5
    planning_steps: int = 5
    threshold: float = 1e-4

    def memory(self, problem):
        pairs = problem.states, problem.actions
        zeros = {name: np.zeros(pairs) for name in ("q", "reward", "priority")}
        return zeros | {"successor": np.full(pairs, UNTRIED)}

    def act(self, memory, state, rng):
        count = memory.problem.action_counts[state]
        return rng.integers(count) if rng.random() < self.epsilon else argmax(memory.q[state, :count], rng)

    def observe(self, memory, state, action, reward, next_state, ended, cut_off, rng):
        memory.reward[state, action], memory.successor[state, action] = reward, ENDED if ended else next_state
        memory.priority[state, action] = abs(error(memory, state, action))
        for _ in range(self.planning_steps):
            s, a = divmod(argmax(memory.priority.ravel(), rng), memory.problem.actions)
            if memory.priority[s, a] <= self.threshold:
                break
            memory.q[s, a] += self.step_size * error(memory, s, a)
            memory.priority[s, a] = 0
            for before in range(memory.problem.states):  # the pairs that lead here may now be out of date
                for move in range(memory.problem.actions):
                    if memory.successor[before, move] == s:
                        memory.priority[before, move] = abs(error(memory, before, move))

    def values(self, memory, out):
        out[:] = memory.q


def error(memory, state, action):
    then = memory.successor[state, action]
    later = 0.0 if then == ENDED else largest(memory.q[then, : memory.problem.action_counts[then]])
    return memory.reward[state, action] + memory.problem.discount * later - memory.q[state, action]
