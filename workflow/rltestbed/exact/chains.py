"""The values of a Markov chain with rewards: V = r + γ·P·V.

I - γP needs no pivoting, and without it a huge value in one state leaves no roundoff in those that cannot reach it.
"""

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse import csgraph, linalg

from rltestbed.exact.model import reachable

DENSE_UP_TO = 200


def in_endless_loop(chain: sparse.csr_array, ending: np.ndarray) -> np.ndarray:
    """The states of closed classes, which the chain neither leaves nor ends in."""
    count, component = csgraph.connected_components(chain, connection="strong")
    source = component.repeat(np.diff(chain.indptr))
    leaks = np.zeros(count, bool)
    leaks[source[source != component[chain.indices]]] = True
    leaks[component[ending > 0]] = True
    return ~leaks[component]


def chain_values(chain: sparse.csr_array, rewards: np.ndarray, ending: np.ndarray, discount: float) -> np.ndarray:
    """Undiscounted, a loop that pays nothing is worth 0, and any other -inf (`optimal` refuses the rest)."""
    if discount < 1:
        return solve(discount * chain, rewards)
    looping = in_endless_loop(chain, ending)
    doomed = reachable(chain.T, looping & (rewards != 0))
    values, unknown = np.where(doomed, -np.inf, 0), ~looping & ~doomed
    if unknown.any():
        values[unknown] = solve(chain[unknown][:, unknown], rewards[unknown])
    return values


def solve(steps: sparse.csr_array, rewards: np.ndarray) -> np.ndarray:
    """V = r + steps·V"""
    if len(rewards) > DENSE_UP_TO:
        return solve_sparse(sparse.csr_array(sparse.eye_array(len(rewards)) - steps), rewards)
    factors, pivots, singular = lapack.dgetrf((np.eye(len(rewards)) - steps.toarray()).T)  # so that no rows swap
    if singular:
        raise np.linalg.LinAlgError("the chain all but never ends")
    return lapack.dgetrs(factors, pivots, rewards, trans=1)[0]


def solve_sparse(system: sparse.csr_array, rewards: np.ndarray) -> np.ndarray:
    """Factors fill up on a well-mixed graph, where iteration is quick. On a grid or a path it is the reverse."""
    if not _is_narrow(system) and (values := _by_iteration(system, rewards)) is not None:
        return values
    try:
        return linalg.splu(system.tocsc(), diag_pivot_thresh=0).solve(rewards)
    except RuntimeError as error:
        raise np.linalg.LinAlgError(error) from None


def _by_iteration(system: sparse.csr_array, rewards: np.ndarray) -> np.ndarray | None:
    """Solves again for what is left over, until each state's equation holds on its own scale."""
    values, sizes = np.zeros(len(rewards)), abs(system)
    for round_ in range(12):
        left = rewards - system @ values
        left[np.abs(left) <= 1e-13 * (np.abs(rewards) + sizes @ np.abs(values))] = 0
        if not np.isfinite(scale := np.abs(left).max()):
            break
        if scale == 0:
            return values
        if round_ == 0:
            values += scale * linalg.bicgstab(system, left / scale, rtol=1e-14, maxiter=2000)[0]
        else:  # slower, but it does not break down when few states are left
            values += scale * linalg.lgmres(system, left / scale, rtol=1e-8, atol=0, maxiter=30)[0]
    return None


def _is_narrow(system: sparse.csr_array) -> bool:
    size = system.shape[0]
    if size <= 500 or system.nnz <= 2 * size:
        return True
    place = np.argsort(csgraph.reverse_cuthill_mckee(system))
    source, target = system.nonzero()
    return bool(np.quantile(np.abs(place[source] - place[target]), 0.9) <= 4 * np.sqrt(size))
