"""Undiscounted totals over a limited number of steps: the units of `return` and `reward`."""

import math

import numpy as np

from rltestbed.exact.model import Model

MOST_WORK = 3e8  # about a second. Past it there is no reference, rather than an approximate one


def total_reward(model: Model, steps: int, policy: np.ndarray | None = None, restart: bool = False) -> float:
    """The policy's expected total, or with no policy the best, by backward induction. NaN if out of reach."""
    start, state_of_pair = model.table.start, model.table.state_of_pair
    v, q, gain = np.zeros(model.states), np.zeros(model.pairs), np.full(model.states, np.inf)
    for done in range(1, min(steps, int(MOST_WORK / (model.transitions.nnz + model.pairs + 5000))) + 1):
        last_v, last_q, last_gain = v, q, gain
        q = model.backup(v, 1.0)
        if restart:
            q += model.ending * (start @ v)
        v = model.best(q) if policy is None else model.total(policy * q)
        gain = v - last_v
        if done == steps:
            return float(start @ v)
        if done % 16 == 0:  # once each step adds the same, and no action is catching up, the rest follows
            noise = 1e-14 * np.abs(v).max()
            catching_up = policy is None and (q - last_q > gain[state_of_pair] + noise).any()
            if np.abs(gain - last_gain).max() <= noise and not catching_up:
                return float(start @ (v + (steps - done) * gain))
    return math.nan if steps else 0.0


def reward_per_step(model: Model, steps: int, cut_off: int, policy: np.ndarray | None = None) -> float:
    """The same for a run of `steps`, in which a new episode follows each ending and each cut-off."""
    if steps <= cut_off:
        return total_reward(model, steps, policy, restart=True) / steps
    if model.table.can_end:  # the time since the last ending would have to be part of the state
        return math.nan
    whole, rest = divmod(steps, cut_off)
    return (whole * total_reward(model, cut_off, policy) + total_reward(model, rest, policy)) / steps
