"""Undiscounted totals over a limited number of steps: the units of `return`, `reward` and `regret`."""

import numpy as np

from rltestbed.exact.model import Model

MOST_WORK = 3e8  # about a second. Past it there is no reference, rather than an approximate one
ROUNDOFF = 1e-14


def total_reward(model: Model, steps: int, policy: np.ndarray | None = None) -> float:
    """The expected total of one episode of at most `steps`: the policy's, or with no policy the best."""
    return float(_totals(model, np.array([steps]), policy, restart=False)[0])


def reward_per_step(model: Model, steps: int, cut_off: int, policy: np.ndarray | None = None) -> float:
    return float(run_totals(model, np.array([steps]), cut_off, policy)[0]) / steps


def best_totals(model: Model, times: np.ndarray, cut_off: int) -> np.ndarray:
    return run_totals(model, np.asarray(times), cut_off, None)


def run_totals(model: Model, times: np.ndarray, cut_off: int, policy: np.ndarray | None) -> np.ndarray:
    """The totals of runs of these lengths, in which a new episode follows each ending and each cut-off."""
    if model.table.can_end:  # past the cut-off, the time since the last ending would have to be part of the state
        known = times <= cut_off
        return np.where(known, _totals(model, times * known, policy, restart=True), np.nan)
    whole, rest = np.divmod(times, cut_off)
    totals = _totals(model, np.append(rest, cut_off * whole.any()), policy, restart=False)
    return np.where(whole, whole * totals[-1], 0) + totals[:-1]


def _totals(model: Model, times: np.ndarray, policy: np.ndarray | None, restart: bool) -> np.ndarray:
    """Backward induction, for each number of steps at once. NaN where it would take too long."""
    start, state_of_pair = model.table.start, model.table.state_of_pair
    v, q, gain = np.zeros(model.states), np.zeros(model.pairs), np.full(model.states, np.inf)
    totals, slope = [0.0], np.nan
    for done in range(1, min(times.max(), int(MOST_WORK / (model.transitions.nnz + model.pairs + 5000))) + 1):
        last_v, last_q, last_gain = v, q, gain
        q = model.backup(v, 1.0)
        if restart:
            q += model.ending * totals[-1]
        v = model.best(q) if policy is None else model.total(policy * q)
        gain = v - last_v
        totals.append(start @ v)
        if done % 16 == 0:  # once each step adds the same, and no action is catching up, the rest follows
            noise = ROUNDOFF * (model.at_stake(last_v) + restart * model.ending * (start @ np.abs(last_v)))
            own_noise = model.best(noise * (model.is_best(q) if policy is None else policy > 0))
            catching_up = policy is None and (q - last_q > (gain + own_noise)[state_of_pair] + noise).any()
            if (np.abs(gain - last_gain) <= own_noise).all() and not catching_up:
                slope = start @ gain
                break
    known = np.minimum(times, len(totals) - 1)
    return np.array(totals)[known] + np.where(times > known, (times - known) * slope, 0)
