"""The sums from which the curves' means and variances follow."""

from collections.abc import Iterator

import numpy as np

from rltestbed.core.records import Records, Row

MOST_CURVES = 8


class Point:
    """One recorded time, on all curves."""

    t: int
    span: float  # the time since the last one
    inverse_t: float
    runs: int
    shift: np.ndarray  # the first run's values. Measuring from them keeps the variance exact
    sum: np.ndarray
    squares: np.ndarray

    def add(self, values: tuple) -> None:
        if self.runs == 0:
            for c in range(len(values)):
                self.shift[c] = values[c]
        self.runs += 1
        for c in range(len(values)):
            deviation = values[c] - self.shift[c]
            self.sum[c] += deviation
            self.squares[c] += deviation * deviation


def empty_points(times: np.ndarray) -> Records:
    sums = dict.fromkeys(("shift", "sum", "squares"), Row(0, MOST_CURVES))
    points = Records(Point, {"t": 0, "span": 0.0, "inverse_t": 0.0, "runs": 0, **sums}, len(times))
    points["t"][:], points["span"][:], points["inverse_t"][:] = times, np.diff(times, prepend=0), 1 / times
    return points


def curves_of(points: Records, names: list[str]) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each curve's name, its means, and its sums of squared deviations from them. A curve with no name is left out."""
    for c, name in enumerate(names):
        shift, total, squares = (points[field][:, c] for field in ("shift", "sum", "squares"))
        if name:
            yield name, shift + total / points["runs"], np.maximum(squares - total * total / points["runs"], 0)
