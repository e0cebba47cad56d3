"""The workloads' problems as arrays for the baselines, built and solved without the product."""

from typing import NamedTuple

import numpy as np

from workloads import Workload

# PICK[mask, i] is one of the actions whose bits are set in the mask. Each is as likely, if i is uniform below 12.
PICK = np.array([np.resize([a for a in range(4) if mask >> a & 1], 12) for mask in range(16)], np.int32)


class Arrays(NamedTuple):
    """States × actions × outcomes. An ending leads back to the one start state."""

    cumulative: np.ndarray
    to: np.ndarray
    reward: np.ndarray
    carry: np.ndarray  # the discount, or 0 after an ending
    optimal_q: np.ndarray
    is_optimal: np.ndarray
    start: int


def arrays_of(workload: Workload) -> Arrays:
    outcomes, start = (_grid if workload.environment["kind"] == "gridworld" else _written)(workload.environment)
    chance, to, reward, goes_on = np.moveaxis(np.array(outcomes, float), 3, 0).copy()
    to, carry, q = to.astype(int), workload.discount * goes_on, np.zeros(chance.shape[:2])
    for _ in range(int(np.log(1e-9) / np.log(workload.discount))):
        q = np.einsum("sao,sao->sa", chance, reward + carry * q.max(axis=1)[to])
    return Arrays(chance.cumsum(axis=2), to, reward, carry, q, q > q.max(axis=1, keepdims=True) - 1e-6, start)


def _written(mdp: dict) -> tuple[list, int]:
    rows = [actions.values() for actions in mdp["transitions"].values()]
    return [[[(o["probability"], o["to"], o["reward"], 1) for o in pair] for pair in row] for row in rows], mdp["start"]


def _grid(grid: dict) -> tuple[list, int]:
    marks = {(y, x): mark for y, row in enumerate(grid["map"]) for x, mark in enumerate(row) if mark != "#"}
    number = {cell: i for i, cell in enumerate(cell for cell, mark in marks.items() if mark in ".S")}
    start = next(i for cell, i in number.items() if marks[cell] == "S")
    jumps = {"C": (1, start, -100, 1), "G": (1, start, grid.get("goal_reward", -1), 0)}

    def move(cell: tuple[int, int], to: tuple[int, int]) -> tuple:
        return jumps.get(marks.get(to, "#")) or (1, number.get(to, number[cell]), grid.get("step_reward", -1), 1)

    moves = (-1, 0), (1, 0), (0, -1), (0, 1)
    return [[[move((y, x), (y + dy, x + dx))] for dy, dx in moves] for y, x in number], start


class River(NamedTuple):
    """Osband's RiverSwim. Action 0 is left. A pair is 2 × state + action."""

    chances: np.ndarray  # states × actions × states
    reward: np.ndarray  # states × actions
    gap: np.ndarray  # V* - Q*, as stages × pairs
    back: np.ndarray  # by pair, the chance of moving down
    no_advance: np.ndarray  # and that of not moving up


def river(horizon: int, size: int = 6) -> River:
    states, chances, reward = np.arange(size), np.zeros((size, 2, size)), np.zeros((size, 2))
    chances[states, 0, np.maximum(states - 1, 0)] = 1
    for s in states[1:-1]:
        chances[s, 1, s - 1 : s + 2] = 0.05, 0.6, 0.35
    chances[0, 1, :2] = chances[-1, 1, -2:] = 0.4, 0.6
    reward[0, 0], reward[-1, 1] = 0.005, 1
    v, gap = np.zeros(size), np.zeros((horizon, 2 * size))
    for stage in reversed(range(horizon)):
        v = (q := reward + chances @ v).max(axis=1)
        gap[stage] = (v[:, None] - q).ravel()
    move = states - states[:, None, None]
    return River(chances, reward, gap, (chances * (move < 0)).sum(2).ravel(), (chances * (move <= 0)).sum(2).ravel())
