from typing import Any

from rltestbed.agents.algorithm import END, Memory, Problem
from rltestbed.agents.planner import Planner, add_to_model, empty_model, use_model, value_iteration
from rltestbed.core.random import Random
from rltestbed.core.settings import Count


class RMax(Planner):
    """A pair is taken to pay the most for ever, until it has been tried enough (Brafman and Tennenholtz, 2002)."""

    name = "r_max"
    title = "R-max"
    optimistic = True
    works_in_bursts = True
    known_after: Count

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
        if memory.n[state, action] < self.known_after:
            add_to_model(memory, state, action, reward, END if ended else next_state)
            if memory.n[state, action] == self.known_after:
                use_model(memory, state, action, 0.0)
                value_iteration(memory, 1e-9)
