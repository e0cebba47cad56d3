"""What the best arm and a random arm pay, on average over a bandit's possible means."""

import numpy as np
from scipy import special

from rltestbed.environments.environment import Bandit, Walk


def expected_maximum(centers: list[float] | np.ndarray, spread: float) -> float:
    """E[max] of independent normals: the lower limit plus the integral of 1 - Π Φ((x - center) / spread)."""
    values, counts = np.unique(centers, return_counts=True)
    if spread == 0:
        return float(values[-1])
    z = np.linspace(-7, 9, 129)  # the trapezoid rule is all but exact on so smooth a curve
    near = values > values[-1] - 14 * spread
    leads = (values[-1] - values[near]) / spread
    below = np.exp([special.log_ndtr(each + leads) @ counts[near] for each in z])
    return float(values[-1] + spread * (z[0] + np.trapezoid(1 - below, z)))


def means_at(bandit: Bandit, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the best arm, and of a random arm, at each of these steps."""
    best, random = np.empty((2, len(times)))
    for walk in bandit.walks():
        later = times >= walk.first
        best[later], random[later] = _best_on_walk(walk, times[later]), np.mean(walk.centers)
    return best, random


def mean_rewards(bandit: Bandit, first: int, last: int) -> tuple[float, float]:
    """The reward per step, from step `first` to step `last`, of the best arm and of a random arm."""
    walks, best, random = bandit.walks(), 0.0, 0.0
    for walk, end in zip(walks, [*(walk.first - 1 for walk in walks[1:]), last], strict=True):
        low, high = max(walk.first, first), min(end, last)
        if (steps := high - low + 1) > 0:
            points = min(steps, 100_000)  # every step, or the midpoints of that many equal spans
            best += steps * _best_on_walk(walk, low - 0.5 + (np.arange(points) + 0.5) * steps / points).mean()
            random += steps * float(np.mean(walk.centers))
    return best / (last - first + 1), random / (last - first + 1)


def optimal_share(bandit: Bandit) -> float | None:
    """The share of arms that are optimal, if it is the same at every step."""
    counts = {1 if walk.is_drawn or walk.drift else walk.centers.count(max(walk.centers)) for walk in bandit.walks()}
    return counts.pop() / bandit.estimates() if len(counts) == 1 else None


def _best_on_walk(walk: Walk, times: np.ndarray) -> np.ndarray:
    if walk.uniform:  # the largest of k uniform draws has the mean k / (k + 1)
        return np.full(len(times), len(walk.centers) / (len(walk.centers) + 1))
    if not walk.drift or not len(times):
        return np.full(len(times), expected_maximum(walk.centers, walk.spread))
    spreads = np.hypot(walk.spread, np.sqrt(times - walk.first) * walk.drift)
    if len(set(walk.centers)) == 1:
        return walk.centers[0] + spreads * expected_maximum(np.zeros(len(walk.centers)), 1)
    best, moved = np.full(len(times), max(walk.centers), float), spreads > 0
    if moved.any():  # it is smooth in the logarithm of the spread, so a polynomial through a few points follows it
        logs, centers = np.log(spreads[moved]), np.array(walk.centers)
        span = logs.min() - 0.01, logs.max() + 0.01
        exact = np.vectorize(lambda log: expected_maximum(centers, np.exp(log)))
        best[moved] = np.polynomial.Chebyshev.interpolate(exact, 6 + int(5 * np.ptp(logs)), span)(logs)
    return best
