"""Eligibility traces at a cost that does not grow with their number (Wiering and Schmidhuber, 1998).

All traces fade alike, so they are stored relative to one factor, `fading`. Errors go into one sum, and reach a state's
estimates only when those are next read.
"""

from typing import Any

import numpy as np

from rltestbed.agents.algorithm import Memory, Problem

LEAST_FADING = 1e-4  # below this, new errors would lose digits in the sum


def no_traces(problem: Problem) -> dict[str, Any]:
    listed = {
        "traced": np.zeros(problem.states, np.int32),
        "traced_count": 0,
        "is_traced": np.zeros(problem.states, bool),
    }
    sums = {"fading": 1.0, "error_sum": 0.0, "sum_applied": np.zeros(problem.states)}
    return listed | sums | {"reward_scale": max(problem.highest_reward, -problem.lowest_reward) or 1.0}


def trace_of(memory: Memory, state: int, action: int) -> float:
    return memory.states[state].trace[action] * memory.fading


def set_trace(memory: Memory, state: int, action: int, value: float) -> None:
    """The state must be up to date."""
    memory.states[state].trace[action] = value / memory.fading
    if not memory.is_traced[state]:
        memory.traced[memory.traced_count], memory.is_traced[state] = state, True
        memory.traced_count += 1


def add_along_traces(memory: Memory, error: float) -> None:
    """Q += error · trace, for every pair."""
    memory.error_sum += error * memory.fading


def fade_traces(agent: Any, memory: Memory, factor: float) -> None:
    memory.fading *= factor
    if memory.fading < LEAST_FADING:
        apply_everywhere(agent, memory)


def apply_to_state(agent: Any, memory: Memory, state: int) -> None:
    row, owed = memory.states[state], memory.error_sum - memory.sum_applied[state]
    if owed:
        memory.sum_applied[state] = memory.error_sum
        for a in range(row.k):
            old = row.q[a]
            if row.trace[a]:
                row.q[a] = old + owed * row.trace[a]
                agent.changed(memory, state, a, old, 0.0)


def apply_everywhere(agent: Any, memory: Memory) -> None:
    """Also start the sum and the factor anew, and drop traces too small to change their estimates in floating point."""
    still_traced = 0
    for i in range(memory.traced_count):
        state, is_traced = memory.traced[i], False
        apply_to_state(agent, memory, state)
        row = memory.states[state]
        for a in range(row.k):
            trace = row.trace[a] * memory.fading
            matters = (trace > 1e-17) | (trace * memory.reward_scale > 1e-17 * abs(row.q[a]) + 1e-290)
            row.trace[a], is_traced = trace if matters else 0.0, is_traced | matters
        memory.traced[still_traced], memory.is_traced[state], memory.sum_applied[state] = state, is_traced, 0.0
        still_traced += is_traced
    memory.traced_count, memory.fading, memory.error_sum = still_traced, 1.0, 0.0
