"""What the optimistic and the sampling algorithms share: a Q table to act greedily on, and a model from counts."""

import math
from typing import Any

import numpy as np

from rltestbed.agents.algorithm import END, Algorithm, Memory, Problem
from rltestbed.core.choice import argmax
from rltestbed.core.instructions import maximum
from rltestbed.core.random import Random
from rltestbed.core.records import check_size
from rltestbed.core.settings import Positive


class Planner(Algorithm):
    """Acts greedily on `memory.q`. `memory.v` holds each state's largest Q, and `memory.scale` is R."""

    reward_scale: Positive | None = None

    def act(self, memory: Memory, state: int, rng: Random) -> int:
        return argmax(row(memory, state), rng)

    def values(self, memory: Memory, out: np.ndarray) -> None:
        for s in range(len(out)):
            for a in range(memory.problem.actions):
                out[s, a] = memory.q[s, a]

    def scale(self, problem: Problem) -> float:
        return self.reward_scale or problem.reward_scale

    def discounted_tables(self, problem: Problem) -> dict[str, Any]:
        """Q and V at R / (1 - γ)."""
        if problem.is_bandit or problem.discount == 1:
            raise ValueError(f"{self.name} needs an MDP with a discount below 1")
        tables = self._tables(problem, np.full(problem.states, self.scale(problem) / (1 - problem.discount)))
        return tables | {"immediate": tables["q"].copy(), "discount_over_n": np.zeros_like(tables["q"])}

    def staged_tables(self, problem: Problem) -> dict[str, Any]:
        """Q and V at (H - h)·R."""
        if not problem.horizon:
            raise ValueError(f"{self.name} needs an MDP with a horizon, as in horizon: 20")
        stages_left = problem.horizon - np.arange(problem.states) // problem.states_per_stage
        return self._tables(problem, stages_left * self.scale(problem))

    def _tables(self, problem: Problem, most: np.ndarray) -> dict[str, Any]:
        return {"q": np.repeat(most[:, None], problem.actions, axis=1), "v": most, "scale": self.scale(problem)}


def row(memory: Memory, state: int) -> np.ndarray:
    """The Q-values of the actions on offer."""
    return memory.q[state][: memory.problem.actions_in(state)]


def within_stage(memory: Memory, state: int) -> int:
    """A state's number without its stage, under which stages share their counts."""
    return END if state == END else state % memory.problem.states_per_stage


def empty_model(states: int, problem: Problem) -> dict[str, Any]:
    """For each pair: its tries, its total reward, and a list of the successors seen, with their counts."""
    pairs = states, problem.actions
    check_size(12 * math.prod(pairs) * problem.branching)
    lists = {"successors": np.zeros((*pairs, problem.branching), np.int32), "found": np.zeros(pairs, np.int32)}
    return lists | {
        "n": np.zeros(pairs),
        "total_reward": np.zeros(pairs),
        "counts": np.zeros((*pairs, problem.branching)),
    }


def add_to_model(memory: Memory, state: int, action: int, reward: float, next_state: int) -> None:
    memory.n[state, action] += 1
    memory.total_reward[state, action] += reward
    if next_state != END:  # which is worth 0, and so adds nothing to any sum
        i, successors = 0, memory.successors[state, action]
        while i < memory.found[state, action] and successors[i] != next_state:
            i += 1
        if i == memory.found[state, action]:
            successors[i], memory.found[state, action] = next_state, i + 1
        memory.counts[state, action, i] += 1


def total_next_value(memory: Memory, state: int, action: int, first: int) -> float:
    """n·P̂·V, with the successors' values read from `memory.v[first]` on."""
    result = 0.0
    for i in range(memory.found[state, action]):
        result += memory.counts[state, action, i] * memory.v[first + memory.successors[state, action, i]]
    return result


def use_model(memory: Memory, state: int, action: int, bonus: float) -> None:
    """From now on this pair's Q is r̂ + bonus + γ·P̂·V, rather than R / (1 - γ)."""
    n = memory.n[state, action]
    memory.immediate[state, action] = memory.total_reward[state, action] / n + bonus
    memory.discount_over_n[state, action] = memory.problem.discount / n


def value_iteration(memory: Memory, precision: float) -> None:
    """Sweep from the last plan on, until each value is within about this share of its limit."""
    tolerance, moving = precision * (1 - memory.problem.discount), True
    while moving:
        moving = False
        for s in range(memory.problem.states - 1, -1, -1):
            old, best = memory.v[s], -math.inf
            for a in range(memory.problem.actions_in(s)):
                memory.q[s, a] = memory.immediate[s, a] + memory.discount_over_n[s, a] * total_next_value(
                    memory, s, a, 0
                )
                best = maximum(best, memory.q[s, a])
            memory.v[s] = best
            moving |= abs(best - old) > tolerance * (abs(old) + 1e-6 * memory.scale)
