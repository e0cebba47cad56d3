"""Dyna-Q, SARSA(λ) and PSRL in NumPy, with all runs advancing together.

They record no curve, and lean on the problem where that is quicker: the grids and the river's rewards are
deterministic, so a model's outcome is read from the problem's own table. Ties are broken at random, as the mazes need.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from arrays import PICK, Arrays, arrays_of, river
from workers import Work
from workloads import Workload

SETTLE_EVERY = 100  # steps. SARSA(λ) loses (γλ)^-100 of its precision, which leaves nine digits


def prepare(workload: Workload) -> list[Work]:
    if workload.horizon:
        run: Callable = partial(psrl, workload)
    else:
        run = partial(
            {"dyna_q": dyna_q, "sarsa_lambda": sarsa_lambda}[workload.agent["learner"]], arrays_of(workload), workload
        )
    return [Work(run, workload.runs * workload.steps)]


def generator() -> np.random.Generator:
    return np.random.Generator(np.random.SFC64(0))


def largest(rows: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(rows[:, 0], rows[:, 1]), np.maximum(rows[:, 2], rows[:, 3]))


def epsilon_greedy(rows: np.ndarray, epsilon: float, rng: np.random.Generator) -> np.ndarray:
    u = rng.random(len(rows))
    is_best = (rows == largest(rows)[:, None]).view(np.uint32).ravel()
    mask = np.where(u < epsilon, 15, is_best * np.uint32(0x01020408) >> 24)  # four bytes become four bits
    return PICK.take(12 * mask + (u * 12_000).astype(np.uint32) % 12)


def dyna_q(model: Arrays, workload: Workload) -> np.ndarray:
    agent, runs, states, rng = workload.agent, workload.runs, len(model.to), generator()
    to, rewards, carry = (
        model.to.ravel(),
        model.reward.astype(np.float32).ravel(),
        model.carry.astype(np.float32).ravel(),
    )
    base, s, total = np.arange(runs) * states, np.full(runs, model.start), np.zeros(runs)
    q, tried = np.zeros((runs * states, 4), np.float32), np.zeros(runs * states, np.uint8)
    visited, count, flat = np.zeros(runs * states, np.intp), np.zeros(runs, np.intp), q.ravel()
    pairs = np.zeros((1 + agent["planning_steps"], runs), np.intp)  # the real step, and then the planned ones
    for _ in range(workload.steps):
        a = epsilon_greedy(q.take(here := base + s, axis=0), agent["epsilon"], rng)
        if (new := np.flatnonzero((mask := tried.take(here)) == 0)).size:
            visited[base[new] + count[new]] = s[new]
            count[new] += 1
        tried[here] = mask | 1 << a
        draws = (rng.random(pairs[1:].shape) * (12 * count)).astype(np.intp)
        planned = visited.take(base + (place := draws // 12))
        pairs[0], pairs[1:] = 4 * s + a, 4 * planned + PICK.take(12 * tried.take(base + planned) + draws - 12 * place)
        updates = 4 * base + pairs, base + to.take(pairs), rewards.take(pairs), carry.take(pairs)
        for at, following, reward, discount in zip(*updates, strict=True):
            old = flat.take(at)
            flat[at] = old + agent["step_size"] * (reward + discount * largest(q.take(following, axis=0)) - old)
        s = to.take(pairs[0])
        total += updates[2][0]
    return total / workload.steps


def sarsa_lambda(model: Arrays, workload: Workload) -> np.ndarray:
    """Replacing traces, applied lazily, so that a step sweeps nothing: Q = q + trace × owed."""
    agent, runs, states, rng = workload.agent, workload.runs, len(model.to), generator()
    to, rewards, carry = (array.ravel() for array in model[1:4])
    tables, (owed, total) = np.zeros((2, runs, states * 4)), np.zeros((2, runs))
    (q, trace), (q_rows, trace_rows), (flat_q, flat_trace) = tables, tables.reshape(2, -1, 4), tables.reshape(2, -1)
    base, first, faded = np.arange(runs) * states, 4 * np.arange(runs), 1.0
    pair = 4 * model.start + epsilon_greedy(np.zeros((runs, 4)), 1, rng)
    for t in range(1, workload.steps + 1):
        s, reward, discount, at = to.take(pair), rewards.take(pair), carry.take(pair), 4 * base + pair
        rows = q_rows.take(base + s, axis=0) + trace_rows.take(base + s, axis=0) * owed[:, None]
        a, old = epsilon_greedy(rows, agent["epsilon"], rng), flat_q.take(at) + flat_trace.take(at) * owed
        flat_q[at], flat_trace[at] = old - owed / faded, 1 / faded
        owed += agent["step_size"] * faded * (reward + discount * rows.take(first + a) - old)
        pair, faded = 4 * s + a, faded * workload.discount * agent["lambda"]
        total += reward
        if (ended := np.flatnonzero(discount == 0)).size:
            q[ended] += trace[ended] * owed[ended, None]
            trace[ended] = owed[ended] = 0
        if t % SETTLE_EVERY == 0:
            q += trace * owed[:, None]
            trace *= faded
            owed[:], faded = 0, 1.0
    return total / workload.steps


def psrl(workload: Workload) -> np.ndarray:
    """Returns each run's regret."""
    runs, horizon, rng, world = workload.runs, workload.horizon, generator(), river(workload.horizon)
    size, reward, run = len(world.reward), world.reward.reshape(-1, 1), np.arange(runs)
    counts, regret = np.zeros((2 * size, size, runs)), np.zeros(runs)
    policy, path = np.zeros((horizon, size, runs), bool), np.zeros((2, horizon, runs), np.intp)
    for _ in range(workload.steps // horizon):
        chances, n = rng.standard_gamma(counts + 1 / size).astype(np.float32), counts.sum(axis=1)
        chances /= chances.sum(axis=1, keepdims=True)
        precision = rng.standard_gamma(1 + n / 2) / (1 + n / (n + 1) * (reward - 1) ** 2 / 2)
        drawn = (1 + n * reward) / (1 + n) + rng.standard_normal(n.shape) / np.sqrt((1 + n) * precision)
        drawn, v, s = drawn.astype(np.float32), np.zeros((size, runs), np.float32), np.zeros(runs, np.intp)
        for stage in reversed(range(horizon)):
            q = drawn + np.einsum("psr,sr->pr", chances, v)
            policy[stage], v = q[1::2] > q[::2], np.maximum(q[::2], q[1::2])
        for stage, u in enumerate(rng.random((horizon, runs))):
            path[0, stage] = pair = 2 * s + policy[stage].take(s * runs + run)
            path[1, stage] = s = s + (u >= world.no_advance.take(pair)) - (u < world.back.take(pair))
        np.add.at(counts.ravel(), ((path[0] * size + path[1]) * runs + run).ravel(), 1.0)
        regret += world.gap.take(path[0] + 2 * size * np.arange(horizon)[:, None]).sum(axis=0)
    return regret
