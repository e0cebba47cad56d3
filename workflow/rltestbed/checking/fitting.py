"""Finds the α and γ with which Q(s, a) += α·(r + γ·X - Q(s, a)) explains the updates, for a guess at X.

Any one update fits some α. But α depends only on a count, such as the episode or the pair's visits, so updates at
equal counts must agree on it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rltestbed.checking.history import COUNTS, Updates

STEP_SIZE_COUNTS = ("constant", "visit", "episode", "step", "state_visit", "time", "visit episode", "visit step")
PRECISION = 1e-5  # of a target, relative to its terms; single precision is well within it


def groups(updates: Updates, counts: str) -> np.ndarray:
    """A number for each update, equal where these counts are. An unknown count makes a group of one."""
    columns = updates.counts[:, [COUNTS.index(name) for name in counts.split()]]
    keys = columns @ 10 ** (7 * np.arange(columns.shape[1]))
    keys = np.where((columns < 0).any(axis=1), -1 - np.arange(len(keys)), keys)
    return np.unique(keys, return_inverse=True)[1]


def consensus(values: np.ndarray, errors: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The value on which most of each one's group agree, and its error. NaN unless two do."""
    agreed = np.full((2, len(values)), np.nan)
    order = np.flatnonzero(np.isfinite(values))
    if len(order):
        order = order[np.lexsort((values[order], group[order]))]
        apart = (np.diff(group[order]) != 0) | (np.diff(values[order]) > errors[order][1:] + errors[order][:-1])
        starts = np.flatnonzero(np.r_[True, apart])
        sizes = np.diff(np.r_[starts, len(order)])
        runs = np.argsort(sizes, kind="stable")[(sizes < 2).sum() :]  # the largest are written last
        middles = order[starts[runs] + sizes[runs] // 2]
        agreed[:, group[middles]] = values[middles], errors[middles]
    return agreed[0, group], agreed[1, group]


@dataclass
class Fit:
    updates: Updates
    target: np.ndarray  # X, or NaN where this guess does not give one
    discount: float
    step_size: np.ndarray  # NaN where unknown
    error: np.ndarray  # of the step size
    disagree: np.ndarray  # in a group that has no step size in common

    @cached_property
    def known(self) -> np.ndarray:
        return np.isfinite(self.step_size)

    @cached_property
    def is_constant(self) -> bool:
        return bool(np.ptp(self.step_size[self.known]) <= 2 * np.nanmax(self.error))

    def value(self, target: np.ndarray | float) -> np.ndarray:
        """What each estimate would become."""
        u = self.updates
        return u.old + self.step_size * (u.reward + self.discount * target - u.old)

    @cached_property
    def tolerance(self) -> np.ndarray:
        return self.updates.noise + (np.abs(self.step_size) * PRECISION + self.error) * _size(self.updates)

    def matches(self, target: np.ndarray | float) -> np.ndarray:
        return np.abs(self.value(target) - self.updates.new) <= self.tolerance

    @cached_property
    def bootstrap(self) -> np.ndarray:
        """γ·X, as the learner had it."""
        u = self.updates
        return (u.new - u.old) / self.step_size - u.reward + u.old

    @cached_property
    def matches_an_entry(self) -> np.ndarray:
        return np.any([self.matches(column) for column in self.updates.next_row.T], axis=0)

    @cached_property
    def within_row(self) -> np.ndarray:
        ends = self.value(self.updates.next_row.min(axis=1)), self.value(self.updates.next_row.max(axis=1))
        new = self.updates.new
        return (np.minimum(*ends) - self.tolerance <= new) & (new <= np.maximum(*ends) + self.tolerance)

    @cached_property
    def right(self) -> np.ndarray:
        return self.matches(self.target)

    @cached_property
    def wrong(self) -> np.ndarray:
        return (self.known & np.isfinite(self.target) & ~self.right) | self.disagree

    @property
    def explains(self) -> bool:
        """Whether it explains every ordinary update that it can judge, and those are enough."""
        ordinary = self.updates.ordinary
        return not (self.wrong & ordinary).any() and (self.right & ordinary).sum() >= max(20, 0.15 * ordinary.sum())


def _size(updates: Updates) -> np.ndarray:
    return np.abs(updates.reward) + np.abs(updates.old) + np.abs(updates.next_row).max(axis=1)


def fit_step_sizes(updates: Updates, target: np.ndarray, discount: float) -> Fit:
    """Step sizes that depend on the simplest count, unless a later count explains clearly more updates."""
    target = np.where(updates.end == "terminated", 0, np.where(updates.end == "anywhere", np.nan, target))
    td_error = updates.reward + discount * target - updates.old
    implied = (updates.new - updates.old) / td_error
    errors = (updates.noise + np.abs(implied) * PRECISION * _size(updates)) / np.abs(td_error)
    implied = np.where((errors < 0.02 * np.abs(implied)) & (updates.new != updates.old), implied, np.nan)
    usable = np.isfinite(implied) & updates.ordinary
    best = None
    for counts in STEP_SIZE_COUNTS:
        group = groups(updates, counts)
        step_size, error = consensus(implied, errors, group)
        disagree = usable & np.isnan(step_size) & (np.bincount(group, usable)[group] > 1)
        fit = Fit(updates, target, discount, step_size, error, disagree)
        if best is None or (best.wrong & fit.right).sum() > 2 + (best.right & fit.wrong).sum():
            best = fit
        if not best.wrong.any():
            break
    assert best
    return best


def equations(updates: Updates, *terms: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each count, A and b such that A·w = b if γ·X = w·terms. Each row is two updates with one α, which cancels."""
    change, rest, features = updates.new - updates.old, updates.reward - updates.old, np.column_stack(terms)
    usable = np.flatnonzero(updates.ordinary & np.isfinite(features).all(axis=1) & (change != 0))
    for counts in STEP_SIZE_COUNTS:
        group = groups(updates, counts)
        order = usable[np.argsort(group[usable], kind="stable")]
        together = np.diff(group[order]) == 0
        i, j = order[:-1][together], order[1:][together]
        yield change[i, None] * features[j] - change[j, None] * features[i], change[j] * rest[i] - change[i] * rest[j]


def fit_discount(updates: Updates, target: np.ndarray) -> float | None:
    """The γ on which most pairs of updates agree. 0 is the last resort, as any update from an entry of 0 fits it."""
    best: tuple[int, float | None] = (2, None)
    for a, b in equations(updates, target):
        discounts = b / a[:, 0]
        discounts = discounts[np.isfinite(discounts)]
        if (zero := np.abs(discounts) < 1e-3).sum() < 0.95 * len(discounts):
            discounts = discounts[~zero]
        if len(discounts):
            values, sizes = np.unique(discounts.round(4), return_counts=True)
            near = discounts[np.abs(discounts - values[sizes.argmax()]) < 1e-4]
            if len(near) > best[0]:
                best = len(near), nearest_round(float(np.median(near)))
            if len(near) == len(discounts) > 30:
                break
    return best[1]


def nearest_round(value: float) -> float:
    """The number with three decimals that this is, but for rounding error; otherwise the value itself."""
    return round(value, 3) + 0.0 if abs(value - round(value, 3)) < 1e-5 else value
