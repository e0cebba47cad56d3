"""Dyna-Q, SARSA(λ) and PSRL in JAX, in float32, with the NumPy baselines' economies.

Random numbers come from a hash of a counter, which is quicker than `jax.random`, and far quicker than its `gamma`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from arrays import PICK, Arrays, arrays_of, river
from with_jax import compiled
from workers import Work
from workloads import Workload

SETTLE_EVERY = 32  # steps. Lazy traces lose (γλ)^-32 of their precision, which leaves five digits


def prepare(workload: Workload) -> list[Work]:
    """On a small table a sweep may beat lazy traces, so there both are timed."""
    if workload.horizon:
        forms: list[Callable] = [partial(psrl, workload)]
    else:
        arrays = arrays_of(workload)
        model = Arrays._make([*map(jnp.ravel, arrays[:-1]), arrays.start])
        dense = [dense_sarsa_lambda] * (len(model.to) < 500)
        learners = {"dyna_q": [dyna_q], "sarsa_lambda": [lazy_sarsa_lambda, *dense]}
        forms = [partial(form, model, workload) for form in learners[workload.agent["learner"]]]
    return [Work(compiled(form, jnp.uint32(1)), workload.runs * workload.steps, np.asarray) for form in forms]


def uniform(counter: Array) -> Array:
    """In (0, 1), by MurmurHash3's finaliser."""
    x = counter.astype(jnp.uint32) * jnp.uint32(0x9E3779B9)
    x = (x ^ x >> 16) * jnp.uint32(0x85EBCA6B)
    x = (x ^ x >> 13) * jnp.uint32(0xC2B2AE35)
    return (((x ^ x >> 16) >> 9).astype(jnp.int32) + 0.5) / 2**23


def get(array: Any, index: Array) -> Array:
    return array.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def put(array: Array, index: Array, value: Array) -> Array:
    return array.at[index].set(value, mode="promise_in_bounds", unique_indices=True, wrap_negative_indices=False)


def pick(mask: Array, i: Array) -> Array:
    return get(jnp.ravel(PICK), 12 * mask + i)


def row_of(table: Array, state: Array) -> list[Array]:
    return [get(table, 4 * state + a) for a in range(4)]


def largest(row: list[Array]) -> Array:
    return jnp.maximum(jnp.maximum(row[0], row[1]), jnp.maximum(row[2], row[3]))


def epsilon_greedy(row: list[Array], epsilon: float, u: Array) -> Array:
    mask = sum((value == largest(row)) * 2**a for a, value in enumerate(row))
    return pick(jnp.where(u < epsilon, 15, mask), (u * 12_000).astype(int) % 12)


