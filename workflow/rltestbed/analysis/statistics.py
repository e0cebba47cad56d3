"""Intervals and tests. The run is always the unit, and no run is dropped. docs/statistics.md gives the methods."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import special

LEVEL = 0.05
POWER = 0.8
FEW_RUNS = 100  # with fewer, a skewed metric's tests can err several times as often as they should
ROUNDOFF = 1e-11


class Range(NamedTuple):
    """The values that one run could give. An outcome not yet seen is taken to lie within `scale` of the mean, or
    within the mean's own size if that is more."""

    low: Any = -np.inf
    high: Any = np.inf
    scale: Any = np.inf

    def reach(self, mean: Any) -> tuple[Any, Any]:
        """How far below and above the mean that outcome could lie."""
        furthest = np.maximum(np.abs(mean), self.scale)
        return np.clip(mean - self.low, 0, furthest), np.clip(self.high - mean, 0, furthest)


SHARE = Range(0.0, 1.0)


def unseen_chance(runs: int, level: Any = LEVEL) -> Any:
    """The largest chance that an outcome can plausibly have if none of the runs showed it: about 3.7 / runs."""
    return -np.expm1(np.log(level / 2) / runs)


@dataclass
class Moments:
    """The count, mean and sum of squared deviations of some runs, for any shape of quantity."""

    count: int = 0
    mean: Any = 0.0
    m2: Any = 0.0

    @classmethod
    def of(cls, values: np.ndarray) -> "Moments":
        """Runs lie along the first axis. Equal values give a variance of exactly 0."""
        shift = np.where(np.isfinite(values[0]), values[0], 0)
        mean = shift + (values - shift).mean(axis=0)
        return cls(len(values), mean, np.square(values - mean).sum(axis=0))

    def __add__(self, other: "Moments") -> "Moments":
        """Chan, Golub and LeVeque's merge."""
        if not self.count:
            return other
        count, gap = self.count + other.count, other.mean - self.mean
        m2 = self.m2 + other.m2 + gap * gap * self.count * other.count / count
        return Moments(count, self.mean + gap * other.count / count, m2)

    @property
    def sd(self) -> Any:
        return np.sqrt(self.m2 / (self.count - 1 or np.nan))

    def half_width(self, level: Any = LEVEL) -> Any:
        """Student's t. One run, or a mean that is not finite, has no interval."""
        half_width = -special.stdtrit(self.count - 1, level / 2) * self.sd / np.sqrt(self.count)
        return np.where(np.isfinite(half_width), half_width, np.nan)

    def interval(self, possible: Range | None = None, tied: Any = False) -> dict[str, Any]:
        """Student's interval. Given the range, it also allows for an unseen outcome where the spread says too little:
        where most runs are `tied`, or all are equal, or they crowd against an end of the range as rare events do."""
        mean, half_width = self.mean, self.half_width()
        low, high = mean - half_width, mean + half_width
        if possible is not None:
            to_end = np.maximum(np.minimum(mean - possible.low, possible.high - mean), np.finfo(float).tiny)
            crowded = np.interp(np.minimum(self.sd, to_end) / to_end, [0.8, 1], [0, 1])  # gradual, so no band jumps
            weight = np.where(tied | (self.sd <= ROUNDOFF * np.abs(mean)), 1, crowded)
            (down, up), chance = possible.reach(mean), weight * unseen_chance(self.count)
            low = np.where(weight > 0, np.maximum(low - chance * down, np.minimum(possible.low, mean)), low)
            high = np.where(weight > 0, np.minimum(high + chance * up, np.maximum(possible.high, mean)), high)
        return {"mean": mean, "ci_low": low, "ci_high": high}


