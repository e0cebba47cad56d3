"""The values of a Markov chain with rewards: V = r + γ·P·V."""

from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from rltestbed.exact.model import reachable

DENSE_UP_TO = 200


def in_endless_loop(chain: sparse.csr_array, ending: np.ndarray) -> np.ndarray:
    """The states of closed classes, which the chain neither leaves nor ends in."""
    count, component = csgraph.connected_components(chain, connection="strong")
    source, target = chain.nonzero()
    leaks = np.zeros(count, bool)
    leaks[component[source[component[source] != component[target]]]] = True
    leaks[component[ending > 0]] = True
    return ~leaks[component]


def chain_values(
    chain: sparse.csr_array, rewards: np.ndarray, ending: np.ndarray, discount: float, part: np.ndarray | None = None
) -> np.ndarray:
    """Undiscounted, a loop that pays nothing is worth 0, and any other -inf (`optimal` refuses the rest).

    `part` numbers unconnected chains. Each is solved alone, so that its values do not depend on its company.
    """
    values = np.zeros(len(rewards))
    unknown = np.ones(len(rewards), bool)
    if discount == 1:
        looping = in_endless_loop(chain, ending)
        doomed = reachable(chain.T, looping & (rewards != 0))
        values[doomed] = -np.inf
        unknown = ~looping & ~doomed
        chain = chain[unknown][:, unknown]
    system = sparse.csr_array(sparse.eye_array(chain.shape[0]) - discount * chain)
    solution = rewards[unknown]
    starts = [0] if part is None else np.flatnonzero(np.diff(part[unknown], prepend=-1)).tolist()
    row = np.repeat(np.arange(len(solution)), np.diff(system.indptr))
    for first, last in pairwise([*starts, len(solution)]):
        if last - first > DENSE_UP_TO:
            solution[first:last] = _solve_sparse(system[first:last, first:last], solution[first:last])
        else:
            entries = slice(system.indptr[first], system.indptr[last])
            dense = np.zeros((last - first, last - first))
            dense[row[entries] - first, system.indices[entries] - first] = system.data[entries]
            solution[first:last] = np.linalg.solve(dense, solution[first:last])
    values[unknown] = solution
    return values


def _solve_sparse(system: sparse.csr_array, rewards: np.ndarray) -> np.ndarray:
    """Factors fill up on a well-mixed graph, where iteration is quick. On a grid or a path it is the reverse."""
    if not _is_narrow(system):
        values = np.zeros(len(rewards))
        for _ in range(3):
            values += linalg.bicgstab(system, rewards - system @ values, rtol=1e-13, maxiter=2000)[0]
            if np.abs(rewards - system @ values).max() <= 1e-12 * np.abs(values).max() < np.inf:
                return values
    return linalg.spsolve(system.tocsc(), rewards)


def _is_narrow(system: sparse.csr_array) -> bool:
    size = system.shape[0]
    if system.nnz <= 2 * size:
        return True
    place = np.argsort(csgraph.reverse_cuthill_mckee(system))
    source, target = system.nonzero()
    return bool(np.quantile(np.abs(place[source] - place[target]), 0.9) <= 4 * np.sqrt(size))
