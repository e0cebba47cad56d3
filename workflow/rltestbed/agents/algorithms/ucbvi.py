import math
from typing import Any

from rltestbed.agents.algorithm import Memory, Problem
from rltestbed.agents.planner import Planner, add_to_model, empty_model, row, total_next_value, within_stage
from rltestbed.core.choice import largest
from rltestbed.core.random import Random
from rltestbed.core.settings import NonNegative


class Ucbvi(Planner):
    """Plans each episode on its model, with a bonus (Azar, Osband and Munos, 2017). Stages share their counts."""

    name = "ucbvi"
    title = "UCBVI"
    optimistic = True
    c: NonNegative = 1.0

    def memory(self, problem: Problem) -> dict[str, Any]:
        return self.staged_tables(problem) | empty_model(problem.states_per_stage, problem)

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
        add_to_model(memory, within_stage(memory, state), action, reward, within_stage(memory, next_state))
        if ended:
            self.plan(memory)

    def plan(self, memory: Memory) -> None:
        horizon, states = memory.problem.horizon, memory.problem.states_per_stage
        for stage in range(horizon - 1, -1, -1):
            most, first = (horizon - stage) * memory.scale, stage * states
            for s in range(states):
                for a in range(memory.problem.actions_in(s)):
                    n = memory.n[s, a]
                    if n:
                        later = total_next_value(memory, s, a, first + states) if stage < horizon - 1 else 0.0
                        mean = (memory.total_reward[s, a] + memory.problem.discount * later) / n
                        memory.q[first + s, a] = min(most, mean + self.c * memory.scale / math.sqrt(n) + most / n)
                memory.v[first + s] = largest(row(memory, first + s))
