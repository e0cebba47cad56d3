"""A table as matrices, and the graph searches that the solvers share."""

from functools import lru_cache

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from rltestbed.environments.table import END, Table

TIE = 1e-9  # as a share of what is at stake in the two actions


class Model:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.pairs, self.states = len(table.actions), len(table.states)
        pair, goes_on = table.pair_of_outcome, table.to != END
        entries = table.probability[goes_on], (pair[goes_on].astype(np.int32), table.to[goes_on].astype(np.int32))
        self.transitions = sparse.csr_array(entries, shape=(self.pairs, self.states))
        self.ending = np.bincount(pair, table.probability * ~goes_on, self.pairs)
        self.rewards = np.bincount(pair, table.probability * table.reward, self.pairs)
        at_stake = np.bincount(pair, table.probability * np.abs(table.reward), self.pairs)
        self.rewards[np.abs(self.rewards) < 1e-14 * at_stake] = 0  # a fair bet pays nothing, despite roundoff

    def backup(self, values: np.ndarray, discount: float) -> np.ndarray:
        """Q = r + γ·P·V"""
        return self.rewards + discount * (self.transitions @ values)

    def at_stake(self, values: np.ndarray) -> np.ndarray:
        """|r| + P·|V|: the size of the terms in each pair's backup, and so of its roundoff."""
        return np.abs(self.rewards) + (self.transitions @ np.abs(values).T).T

    def best(self, q: np.ndarray) -> np.ndarray:
        """Each state's largest value, along the last axis."""
        return np.maximum.reduceat(q, self.table.first_pair[:-1], axis=-1)

    def total(self, by_pair: np.ndarray) -> np.ndarray:
        return np.add.reduceat(by_pair, self.table.first_pair[:-1], axis=-1, dtype=float)

    def is_best(self, q: np.ndarray, tolerance: float | np.ndarray = 0.0) -> np.ndarray:
        return q >= self.best(q)[..., self.table.state_of_pair] - tolerance

    def ties_for_best(self, q: np.ndarray, stakes: np.ndarray | None = None) -> np.ndarray:
        """`is_best` for solved values, in which roundoff may hide a tie. `stakes` are by pair."""
        stakes = np.nan_to_num(self.at_stake(self.best(q)) if stakes is None else stakes, posinf=0)
        of_the_best = self.best(stakes * self.is_best(q))[..., self.table.state_of_pair]
        return self.is_best(q, TIE * np.maximum(stakes, of_the_best))

    def a_best_pair(self, q: np.ndarray) -> np.ndarray:
        return self.best(np.where(self.is_best(q), np.arange(self.pairs), 0))

    def evenly(self, chosen: np.ndarray) -> np.ndarray:
        """The policy that mixes each state's chosen actions evenly."""
        return chosen / self.total(chosen)[..., self.table.state_of_pair]

    def uniform(self) -> np.ndarray:
        return self.evenly(np.ones(self.pairs))

    def mixer(self, policy: np.ndarray) -> sparse.csr_array:
        """The matrix that averages over a policy's pairs, with a row for each state."""
        pair = np.flatnonzero(policy)
        first = np.searchsorted(pair, self.table.first_pair)
        return by_rows(policy[pair].astype(float), pair, first, self.pairs)


def by_rows(values: np.ndarray, columns: np.ndarray, first: np.ndarray, width: int) -> sparse.csr_array:
    """A sparse matrix with 32-bit indices, which older SciPy's graph searches need."""
    indices = (each.astype(np.int32, copy=False) for each in (columns, first))
    return sparse.csr_array((values, *indices), shape=(len(first) - 1, width))


@lru_cache(maxsize=4)
def model_of(table: Table) -> Model:
    return Model(table)


def distances(graph: sparse.sparray, sources: np.ndarray) -> np.ndarray:
    """How many edges each node lies from the nearest of the marked nodes."""
    if not sources.any():
        return np.full(len(sources), np.inf)
    return csgraph.dijkstra(graph, indices=np.flatnonzero(sources), unweighted=True, min_only=True)


def reachable(graph: sparse.sparray, sources: np.ndarray) -> np.ndarray:
    """One search, from an added node that leads to each of the marked ones."""
    edges, size = graph.tocsr(), len(sources)
    targets = np.concatenate([edges.indices, np.flatnonzero(sources)], dtype=np.int32)
    wider = by_rows(np.ones(len(targets)), targets, np.append(edges.indptr, len(targets)), size + 1)
    found = np.zeros(size + 1, bool)
    found[csgraph.breadth_first_order(wider, size, return_predecessors=False)] = True
    return found[:-1]
