"""The NumPy baseline: all runs advance together.

It records what the product does, keeps each arm's term rather than recomputing it, and breaks ties by a tiny
random start, which costs nothing per step. Each function returns every run's mean reward.
"""

import math
from functools import partial

import numpy as np

from arrays import Arrays, arrays_of
from workers import Work
from workloads import Workload

JITTER = 1e-9
LONG_RUN_STEPS = 2000  # a step takes microseconds, so one long run is timed on its start


def prepare(workload: Workload) -> list[Work]:
    steps = workload.steps if workload.runs > 1 else LONG_RUN_STEPS
    loop, problem = (mdp, arrays_of(workload)) if "learner" in workload.agent else (bandit, workload.environment)
    return [Work(partial(loop, problem, workload.agent, workload.runs, steps), workload.runs * steps)]


def argmax(scores):
    """Along the first axis. With few rows, whole-row operations beat `np.argmax`."""
    if len(scores) > 16 or scores.shape[1] < 16:
        return scores.argmax(axis=0)
    if len(scores) == 2:
        return (scores[1] > scores[0]).view(np.uint8)
    return ((scores == scores.max(axis=0)) * np.arange(len(scores), dtype=np.uint8)[:, None]).max(axis=0)


def sample(weights, rng):
    if len(weights) > 16 or weights.shape[1] < 16:
        cumulative = weights.cumsum(axis=0)
    else:
        cumulative = weights.copy()
        for a in range(1, len(weights)):
            cumulative[a] += cumulative[a - 1]
    return (
        (cumulative > rng.random(weights.shape[1]) * cumulative[-1]).argmax(axis=0)
        if len(weights) > 16
        else (cumulative[:-1] <= rng.random(weights.shape[1]) * cumulative[-1]).sum(axis=0, dtype=np.uint8)
    )


def choose(agent, k, runs, q, term, t, rng):
    """`q` and `term` give actions × runs, and are called only if the rule needs them."""
    match agent["explore"]:
        case "uniform":
            return rng.integers(k, size=runs)
        case "epsilon_greedy":
            u = rng.random(runs) / agent["epsilon"]
            return np.where(u < 1, (u * k).astype(np.intp), argmax(q()))
        case "softmax":
            return sample(term(), rng)
        case "ucb":
            return argmax(q() + np.sqrt(np.log(np.maximum(t, 2))) * term())
        case "thompson":
            spread = term()
            noise = rng.standard_normal(spread.size, np.float32).reshape(spread.shape, order="F" if k > 16 else "C")
            return argmax(q() + spread * noise)


def first_terms(agent, shape, rng):
    return 1e9 * (1 + rng.random(shape)) if agent["explore"] == "ucb" else np.ones(shape)


def new_terms(agent, q, n):
    match agent["explore"]:
        case "softmax":
            return np.exp(q / agent["temperature"])
        case "ucb":
            return agent["c"] / np.sqrt(n)
        case "thompson":
            return 1 / np.sqrt(n + 1)


def record(curves, t, *values):
    for i, value in enumerate(values):
        curves[t, i] = value.sum(), value @ value


def bandit(environment, agent, runs, steps):
    rng, rule = np.random.Generator(np.random.SFC64(0)), agent["explore"]
    k = len(environment.get("means", ())) or environment.get("arms", 10)
    order = "F" if k > 16 else "C"  # whichever makes the search over arms quick
    means = (
        np.repeat(np.array(environment["means"])[:, None], runs, 1)
        if "means" in environment
        else rng.normal(size=(k, runs))
    )
    tables = means, JITTER * rng.random((k, runs)), np.zeros((k, runs)), first_terms(agent, (k, runs), rng)
    means, q, n, term = (np.asarray(table, order=order) for table in tables)
    flat_means, flat_q, flat_n, flat_term = (table.ravel(order) for table in (means, q, n, term))
    base, stride = (np.arange(runs) * k, 1) if order == "F" else (np.arange(runs), runs)
    best, (total, hits, regret), curves = means.max(axis=0), np.zeros((3, runs)), np.zeros((steps, 3, 2))
    for t in range(1, steps + 1):
        at = base + np.intp(stride) * choose(agent, k, runs, lambda: q, lambda: term, t, rng)
        mean = flat_means[at]
        reward = (rng.random(runs) < mean) * 1.0 if "means" in environment else mean + rng.standard_normal(runs)
        if rule != "uniform":
            flat_n[at] = count = flat_n[at] + 1
            old = flat_q[at]
            flat_q[at] = new = old + (reward - old) * (agent.get("step_size") or 1 / (count + (rule == "thompson")))
            if rule != "epsilon_greedy":
                flat_term[at] = new_terms(agent, new, count)
        hit = (mean == best) * 1.0
        total += reward
        hits += hit
        regret += best - mean
        if runs > 1:
            record(curves, t - 1, reward, hit, regret)
        if "drift" in environment:
            means += environment["drift"] * rng.standard_normal((k, runs), np.float32)
            best = means.max(axis=0)
    return total / steps


def mdp(model: Arrays, agent, runs, steps):
    rng, rule, sarsa = np.random.Generator(np.random.SFC64(0)), agent["explore"], agent["learner"] == "sarsa"
    states, k, outcomes = model.to.shape
    q, term = JITTER * rng.random(runs * states * k), first_terms(agent, runs * states * k, rng)
    n, visits = np.zeros(runs * states * k), np.ones(runs * states)
    cumulative = np.ascontiguousarray(model.cumulative.reshape(-1, outcomes).T[:-1])
    to, rewards, carry, optimal_q, is_optimal = (array.ravel() for array in model[1:6])
    base, actions, curves = (np.arange(runs) * states, np.arange(k)[:, None], np.zeros((min(steps, 5000), 4, 2)))
    (total, hits), error = np.zeros((2, runs)), np.full(runs, optimal_q @ optimal_q)

    def act(s):
        row = (base + s) * k
        t = visits[base + s] if rule == "ucb" else None
        return choose(agent, k, runs, lambda: q[row + actions], lambda: term[row + actions], t, rng)

    s = np.full(runs, model.start)
    a = act(s)
    for t in range(1, steps + 1):
        pair = s * k + a
        at, outcome = base * k + pair, pair * outcomes
        if rule == "ucb":
            visits[base + s] += 1
            n[at] = count = n[at] + 1
            term[at] = new_terms(agent, None, count)
        if outcomes > 1:
            outcome += (cumulative.take(pair, axis=1) <= rng.random(runs)).sum(axis=0, dtype=np.uint8)
        s, reward = to[outcome], rewards[outcome]
        if sarsa:
            a = act(s)
        following = q[(base + s) * k + a] if sarsa else q[(base + s) * k + actions].max(axis=0)
        old, exact = q[at], optimal_q[pair]
        q[at] = new = old + agent["step_size"] * (reward + carry[outcome] * following - old)
        if rule == "softmax":
            term[at] = new_terms(agent, new, None)
        if not sarsa:
            a = act(s)
        hit = is_optimal[pair] * 1.0
        total += reward
        hits += hit
        error += (new - old) * (new + old - 2 * exact)
        if runs > 1 and t % math.ceil(steps / 5000) == 0:
            record(curves, (t - 1) % 5000, reward, hit, np.sqrt(error / len(optimal_q)), total / t)
    return total / steps