def mostly_tied(values: np.ndarray) -> Any:
    """Whether more than half of the runs, along the first axis, give one and the same value."""
    middle = np.partition(values, len(values) // 2, axis=0)[len(values) // 2]
    return 2 * (np.abs(values - middle) <= ROUNDOFF * np.abs(middle)).sum(axis=0) > len(values)


def describe(values: np.ndarray, possible: Range) -> dict[str, Any]:
    """One metric's runs: their number, their mean with its interval, and their standard deviation."""
    moments = Moments.of(values)
    numbers = moments.interval(possible, mostly_tied(values)) | {"sd": moments.sd}
    return {"runs": moments.count} | {name: float(number) for name, number in numbers.items()}


@np.errstate(all="ignore")
def paired_test(a: np.ndarray, b: np.ndarray, family: int, possible: Range = SHARE) -> dict[str, np.ndarray]:
    """Paired t tests of a - b, with runs along the first axis, under Bonferroni's correction for `family` tests.

    Where most differences are tied, the margin also allows for an unseen one that is as large as any seen and has the
    other sign. For differences that are all equal, this is the sign test.
    """
    differences = a - b
    differences[np.abs(differences) < ROUNDOFF * np.abs(a)] = 0  # roundoff must not make a winner
    moments, level, largest = Moments.of(differences), LEVEL / family, np.abs(differences).max(axis=0)
    n, mean, lead = moments.count, moments.mean, np.abs(moments.mean)
    reach = np.where(largest == 0, np.maximum(*possible.reach(a.mean(axis=0))), lead + largest)
    reach = np.where(mostly_tied(differences), reach, 0)

    p = np.where(lead == 0, 1.0, 2 * special.stdtr(n - 1, -lead / moments.sd * np.sqrt(n)))
    if (tied := (reach > 0) & (lead > 0) & np.isfinite(p)).any():
        p[tied] = _least_level(Moments(n, mean[tied], moments.m2[tied]), reach[tied])
    needed = np.where(p < level, n, np.where(lead == 0, np.inf, np.nan))
    if (undecided := (p >= level) & (lead > 0)).any():
        unseen = np.log(level / 2) / np.log1p(-lead[undecided] / reach[undecided])  # NaN unless tied
        for_power = runs_for_power(lead[undecided] / moments.sd[undecided], level, n + 1)
        needed[undecided] = np.fmax(for_power, np.floor(unseen) + 1)
    plain, corrected = _margin(moments, reach, LEVEL), _margin(moments, reach, level)
    return {
        "difference": mean,
        "ci_low": mean - plain,
        "ci_high": mean + plain,
        "family_low": mean - corrected,
        "family_high": mean + corrected,
        "p_adjusted": np.minimum(p * family, 1),
        "runs_needed": needed,
    }


def _margin(differences: Moments, reach: np.ndarray, level: Any) -> np.ndarray:
    return differences.half_width(level) + unseen_chance(differences.count, level) * reach


def _least_level(differences: Moments, reach: np.ndarray) -> np.ndarray:
    """The p-value: the least level at which the interval leaves out 0, by bisection on its logarithm."""
    low, high = np.full(len(reach), np.log(1e-100)), np.zeros(len(reach))
    for _ in range(40):
        middle = (low + high) / 2
        decided = _margin(differences, reach, np.exp(middle)) < np.abs(differences.mean)
        low, high = np.where(decided, low, middle), np.where(decided, middle, high)
    return np.exp(high)


def runs_for_power(effect: np.ndarray, level: float, least: int) -> np.ndarray:
    """The fewest runs with which a t test finds a mean of `effect` standard deviations, by the noncentral t."""
    runs = np.maximum(np.ceil(np.square((special.ndtri(POWER) - special.ndtri(level / 2)) / effect)), least)
    short = runs < 1e6  # the normal approximation is too low, but only by a few runs
    while short.any():
        n = runs[short]
        miss = special.nctdtr(n - 1, effect[short] * np.sqrt(n), -special.stdtrit(n - 1, level / 2))
        short[short] = miss > 1 - POWER
        runs += short
    return runs


def median_interval(values: np.ndarray) -> tuple[float, float]:
    """A distribution-free interval for the median, from the order statistics."""
    ordered, n = np.sort(values), len(values)
    rank = int(np.searchsorted(special.bdtr(np.arange(n), n, 0.5), LEVEL / 2, side="right"))
    return (ordered[rank - 1], ordered[n - rank]) if rank else (np.nan, np.nan)
