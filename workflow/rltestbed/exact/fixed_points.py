"""What an on-policy learner converges to: Q = r + γ·P·Σ π_Q(a)·Q(·, a), under its own rule."""

from collections.abc import Callable

import numpy as np

from rltestbed.exact.model import Model
from rltestbed.exact.optimal import optimum
from rltestbed.exact.policies import policy_stakes, policy_values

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
        if q is not None and not any(_agree(model, policy_of(q), discount, q, other, 1e-4) for other in found):
            found.append(q)
    return found


def _action_values(model: Model, policy: np.ndarray, discount: float) -> np.ndarray:
    try:
        return model.backup(policy_values(model, policy, discount), discount)
    except np.linalg.LinAlgError:  # undiscounted, and the policy all but never ends
        return np.full(model.pairs, np.nan)


def _agree(model: Model, policy: np.ndarray, discount: float, q: np.ndarray, other: np.ndarray, share: float) -> bool:
    """Whether a policy's values are the others, to this share of what is at stake in each state."""
    if np.abs(q - other).max() > share * model.at_stake(v := model.total(policy * q)).max():  # the quick refusal
        return False
    stakes = policy_stakes(model, policy, discount, v)
    scale = np.maximum(model.at_stake(stakes), stakes[model.table.state_of_pair])
    return bool((np.abs(q - other) <= share * scale + np.finfo(float).tiny).all())


def _iterate(model: Model, policy_of: PolicyOf, discount: float, q: np.ndarray) -> np.ndarray | None:
    """Move Q towards the values of π_Q, in shorter strides whenever it starts to swing."""
    stride, last_move = 1.0, np.zeros(model.pairs)
    for round_ in range(MOST_ROUNDS):
        if not np.isfinite(q).all():
            break
        target = _action_values(model, policy := policy_of(q), discount)
        if np.isfinite(target).all() and _agree(model, policy, discount, target, q, 1e-8):
            return target
        move = np.where(np.abs(target - q) < 1e-13 * np.abs(q), 0, target - q)  # a huge value's roundoff is no swing
        stride = stride / 2 if move @ last_move < -0.5 * (last_move @ last_move) else min(1.0, stride * 1.1)
        q, last_move = q + stride * move, move
        for _ in range(min(2**round_, 128) * (stride == 1)):  # sweeps carry news across a long path
            q = model.backup(model.total(policy_of(q) * q), discount)
    return None
