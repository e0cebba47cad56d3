"""Dyna-Q's model: each pair's last outcome, laid out so that one can be drawn with two lookups.

`visited` lists the states in the order of their first visits. `outcomes` has room for each state's actions, in the
order in which they were first tried, and a state's row `outcome_place` says where each one is.
"""

from typing import Any

import numpy as np

from rltestbed.agents.algorithm import Memory, Problem
from rltestbed.core.instructions import one_by_one
from rltestbed.core.random import Random
from rltestbed.core.records import Records

NEW = -1
ACTION_BITS = 32  # an action and its next state share a number, which halves the model


def no_outcomes(problem: Problem, draws: int) -> dict[str, Any]:
    return {
        "visited": Records(object, {"state": 0, "actions_tried": 0.0}, problem.states),
        "visited_count": 0.0,
        "place_in_visited": np.full(problem.states, NEW),
        "outcomes": Records(object, {"move": 0, "reward": 0.0}, problem.states * problem.actions),
        "draws": np.zeros(draws),
        "drawn_states": np.zeros(draws, int),
        "drawn_places": np.zeros(draws, int),
    }


def remember(memory: Memory, state: int, action: int, reward: float, next_state: int) -> None:
    if memory.states[state].outcome_place[action] == NEW:
        add_pair(memory, state, action)
    outcome = memory.outcomes[int(memory.states[state].outcome_place[action])]
    outcome.move, outcome.reward = next_state << ACTION_BITS | action, reward


@one_by_one
def add_pair(memory: Memory, state: int, action: int) -> None:
    if memory.place_in_visited[state] == NEW:
        memory.place_in_visited[state] = int(memory.visited_count)
        memory.visited_count += 1
    entry = memory.visited[memory.place_in_visited[state]]
    memory.states[state].outcome_place[action] = state * memory.problem.actions + entry.actions_tried
    entry.state, entry.actions_tried = state, entry.actions_tried + 1


def draw_pairs(memory: Memory, rng: Random) -> None:
    """Each is a visited state, and an action tried there. The processor overlaps the turns of short loops best."""
    for i in range(len(memory.draws)):
        memory.draws[i] = rng.random() * memory.visited_count
    for i in range(len(memory.draws)):
        u = memory.draws[i]  # its whole part picks the state, and its fraction the action
        entry = memory.visited[int(u)]
        place = entry.state * memory.problem.actions + int((u - np.floor(u)) * entry.actions_tried)
        memory.drawn_states[i], memory.drawn_places[i] = entry.state, place


def recalled(memory: Memory, i: int) -> tuple[int, int, float, int]:
    """The state, action, reward and next state of the ith pair drawn."""
    outcome = memory.outcomes[memory.drawn_places[i]]
    return memory.drawn_states[i], outcome.move & (1 << ACTION_BITS) - 1, outcome.reward, outcome.move >> ACTION_BITS
