"""Whether errors vanish as runs grow longer: a sequential test with three outcomes."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from rltestbed.analysis.statistics import Moments

FALSE_POSITIVE_RATE = 1e-5  # for one value at one length. A learner faces 48 such tests at most
SURELY_CLOSING, PERHAPS_CLOSING = 0.05, 0.25  # the last lengthening's gain, as a share of the error that is left


class Check(NamedTuple):
    verdict: str  # passes, fails or untested
    detail: str


class Convergence(NamedTuple):
    outcome: Literal["reached", "missed", "overflow", "still closing", "borderline"]
    worst: int  # the value with the largest error


def convergence(errors_by_length: Iterable[np.ndarray], tolerance: float, patience: int = 3) -> Convergence:
    """Each array has a row for each run. The next is asked for only if those so far do not decide.

    A miss takes at least `patience` lengths.
    """
    seen = []
    for errors in errors_by_length:
        seen.append(errors)
        moments = Moments.of(errors)
        gap, worst = np.abs(moments.mean), int(np.argmax(np.abs(moments.mean)))
        if not np.isfinite(errors).all():
            return Convergence("overflow", worst)
        if (gap + moments.half_width() <= tolerance).all():
            return Convergence("reached", worst)
        outside = (gap - moments.half_width(FALSE_POSITIVE_RATE))[worst] > tolerance
        if outside and len(seen) >= patience and _has_settled(*(each[:, worst] for each in seen[-3:])):
            return Convergence("missed", worst)
    return Convergence("still closing" if outside else "borderline", worst)


def _has_settled(short: np.ndarray, medium: np.ndarray, long: np.ndarray) -> bool:
    """A very slow learner gains little, but more with each lengthening than with the one before."""
    gap = abs(long.mean())
    gain, earlier_gain = Moments.of((medium - long) * np.sign(long.mean())), abs((short - medium).mean())
    least, most = gain.mean - gain.half_width(), gain.mean + gain.half_width()
    return bool(least <= min(SURELY_CLOSING * gap, earlier_gain + 1e-12 * gap) and most < PERHAPS_CLOSING * gap)
