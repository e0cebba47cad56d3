"""Q*, by policy iteration. Undiscounted problems are solved where they are well defined, and else refused."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csgraph

from rltestbed.core.errors import StudyError
from rltestbed.environments.table import Table
from rltestbed.exact.model import Model, distances, model_of
from rltestbed.exact.policies import policy_stakes, policy_values

MOST_ROUNDS = 1000
WORTH_A_CHANGE = 1e-11  # as a share of what is at stake in the state, so that roundoff changes no action


class Optimum(NamedTuple):
    q: np.ndarray
    v: np.ndarray
    is_optimal: np.ndarray  # by pair


@lru_cache(maxsize=4)
def optimum(table: Table, discount: float) -> Optimum:
    model = model_of(table)
    pair, moving = model.a_best_pair(model.rewards), np.ones(model.states, bool)
    if discount == 1:
        moving = model.total(_on_loops(model, model.rewards == 0)) == 0
        pair = _towards_an_end(model, moving)
    v, stakes = _policy_iteration(model, discount, pair, moving)
    q = model.backup(v, discount)
    is_optimal = model.ties_for_best(q, stakes)
    if discount == 1 and (swinging := _on_loops(model, is_optimal) & (model.rewards != 0)).any():
        state = table.states[table.state_of_pair[swinging.argmax()]]
        raise _undefined(f"the rewards on a loop through state '{state}' cancel, so their total never settles")
    return Optimum(q, v, is_optimal)


def _policy_iteration(model: Model, discount: float, pair: np.ndarray, moving: np.ndarray) -> tuple[np.ndarray, ...]:
    """V*, and what is at stake in each pair.

    A state that is not `moving` rests for ever on a loop that pays nothing, until something beats that.
    """
    for round_ in range(MOST_ROUNDS):
        policy = np.zeros(model.pairs)
        policy[pair[moving]] = 1
        v = policy_values(model, policy, discount)
        if not np.isfinite(v).all():
            if discount < 1:
                raise StudyError("the rewards are so large that the exact values overflow")
            state = model.table.states[np.isfinite(v).argmin()]
            raise _undefined(f"the return is unbounded, as a loop that pays can be reached from state '{state}'")
        size = policy_stakes(model, policy, discount, v)
        # Sweeps between the solves carry news across a long path, which a solve moves by just one state.
        for sweep in range(min(2**round_, 1024)):
            q, stakes = model.backup(v, discount), model.at_stake(discount * size)
            best = model.a_best_pair(q)
            better = q[best] > v + WORTH_A_CHANGE * np.maximum(size, stakes[best]) + np.finfo(float).tiny
            if not better.any():
                if sweep == 0:
                    return v, stakes
                break
            pair, moving = np.where(better, best, pair), moving | better
            v, size = np.where(better, q[best], v), np.where(better, stakes[best], size)
    raise StudyError(f"the exact solver did not converge in {MOST_ROUNDS} rounds")


def _on_loops(model: Model, allowed: np.ndarray) -> np.ndarray:
    """The allowed pairs that a policy of allowed pairs can take again and again, for ever."""
    allowed = allowed & (model.ending == 0)
    pair, target = model.transitions.nonzero()
    source = model.table.state_of_pair[pair]
    while True:
        _, component = csgraph.connected_components(model.mixer(allowed) @ model.transitions, connection="strong")
        leaving = pair[allowed[pair] & (component[source] != component[target])]
        if not len(leaving):
            return allowed
        allowed[leaving] = False


def _towards_an_end(model: Model, moving: np.ndarray) -> np.ndarray:
    """A pair for each state, such that the agent is sure to end the episode or come to rest."""
    graph = model.mixer(model.uniform()) @ model.transitions
    distance = distances(graph.T, ~moving | (model.total(model.ending) > 0))
    if np.isinf(distance).any():
        state = model.table.states[distance.argmax()]
        raise _undefined(f"the return is unbounded or never settles, as from state '{state}' rewards never stop")
    steps = model.transitions.tocoo()
    nearer = distance[steps.col] < distance[model.table.state_of_pair[steps.row]]
    return model.a_best_pair(model.ending + np.bincount(steps.row, steps.data * nearer, model.pairs))


def _undefined(reason: str) -> StudyError:
    return StudyError(f"with discount 1 {reason}. Use a discount below 1.")
