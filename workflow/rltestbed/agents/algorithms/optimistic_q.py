import math
from typing import Any

import numpy as np

from rltestbed.agents.algorithm import Memory, Problem
from rltestbed.agents.planner import Planner, row
from rltestbed.core.choice import largest
from rltestbed.core.random import Random
from rltestbed.core.settings import NonNegative


class OptimisticQ(Planner):
    """Q-learning with a bonus, and a table and counts for each stage (Jin et al., 2018)."""

    name = "optimistic_q"
    title = "Optimistic Q-learning"
    optimistic = True
    c: NonNegative = 1.0

    def memory(self, problem: Problem) -> dict[str, Any]:
        return self.staged_tables(problem) | {"n": np.zeros((problem.states, problem.actions))}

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
        memory.n[state, action] += 1
        n, horizon = memory.n[state, action], memory.problem.horizon
        most = (horizon - state // memory.problem.states_per_stage) * memory.scale
        target = reward + self.c * memory.scale / math.sqrt(n) + most / n
        if not ended:
            target += memory.problem.discount * min(most - memory.scale, largest(row(memory, next_state)))
        memory.q[state, action] += (horizon + 1) / (horizon + n) * (target - memory.q[state, action])
