"""What an on-policy learner converges to: Q = r + γ·P·Σ π_Q(a)·Q(·, a), under its own rule."""

from collections.abc import Callable

import numpy as np

from rltestbed.exact.model import Model
from rltestbed.exact.optimal import optimum
from rltestbed.exact.policies import policy_values

PolicyOf = Callable[[np.ndarray], np.ndarray]  # Q -> π_Q
MOST_ROUNDS = 100


def fixed_points(model: Model, policy_of: PolicyOf, discount: float, unique: bool) -> list[np.ndarray]:
    """Every solution that was found, from several starts unless there is known to be only one."""
    starts = [best := optimum(model.table, discount).q]
    if not unique:
        starts += [_action_values(model, model.uniform(), discount), -best, np.random.default_rng(0).permutation(best)]
    found: list[np.ndarray] = []
    for start in starts:
        q = _iterate(model, policy_of, discount, start)
        if q is not None and all(np.abs(q - other).max() > 1e-4 * np.abs(q).max() for other in found):
            found.append(q)
    return found


def _action_values(model: Model, policy: np.ndarray, discount: float) -> np.ndarray:
    try:
        return model.backup(policy_values(model, policy, discount), discount)
    except np.linalg.LinAlgError:  # undiscounted, and the policy all but never ends
        return np.full(model.pairs, np.nan)


def _iterate(model: Model, policy_of: PolicyOf, discount: float, q: np.ndarray) -> np.ndarray | None:
    """Move Q towards the values of π_Q, in shorter strides whenever it starts to swing."""
    stride, last_move = 1.0, np.zeros(model.pairs)
    for round_ in range(MOST_ROUNDS):
        if not np.isfinite(q).all():
            break
        target = _action_values(model, policy_of(q), discount)
        move = target - q
        if np.abs(move).max() <= 1e-8 * np.abs(target).max() < np.inf:
            return target
        stride = stride / 2 if move @ last_move < -0.5 * (last_move @ last_move) else min(1.0, stride * 1.1)
        q, last_move = q + stride * move, move
        for _ in range(min(2**round_, 128) * (stride == 1)):  # sweeps carry news across a long path
            q = model.backup(model.total(policy_of(q) * q), discount)
    return None
