import math
from typing import Any

import numpy as np

from rltestbed.agents.algorithm import END, Memory, Problem
from rltestbed.agents.planner import Planner, row, within_stage
from rltestbed.core.choice import argmax, largest, normalise
from rltestbed.core.random import Random
from rltestbed.core.records import check_size


class Psrl(Planner):
    """Draws a model from its posterior before each episode, and solves it (Osband, Russo and Van Roy, 2013).

    Transitions have a Dirichlet prior, and rewards over R a normal-gamma one. Stages share their counts.
    """

    name = "psrl"
    title = "PSRL"

    def memory(self, problem: Problem) -> dict[str, Any]:
        tables, pairs = self.staged_tables(problem), (problem.states_per_stage, problem.actions)
        successors = problem.states_per_stage + problem.can_end  # the last stands for ending
        check_size(16 * math.prod(pairs) * successors)
        posterior = {"weights": np.full((*pairs, successors), 1 / successors)}
        posterior |= {"mean": np.ones(pairs), "count": np.ones(pairs), "rate": np.ones(pairs)}
        return tables | posterior | {"drawn_chances": np.zeros((*pairs, successors)), "drawn_rewards": np.zeros(pairs)}

    def act(self, memory: Memory, state: int, rng: Random) -> int:
        if state < memory.problem.states_per_stage:  # the first stage
            draw_model(memory, rng)
            solve_backwards(memory)
        return argmax(row(memory, state), rng)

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
        s, following = within_stage(memory, state), within_stage(memory, next_state)
        memory.weights[s, action, memory.problem.states_per_stage if following == END else following] += 1
        surprise, count = reward / memory.scale - memory.mean[s, action], memory.count[s, action]
        memory.rate[s, action] += count / (count + 1) * surprise * surprise / 2
        memory.mean[s, action] += surprise / (count + 1)
        memory.count[s, action] += 1

    def seconds_per_step(self, problem: Problem) -> float:
        return 1e-9 * problem.states_per_stage**2 * problem.actions * (5 + 100 / problem.horizon) + 1e-7


def draw_model(memory: Memory, rng: Random) -> None:
    for s in range(memory.problem.states_per_stage):
        for a in range(memory.problem.actions_in(s)):
            chances = memory.drawn_chances[s, a]
            for following in range(len(chances)):
                chances[following] = rng.gamma(memory.weights[s, a, following])
            normalise(chances, chances)
            count = memory.count[s, a]
            precision = rng.gamma((1 + count) / 2) / memory.rate[s, a]  # the shape is 1 + tries / 2
            mean = memory.mean[s, a] + rng.normal() / math.sqrt(count * precision)
            memory.drawn_rewards[s, a] = memory.scale * mean


def solve_backwards(memory: Memory) -> None:
    horizon, states = memory.problem.horizon, memory.problem.states_per_stage
    for stage in range(horizon - 1, -1, -1):
        first = stage * states
        for s in range(states):
            for a in range(memory.problem.actions_in(s)):
                later = 0.0
                for following in range(states if stage < horizon - 1 else 0):
                    later += memory.drawn_chances[s, a, following] * memory.v[first + states + following]
                memory.q[first + s, a] = memory.drawn_rewards[s, a] + memory.problem.discount * later
            memory.v[first + s] = largest(row(memory, first + s))
