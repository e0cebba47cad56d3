import math
from typing import Any

from rltestbed.agents.algorithm import END, Memory, Problem
from rltestbed.agents.planner import Planner, add_to_model, empty_model, use_model, value_iteration
from rltestbed.core.random import Random
from rltestbed.core.settings import NonNegative


class MbieEb(Planner):
    """Solves its model after every step, with a bonus that fades with each pair's count (Strehl and Littman, 2008)."""

    name = "mbie_eb"
    title = "MBIE-EB"
    optimistic = True
    works_in_bursts = True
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
        use_model(memory, state, action, self.beta * memory.scale / math.sqrt(memory.n[state, action]))
        value_iteration(memory, 1e-3)

    def seconds_per_step(self, problem: Problem) -> float:
        return 1e-8 * problem.states * problem.actions * problem.branching / (1 - problem.discount)
