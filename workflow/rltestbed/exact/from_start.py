"""The value from the start of many policies at once. No policy's value depends on its company."""

import numpy as np
from scipy import sparse

from rltestbed.exact.chains import DENSE_UP_TO, in_endless_loop, solve_sparse
from rltestbed.exact.model import Model, by_rows, reachable

AT_ONCE = 2**21  # numbers in a working array


def start_values(model: Model, policies: np.ndarray, discount: float) -> tuple[np.ndarray, np.ndarray]:
    """For each policy: its value over the start distribution, and whether it is sure to end the episode.

    A policy may be given as weights, which are scaled to sum to 1 in each state.
    """
    size = max(AT_ONCE // (model.pairs + model.transitions.nnz), 1)
    found = [_values(model, policies[i : i + size], discount) for i in range(0, len(policies), size)]
    values, ends = map(np.concatenate, zip(*found, strict=True))
    return values, ends


def _values(model: Model, policies: np.ndarray, discount: float) -> tuple[np.ndarray, np.ndarray]:
    count, can_end = len(policies), model.table.can_end
    chain, rewards, ending = _side_by_side(model, policies)
    start = np.tile(model.table.start, count)
    seen = np.flatnonzero(reachable(chain, start > 0))
    chain, rewards, start, policy = _among(chain, seen), rewards[seen], start[seen], seen // model.states
    looping = in_endless_loop(chain, ending[seen]) if can_end or discount == 1 else np.ones(len(seen), bool)
    ends = np.bincount(policy, looping, count) == 0
    if discount < 1:
        return _solve_each(discount * chain, rewards, start, policy, count), ends
    doomed = np.bincount(policy, looping & (rewards != 0), count) > 0  # other loops are worth 0
    kept = np.flatnonzero(~looping & ~doomed[policy])
    values = _solve_each(_among(chain, kept), rewards[kept], start[kept], policy[kept], count)
    return np.where(doomed, -np.inf, values), ends


def _side_by_side(model: Model, policies: np.ndarray) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """One chain with a copy of the states for each policy, and each state's reward and chance of ending."""
    size, taken = len(policies) * model.states, np.flatnonzero(policies)
    policy = taken // model.pairs
    pair, first_state = taken - policy * model.pairs, policy * model.states
    state, weight = first_state + model.table.state_of_pair[pair], policies.ravel()[taken].astype(float)
    weight /= np.bincount(state, weight)[state]
    steps = model.transitions[pair]
    lengths = np.diff(steps.indptr)
    first_step = steps.indptr[np.append(0, np.bincount(state, minlength=size).cumsum())]
    entries = steps.data * weight.repeat(lengths), steps.indices + first_state.repeat(lengths), first_step
    rewards, ending = (np.bincount(state, weight * each[pair], size) for each in (model.rewards, model.ending))
    return by_rows(*entries, size), rewards, ending


def _among(chain: sparse.csr_array, states: np.ndarray) -> sparse.csr_array:
    among = chain[states][:, states]
    among.sum_duplicates()
    return among


def _solve_each(
    steps: sparse.csr_array, rewards: np.ndarray, start: np.ndarray, policy: np.ndarray, count: int
) -> np.ndarray:
    """Small chains of a like size are solved in one call, for the expected visits to each state."""
    values, sizes = np.zeros(count), np.bincount(policy, minlength=count)
    first = sizes.cumsum() - sizes
    large = np.flatnonzero(sizes > DENSE_UP_TO)
    whole = sparse.csr_array(sparse.eye_array(len(policy)) - steps) if len(large) else steps
    for each in large:
        own = slice(first[each], first[each] + sizes[each])
        values[each] = (start[own] * solve_sparse(whole[own, own], rewards[own])).sum()
    place, source = np.arange(len(policy)) - first[policy], np.arange(len(policy)).repeat(np.diff(steps.indptr))
    padded = np.where(sizes > DENSE_UP_TO, 0, np.where(sizes > 4, -(-sizes // 4) * 4, sizes))
    for size in np.unique(padded[padded > 0]).tolist():
        alike = np.flatnonzero(padded == size)
        for group in np.array_split(alike, len(alike) * size * size // AT_ONCE + 1):
            slot = np.full(count, -1)
            slot[group] = np.arange(len(group))
            slot = slot[policy]
            states, entries = np.flatnonzero(slot >= 0), np.flatnonzero(slot[source] >= 0)
            system, (starts, paid) = np.zeros((len(group), size, size)), np.zeros((2, len(group), size))
            system[slot[source[entries]], place[steps.indices[entries]], place[source[entries]]] = -steps.data[entries]
            system.reshape(len(group), -1)[:, :: size + 1] += 1
            starts[slot[states], place[states]], paid[slot[states], place[states]] = start[states], rewards[states]
            values[group] = (np.linalg.solve(system, starts[..., None])[..., 0] * paid).sum(axis=1)
    return values
