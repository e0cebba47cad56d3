"""The sums from which the curves' means and variances follow."""

from collections.abc import Iterator

import numpy as np

from rltestbed.core.instructions import add_to
from rltestbed.core.records import Records, Row

MOST_CURVES = 8


class Point:
    """One recorded time, on all curves."""

    t: int
    span: float  # the time since the last one
    inverse_t: float
    shift: np.ndarray  # the first run's values. Measuring from them keeps the variance exact
    sum: np.ndarray
    squares: np.ndarray

    def add(self, is_first_run: bool, first: int, a: float, b: float, c: float, d: float) -> None:
        """One run's values on four curves, from curve `first` on. Four numbers fill a vector."""
        if is_first_run:
            add_to(self.shift, first, (1.0 * a, 1.0 * b, 1.0 * c, 1.0 * d))
        shift = self.shift
        a, b, c, d = a - shift[first], b - shift[first + 1], c - shift[first + 2], d - shift[first + 3]
        add_to(self.sum, first, (a, b, c, d))
        add_to(self.squares, first, (a * a, b * b, c * c, d * d))


def empty_points(times: np.ndarray) -> Records:
    sums = dict.fromkeys(("shift", "sum", "squares"), Row(0, MOST_CURVES))
    points = Records(Point, {"t": 0, "span": 0.0, "inverse_t": 0.0, **sums}, len(times))
    points["t"][:], points["span"][:], points["inverse_t"][:] = times, np.diff(times, prepend=0), 1 / times
    return points


def curves_of(points: Records, runs: int, names: list[str]) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each curve's name, its means, and its sums of squared deviations from them. A curve with no name is left out."""
    for c, name in enumerate(names):
        shift, total, squares = (points[field][:, c] for field in ("shift", "sum", "squares"))
        if name:
            yield name, shift + total / runs, np.maximum(squares - total * total / runs, 0)
