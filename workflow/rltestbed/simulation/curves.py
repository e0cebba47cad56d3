"""The sums from which the curves' means and variances follow."""

from collections.abc import Iterator

import numpy as np

from rltestbed.core.instructions import PARTS, add_to_sum
from rltestbed.core.records import Records, Row


class Point:
    """One recorded time, on all curves."""

    t: int
    span: float  # the time since the last one
    inverse_t: float
    shift: np.ndarray  # the first run's values. Measuring from them keeps the variance exact
    sum: np.ndarray
    squares: np.ndarray

    def add(self, i: int, is_first_run: bool, values: tuple) -> None:
        """The values of the ith run in its batch."""
        if is_first_run:
            for c in range(len(values)):
                add_to_sum(self.shift, c, i, values[c])
        for c in range(len(values)):
            deviation = values[c] - self.shift[c]
            add_to_sum(self.sum, c * PARTS, i, deviation)
            add_to_sum(self.squares, c * PARTS, i, deviation * deviation)


def empty_points(times: np.ndarray, curves: int) -> Records:
    sums = {"shift": Row(0, curves + PARTS - 1)} | dict.fromkeys(("sum", "squares"), Row(0, curves * PARTS))
    points = Records(Point, {"t": 0, "span": 0.0, "inverse_t": 0.0, **sums}, len(times))
    points["t"][:], points["span"][:], points["inverse_t"][:] = times, np.diff(times, prepend=0), 1 / times
    return points


def curves_of(points: Records, runs: int, names: list[str]) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each curve's name, its means, and its sums of squared deviations from them. A curve with no name is left out."""
    total, squares = (points[row].T.copy().reshape(len(names), PARTS, -1).sum(axis=1) for row in ("sum", "squares"))
    means, m2 = points["shift"].T[: len(names)] + total / runs, np.maximum(squares - total * total / runs, 0)
    return (each for each in zip(names, means, m2, strict=True) if each[0])
