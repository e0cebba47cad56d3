"""Eligibility traces at a cost that does not grow with their number, after Wiering and Schmidhuber (1998).

All traces fade alike, so they are stored relative to one factor, `fading`. Errors go into one sum, and reach a state's
estimates only when those are next read. Before the factor gets too small, a new *period* starts the two afresh.
A pair's `trace_mark` is what the sum was when it was last brought up to date, in its state's period.

The curve of `q_error` needs Σ (Q - Q*)² at any time. That follows from two more sums over all pairs, with z the trace:
`overlap` is Σ (Q - Q*)·z, and `trace_squares` is Σ z².
"""

from typing import Any

import numpy as np

from rltestbed.agents.algorithm import END, Memory, Problem
from rltestbed.agents.state import State
from rltestbed.core.instructions import across, one_by_one
from rltestbed.core.records import Records

LEAST_FADING = 1e-4  # below this, new errors would lose digits in the sum


class Period:
    error_sum: float  # at its end
    later_sum: float  # of the periods that have ended since, on its own scale
    faded: float  # from its start to that of the present period


def no_traces(problem: Problem) -> dict[str, Any]:
    periods = Records(Period, {"later_sum": 0.0, "faded": 1.0, "error_sum": 0.0}, problem.states + 100)
    sums = {"fading": 1.0, "error_sum": 0.0, "overlap": 0.0, "trace_squares": 0.0}
    places = {"periods": periods, "period_of": np.zeros(problem.states, int), "period": 0, "oldest_period": 0}
    return places | {"reward_scale": problem.reward_scale} | sums


def trace_of(memory: Memory, state: int, action: int) -> float:
    """The pair must be up to date, here and in the next two functions."""
    return memory.states[state].trace[action] * memory.fading


def set_trace(memory: Memory, state: int, action: int, value: float) -> None:
    row, old = memory.states[state], trace_of(memory, state, action)
    row.trace[action] = value / memory.fading
    memory.overlap += (row.q[action] - memory.optimal_q[state, action]) * (value - old)
    memory.trace_squares += value * value - old * old


def note_other_change(memory: Memory, state: int, action: int, change: float) -> None:
    memory.overlap += change * trace_of(memory, state, action)


def add_along_traces(memory: Memory, error: float) -> None:
    """Q += error · trace, for every pair."""
    memory.error_sum += error * memory.fading
    memory.squared_error += error * (2 * memory.overlap + error * memory.trace_squares)
    memory.overlap += error * memory.trace_squares


def fade_traces(agent: Any, memory: Memory, factor: float, next_state: int) -> None:
    memory.fading *= factor
    memory.overlap *= factor
    memory.trace_squares *= factor * factor
    if memory.fading < LEAST_FADING:
        end_period(agent, memory)
        if next_state != END:  # its action is chosen already, so nothing else would do this before `apply_to_pair`
            apply_to_state(agent, memory, next_state)


def sums_since(memory: Memory, state: int) -> tuple[float, float]:
    """The sum at the end of the state's period, and that of all later errors on the same scale."""
    period = memory.periods[memory.period_of[state]]
    return period.error_sum, period.later_sum + period.faded * memory.error_sum


def unapplied(row: State, action: int, own_sum: float, later_sum: float) -> float:
    """What the errors since a pair's mark add to its estimate."""
    return (own_sum - row.trace_mark[action] + later_sum) * row.trace[action]


@one_by_one
def apply_to_state(agent: Any, memory: Memory, state: int) -> None:
    row, faded, mark = memory.states[state], memory.periods[memory.period_of[state]].faded, memory.error_sum
    own_sum, later_sum = sums_since(memory, state)
    for a in across(row.k):
        row.q[a] += unapplied(row, a, own_sum, later_sum)
    for a in range(row.k):
        agent.caught_up(memory, state, a, unapplied(row, a, own_sum, later_sum))
    for a in across(row.k):
        row.trace[a], row.trace_mark[a] = row.trace[a] * faded, mark
    memory.period_of[state] = memory.period


def apply_to_pair(agent: Any, memory: Memory, state: int, action: int) -> None:
    """The state must have been up to date in the present period."""
    row = memory.states[state]
    change = (memory.error_sum - row.trace_mark[action]) * row.trace[action]
    row.trace_mark[action] = memory.error_sum
    row.q[action] += change
    agent.caught_up(memory, state, action, change)


@one_by_one
def show_estimates(memory: Memory) -> None:
    """This applies nothing, so that a run rounds alike however often it is watched."""
    for state in range(len(memory.states)):
        row = memory.states[state]
        own_sum, later_sum = sums_since(memory, state)
        for a in across(row.k):
            row.shown_q[a] = row.q[a] + unapplied(row, a, own_sum, later_sum)


@one_by_one
def end_period(agent: Any, memory: Memory) -> None:
    """An old period is left behind once no further error could change its sum in floating point."""
    ending = memory.periods[memory.period]
    ending.error_sum, ending.faded = memory.error_sum, memory.fading
    for i in range(memory.oldest_period, memory.period):
        memory.periods[i].later_sum += memory.periods[i].faded * memory.error_sum
        memory.periods[i].faded *= memory.fading
    memory.period += 1
    while memory.oldest_period < memory.period and is_spent(memory.periods[memory.oldest_period], memory.reward_scale):
        memory.periods[memory.oldest_period].faded = 0.0
        memory.oldest_period += 1
    start_period(memory)
    if memory.period == len(memory.periods) - 1:
        forget_periods(agent, memory)


def is_spent(period: Period, reward_scale: float) -> bool:
    return period.faded < 1e-17 * min(abs(period.later_sum) / reward_scale, LEAST_FADING) + 1e-290


def start_period(memory: Memory) -> None:
    period = memory.periods[memory.period]
    period.error_sum, period.later_sum, period.faded = 0.0, 0.0, 1.0
    memory.error_sum, memory.fading = 0.0, 1.0


def forget_periods(agent: Any, memory: Memory) -> None:
    """There is room for more periods than there are states, so this costs less than a state for each."""
    for state in range(len(memory.states)):
        apply_to_state(agent, memory, state)
        memory.period_of[state] = 0
    memory.period = memory.oldest_period = 0
    start_period(memory)
