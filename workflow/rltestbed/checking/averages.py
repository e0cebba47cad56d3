"""Expected SARSA's target: the mean of the next row under a policy, whose ε or temperature may be decaying."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from rltestbed.checking.fitting import Fit, consensus, equations, fit_step_sizes, groups, nearest_round
from rltestbed.checking.history import Updates

POLICY_COUNTS = ("constant", "episode", "step", "next_visit")


@dataclass
class Average:
    fit: Fit  # its target is NaN where best actions tie, as policies differ in how they share those
    weight_off_best: np.ndarray  # on the other actions
    epsilon: np.ndarray | None = None  # None for softmax
    total: np.ndarray | None = None  # γ·(the sum of the weights), if that varies


def ties(updates: Updates) -> np.ndarray:
    return (updates.next_row == updates.next_row.max(axis=1, keepdims=True)).sum(axis=1)


def without_bootstrap(updates: Updates) -> Fit:
    """Step sizes from the updates whose target is the reward alone under any policy."""
    return fit_step_sizes(updates, np.where(updates.next_row.any(axis=1), np.nan, 0), 0.0)


def find_average(updates: Updates, discounts: list[float]) -> Average | None:
    def guesses() -> Iterator[Average]:
        yield from _constant_epsilon(updates)
        plain = without_bootstrap(updates)
        yield from _varying_epsilon(plain)
        for discount in discounts:
            yield from _softmax(replace(plain, discount=discount))

    return next((average for average in guesses() if average.fit.explains), None)


def _best_and_mean(updates: Updates) -> tuple[np.ndarray, np.ndarray]:
    """An ε-greedy average is (1 - ε)·best + ε·mean."""
    return np.where(ties(updates) == 1, updates.next_row.max(axis=1), np.nan), updates.next_row.mean(axis=1)


def _epsilon_greedy(fit: Fit, epsilon: np.ndarray, total: np.ndarray | None = None) -> Average:
    return Average(fit, epsilon * (1 - 1 / fit.updates.next_row.shape[1]), epsilon, total)


def _constant_epsilon(updates: Updates) -> Iterator[Average]:
    best, mean = _best_and_mean(updates)
    for a, b in equations(updates, best, mean):
        if len(b) > 5 and np.isfinite(b).all():
            weights = np.linalg.lstsq(a, b)[0]
            if np.abs(a @ weights - b).sum() < 1e-3 * np.abs(b).sum():
                epsilon = weights[1] / weights.sum()
                fit = fit_step_sizes(updates, (1 - epsilon) * best + epsilon * mean, nearest_round(weights.sum()))
                yield _epsilon_greedy(fit, np.full(len(updates), epsilon))


def _varying_epsilon(plain: Fit) -> Iterator[Average]:
    """Least squares for γ·X = a·best + b·mean in each group of three or more."""
    updates = plain.updates
    best, mean = _best_and_mean(updates)
    usable = updates.ordinary & plain.known & np.isfinite(best)
    x, m, y = (np.where(usable, each, 0) for each in (best, mean, plain.bootstrap))
    for counts in POLICY_COUNTS:
        group = groups(updates, counts)
        size, xx, xm, mm, xy, my = (
            np.bincount(group, each)[group] for each in (usable, x * x, x * m, m * m, x * y, m * y)
        )
        determinant = np.where((size > 2) & (xx * mm - xm**2 > 0.01 * xx * mm), xx * mm - xm**2, np.nan)
        a, b = (xy * mm - my * xm) / determinant, (my * xx - xy * xm) / determinant
        if np.isfinite(a).any():
            discount = nearest_round(float(np.nanmedian(a + b)))
            varies = np.nanmedian(np.abs(a + b - discount)) > 1e-4
            target = np.where(updates.ordinary, (a * best + b * mean) / discount, np.nan)
            fit = replace(plain, target=target, discount=discount)
            yield _epsilon_greedy(fit, b / discount, a + b if varies else None)


def _softmax(plain: Fit) -> Iterator[Average]:
    """The average rises with the inverse temperature, so bisection finds the one that each update implies."""
    updates, wanted = plain.updates, plain.bootstrap / plain.discount
    if not plain.within_row[updates.ordinary & plain.known].all():
        return
    below_best = updates.next_row - updates.next_row.max(axis=1, keepdims=True)

    def policy(log_beta: np.ndarray) -> np.ndarray:
        weights = np.exp(np.exp(log_beta)[:, None] * below_best)
        return weights / weights.sum(axis=1, keepdims=True)

    def average(log_beta: np.ndarray) -> np.ndarray:
        return (policy(log_beta) * updates.next_row).sum(axis=1)

    log_beta = np.zeros(len(updates))
    for width in 10 / 2.0 ** np.arange(36):
        log_beta += np.where(average(log_beta) < wanted, width, -width)
    slope = (average(log_beta + 0.01) - average(log_beta - 0.01)) / 0.02
    errors = plain.tolerance / (plain.step_size * plain.discount * slope)
    for counts in POLICY_COUNTS:
        usable = updates.ordinary & (errors > 0) & (errors < 0.02)
        agreed = consensus(np.where(usable, log_beta, np.nan), errors / 100, groups(updates, counts))[0]
        fit = replace(plain, target=np.where(updates.ordinary, average(agreed), np.nan))
        if (fit.right & usable).sum() > 0.3 * usable.sum():
            yield Average(fit, (policy(agreed) * (below_best < 0)).sum(axis=1))
