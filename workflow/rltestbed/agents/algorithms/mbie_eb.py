import math
from typing import Any

from rltestbed.agents.algorithm import END, Memory, Problem
from rltestbed.agents.planner import Planner, add_to_model, empty_model, total_next_value, value_iteration
from rltestbed.core.random import Random
from rltestbed.core.settings import NonNegative


class MbieEb(Planner):
    """Solves its model after every step, with a bonus that fades with each pair's count (Strehl and Littman, 2008)."""

    name = "mbie_eb"
    title = "MBIE-EB"
    optimistic = True
    beta: NonNegative

    def memory(self, problem: Problem) -> dict[str, Any]:
        return self.discounted_tables(problem) | empty_model(problem.states, problem)

    def observe(
        self,
        memory: Memory,
        state: int,
        action: int,
        reward: float,
        next_state: int,
        ended: bool,
        cut_off: bool,
        rng: Random,
    ) -> None:
        add_to_model(memory, state, action, reward, END if ended else next_state)
        value_iteration(self, memory, 1e-3)

    def backup(self, memory: Memory, s: int, a: int) -> float:
        n, discount = memory.n[s, a], memory.problem.discount
        if n == 0:
            return memory.scale / (1 - discount)
        bonus = self.beta * memory.scale / math.sqrt(n)
        return bonus + (memory.total_reward[s, a] + discount * total_next_value(memory, s, a, 0)) / n

    def seconds_per_step(self, problem: Problem) -> float:
        return 1e-8 * problem.states * problem.actions * problem.branching / (1 - problem.discount)
