from typing import Any, ClassVar

import numpy as np

from rltestbed.agents.algorithm import Memory, Problem
from rltestbed.agents.learner import Learner, Transition
from rltestbed.core.random import Random
from rltestbed.core.settings import Count


class DelayedUpdates(Learner):
    """Keeps an episode's latest steps in a ring, until their returns are known (Sutton and Barto, section 7.2)."""

    on_policy: ClassVar[bool | None] = True
    draws_next_action = True
    one_step = False

    def longest_wait(self, problem: Problem) -> int:
        raise NotImplementedError

    def per_action(self, initial_value: float) -> dict[str, float]:
        return {"updates": 0.0}

    def memory(self, problem: Problem) -> dict[str, Any]:
        size = self.longest_wait(problem)
        ring = {"past_states": np.zeros(size, np.int64), "past_actions": np.zeros(size, np.int64)}
        return ring | {"past_rewards": np.zeros(size), "returns": np.zeros(size), "oldest": 0, "waiting": 0}

    def learn(self, agent: Any, memory: Memory, last: Transition, rng: Random) -> None:
        i = slot(memory, memory.waiting)
        memory.past_states[i], memory.past_actions[i], memory.past_rewards[i] = last.state, last.action, last.reward
        memory.waiting += 1
        if last.ended or last.cut_off:
            self.settle(agent, memory, last, memory.waiting)
            self.end_episode(memory)
        elif memory.waiting == len(memory.returns):
            self.settle(agent, memory, last, 1)

    def settle(self, agent: Any, memory: Memory, last: Transition, count: int) -> None:
        """Update the oldest pairs, each towards its rewards so far and the latest pair's value (equation 7.4)."""
        discount, rewards = memory.problem.discount, 0.0
        for age in range(memory.waiting - 1, -1, -1):
            rewards = memory.past_rewards[slot(memory, age)] + discount * rewards
            memory.returns[age] = rewards
        for age in range(count):
            i, target = slot(memory, age), memory.returns[age]
            if not last.ended:
                target += power(discount, memory.waiting - age) * memory.states[last.next_state].q[last.next_action]
            if self.counts(memory, memory.past_states[i], memory.past_actions[i]):
                agent.update(memory, memory.past_states[i], memory.past_actions[i], target, memory.past_rewards[i])
        memory.oldest, memory.waiting = slot(memory, count), memory.waiting - count

    def counts(self, memory: Memory, state: int, action: int) -> bool:
        return True

    def end_episode(self, memory: Memory) -> None: ...


def slot(memory: Memory, age: int) -> int:
    """Where the step is kept that came so many after the oldest."""
    i = memory.oldest + age
    return i if i < len(memory.returns) else i - len(memory.returns)


def power(discount: float, steps: int) -> float:
    return discount ** (1.0 * steps) if discount < 1 else 1.0


class NStepSarsa(DelayedUpdates):
    """Bootstraps after n rewards. With n = 1 it is SARSA."""

    name = "n_step_sarsa"
    title = "n-step SARSA"
    n: Count

    def longest_wait(self, problem: Problem) -> int:
        return min(self.n, problem.longest_episode + 1)

    def updates_per_step(self, problem: Problem) -> float:
        return 1 + self.longest_wait(problem) / 20
