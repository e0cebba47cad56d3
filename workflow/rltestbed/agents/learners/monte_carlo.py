from typing import Any

import numpy as np

from rltestbed.agents.algorithm import Memory, Problem
from rltestbed.agents.learners.n_step_sarsa import DelayedUpdates


class MonteCarlo(DelayedUpdates):
    """Waits for the end of the episode (Sutton and Barto, chapter 5). Only a cut-off bootstraps."""

    name = "monte_carlo"
    title = "Monte Carlo"
    first_visit: bool = True

    def longest_wait(self, problem: Problem) -> int:
        return problem.longest_episode + 1

    def memory(self, problem: Problem) -> dict[str, Any]:
        last_seen = np.zeros((problem.states, problem.actions), np.int64)
        return super().memory(problem) | {"episode": 1, "last_seen": last_seen}

    def counts(self, memory: Memory, state: int, action: int) -> bool:
        is_first = memory.last_seen[state, action] != memory.episode
        memory.last_seen[state, action] = memory.episode
        return is_first or not self.first_visit

    def end_episode(self, memory: Memory) -> None:
        memory.episode += 1