def dyna_q(model: Arrays, workload: Workload, seed: Array) -> Array:
    agent, runs, states, updates = (
        workload.agent,
        workload.runs,
        len(model.to) // 4,
        1 + workload.agent["planning_steps"],
    )
    base, run = jnp.arange(runs) * states, jnp.arange(runs)

    def update(q: Array, pair: Array) -> tuple[Array, None]:
        target = get(model.reward, pair) + get(model.carry, pair) * largest(row_of(q, base + get(model.to, pair)))
        old = get(q, 4 * base + pair)
        return put(q, 4 * base + pair, old + agent["step_size"] * (target - old)), None

    def step(t: Array, carry: tuple) -> tuple:
        q, tried, visited, count, s, total = carry
        u = uniform(seed + (t * updates + jnp.arange(updates)[:, None]) * runs + run)
        a, mask = epsilon_greedy(row_of(q, base + s), agent["epsilon"], u[0]), get(tried, base + s)
        visited = put(visited, base + run + count, s)  # kept only if it is new, so each run has a spare place
        tried, count = put(tried, base + s, mask | 1 << a), count + (mask == 0)
        draws = jnp.minimum((u[1:] * (12 * count)).astype(int), 12 * count - 1)
        planned = get(visited, base + run + draws // 12)
        pairs = jnp.vstack([4 * s + a, 4 * planned + pick(get(tried, base + planned), draws % 12)])
        q = lax.scan(update, q, pairs)[0]
        return q, tried, visited, count, get(model.to, pairs[0]), total + get(model.reward, pairs[0])

    lists = (jnp.zeros(runs * size, int) for size in (states, states + 1, 1))
    first = jnp.zeros(runs * states * 4), *lists, jnp.full(runs, model.start), jnp.zeros(runs)
    return lax.fori_loop(0, workload.steps, step, first)[-1] / workload.steps


def dense_sarsa_lambda(model: Arrays, workload: Workload, seed: Array) -> Array:
    """Every step sweeps the table, for all runs at once."""
    agent, runs, pairs = workload.agent, workload.runs, len(model.to)
    run = jnp.arange(runs)

    def step(t: Array, carry: tuple) -> tuple:
        q, trace, pair, total = carry
        s, reward, discount = (get(array, pair) for array in model[1:4])
        row = row_of(q.ravel(), run * (pairs // 4) + s)
        a = epsilon_greedy(row, agent["epsilon"], uniform(seed + (t + 1) * runs + run))
        error = reward + discount * lax.select_n(a, *row) - get(q.ravel(), run * pairs + pair)
        trace = jnp.where(jnp.arange(pairs) == pair[:, None], 1, trace)
        q += (agent["step_size"] * error)[:, None] * trace
        return q, trace * (agent["lambda"] * discount)[:, None], 4 * s + a, total + reward

    first = *jnp.zeros((2, runs, pairs)), 4 * model.start + (4 * uniform(seed + run)).astype(int), jnp.zeros(runs)
    return lax.fori_loop(0, workload.steps, step, first)[-1] / workload.steps


def lazy_sarsa_lambda(model: Arrays, workload: Workload, seed: Array) -> Array:
    """Q = q + trace × owed, settled after an episode or a few steps. Runs take turns, as their episodes differ."""
    agent, steps = workload.agent, workload.steps

    def one_run(counter: Array) -> Array:
        def step(run: dict) -> dict:
            """A step first writes the last one's visit. With no read of the old tables, XLA need not copy them."""
            (q, trace), pair, owed, faded = written(run), run["pair"], run["owed"], run["faded"]
            s, reward, discount = (get(array, pair) for array in model[1:4])
            row = [value + each * owed for value, each in zip(row_of(q, s), row_of(trace, s), strict=True)]
            a = epsilon_greedy(row, agent["epsilon"], uniform(counter + run["t"] + 1))
            old = get(q, pair) + get(trace, pair) * owed
            run = run | {"q": q, "trace": trace, "write": (pair, old - owed / faded, 1 / faded), "pair": 4 * s + a}
            run["owed"] = owed + agent["step_size"] * faded * (reward + discount * lax.select_n(a, *row) - old)
            return run | {
                "faded": faded * discount * agent["lambda"],
                "t": run["t"] + 1,
                "total": run["total"] + reward,
            }

        def written(run: dict) -> tuple[Array, Array]:
            pair, value, trace = run["write"]
            return put(run["q"], pair, value), put(run["trace"], pair, trace)

        def stretch(run: dict) -> dict:
            until = jnp.minimum(run["t"] + SETTLE_EVERY, steps)
            run = lax.while_loop(lambda run: (run["t"] < until) & (run["faded"] > 0), step, run)
            q, trace = written(run)
            return run | {"q": q + trace * run["owed"], "trace": trace * run["faded"]} | settled

        spare = len(model.to)
        settled = {"owed": 0.0, "faded": 1.0, "write": (spare, 0.0, 0.0)}
        first: dict = {"q": jnp.zeros(spare + 1), "trace": jnp.zeros(spare + 1), "t": 0, "total": 0.0} | settled
        first["pair"] = 4 * model.start + (4 * uniform(counter)).astype(int)
        return lax.while_loop(lambda run: run["t"] < steps, stretch, first)["total"] / steps

    return lax.map(one_run, seed + jnp.arange(workload.runs) * (steps + 1))


def normal(counter: Array) -> Array:
    return jax.scipy.special.erfinv(2 * uniform(counter) - 1) * 2**0.5


def gamma(shape: Array, counter: Array) -> Array:
    """By Marsaglia and Tsang's method, with up to 15 tries. It uses 31 numbers from each counter on."""
    d = jnp.where(shape < 1, shape + 1, shape) - 1 / 3

    def attempt(carry: tuple) -> tuple:
        i, drawn = carry
        x = normal(counter + i)
        v = (1 + x * lax.rsqrt(9 * d)) ** 3
        accepted = jnp.log(uniform(counter + i + 1)) < x * x / 2 + d * (1 - v + jnp.log(v))
        return i + 2, jnp.where((drawn == 0) & accepted, d * v, drawn)

    drawn = lax.while_loop(lambda carry: (carry[1].min() == 0) & (carry[0] < 31), attempt, (1, jnp.zeros_like(d)))[1]
    return jnp.where(shape < 1, drawn * jnp.exp(jnp.log(uniform(counter)) / shape), drawn)


def psrl(workload: Workload, seed: Array) -> Array:
    """Returns each run's regret."""
    runs, horizon, world = workload.runs, workload.horizon, river(workload.horizon)
    size, reward, run = len(world.reward), world.reward.reshape(-1, 1), jnp.arange(runs)
    gap, back, no_advance = map(jnp.asarray, world[2:])
    draws = 2 * size * (size + 1) * runs

    def episode(i: Array, carry: tuple) -> tuple:
        counts, regret = carry
        n, first = counts.sum(axis=1), seed + i.astype(jnp.uint32) * (34 * draws)
        shapes = jnp.concatenate([counts + 1 / size, 1 + n[:, None] / 2], axis=1)
        counters = first + 32 * jnp.arange(draws, dtype=jnp.uint32).reshape(shapes.shape)
        gammas = gamma(shapes, counters)
        chances = gammas[:, :-1] / gammas[:, :-1].sum(axis=1, keepdims=True)
        precision = gammas[:, -1] / (1 + n / (n + 1) * (reward - 1) ** 2 / 2)
        drawn = (1 + n * reward) / (1 + n) + normal(counters[:, 0] + 31) * lax.rsqrt((1 + n) * precision)
        by_action = [(drawn[a::2], [chances[a::2, s] for s in range(size)]) for a in (0, 1)]

        def backwards(v: Array, _: None) -> tuple[Array, Array]:
            left, right = (r + sum(p[s] * v[s] for s in range(size)) for r, p in by_action)
            return jnp.maximum(left, right), right > left

        def forwards(s: Array, stage: tuple) -> tuple[Array, tuple]:
            policy, gaps, u = stage
            pair = 2 * s + lax.select_n(s, *policy)
            s = s + (u >= get(no_advance, pair)) - (u < get(back, pair))
            return s, ((pair * size + s) * runs + run, get(gaps, pair))

        policy = lax.scan(backwards, jnp.zeros((size, runs)), length=horizon, reverse=True)[1]
        chance = uniform(first + 32 * draws + jnp.arange(horizon * runs, dtype=jnp.uint32).reshape(horizon, runs))
        seen, gaps = lax.scan(forwards, jnp.zeros(runs, int), (policy, gap, chance))[1]
        counts = counts.ravel().at[seen.ravel()].add(1, mode="promise_in_bounds").reshape(counts.shape)
        return counts, regret + gaps.sum(axis=0)

    return lax.fori_loop(0, workload.steps // horizon, episode, (jnp.zeros((2 * size, size, runs)), jnp.zeros(runs)))[1]
