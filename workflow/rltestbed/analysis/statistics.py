"""Intervals and tests. The run is always the unit, and no run is dropped."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

LEVEL = 0.05
POWER = 0.8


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

    def half_width(self, level: float = LEVEL) -> Any:
        """Student's t. One run, or a mean that is not finite, has no interval."""
        half_width = -special.stdtrit(self.count - 1, level / 2) * self.sd / np.sqrt(self.count)
        return np.where(np.isfinite(half_width), half_width, np.nan)

    def interval(self) -> dict[str, Any]:
        half_width = self.half_width()
        return {"mean": self.mean, "ci_low": self.mean - half_width, "ci_high": self.mean + half_width}


def paired_test(a: np.ndarray, b: np.ndarray, family: int) -> dict[str, np.ndarray]:
    """Paired t tests of a - b, with runs along the first axis, under Bonferroni's correction for `family` tests."""
    differences = a - b
    differences[np.abs(differences) < 1e-11 * np.abs(a)] = 0  # roundoff must not make a winner
    moments, level = Moments.of(differences), LEVEL / family
    n, mean, sd = moments.count, moments.mean, moments.sd
    p = 2 * special.stdtr(n - 1, -np.abs(mean) / sd * np.sqrt(n))
    needed = np.square((special.ndtri(POWER) - special.ndtri(level / 2)) * sd / mean)
    # Equal differences have no t statistic, so they get the sign test.
    p = np.where(sd == 0, np.where(mean == 0, 1.0, 0.5 ** (n - 1)), p)
    needed = np.where(sd == 0, np.where(mean == 0, np.inf, 1 - np.log2(level)), needed)
    decided = p < level
    margin = np.where((sd == 0) & (mean != 0) & ~decided, np.nan, moments.half_width(level))
    return {
        "difference": mean,
        "ci_low": mean - moments.half_width(),
        "ci_high": mean + moments.half_width(),
        "family_low": mean - margin,
        "family_high": mean + margin,
        "p_adjusted": np.minimum(p * family, 1),
        "runs_needed": np.where(decided, n, np.maximum(np.ceil(needed), n + 1)),
    }


def median_interval(values: np.ndarray) -> tuple[float, float]:
    """A distribution-free interval for the median, from the order statistics."""
    ordered, n = np.sort(values), len(values)
    rank = int(np.searchsorted(special.bdtr(np.arange(n), n, 0.5), LEVEL / 2, side="right"))
    return (ordered[rank - 1], ordered[n - rank]) if rank else (np.nan, np.nan)
