"""The sums from which a curve's means and variances follow, kept for each recorded time."""

import numpy as np

from rltestbed.core.instructions import registers, sum_of
from rltestbed.simulation.lanes import count

SHIFT, SUM, SQUARES = range(3)


def accumulate(sums: np.ndarray, runs: np.ndarray, opening: bool) -> None:
    """Add the runs' present values to each curve. Measuring from one run's value keeps the variance exact."""
    for c in range(len(runs[0].now)):
        if opening:
            sums[c, SHIFT] = runs[0].now[c]
        totals, squares = registers(), registers()  # always eight, so that no sum depends on the vector width
        for group in range(count(runs) // 8):
            for j in range(8):
                deviation = runs[8 * group + j].now[c] - sums[c, SHIFT]
                totals[j] += deviation
                squares[j] += deviation * deviation
        for i in range(count(runs) // 8 * 8, count(runs)):
            deviation = runs[i].now[c] - sums[c, SHIFT]
            sums[c, SUM] += deviation
            sums[c, SQUARES] += deviation * deviation
        sums[c, SUM] += sum_of(totals)
        sums[c, SQUARES] += sum_of(squares)


def moments(sums: np.ndarray, runs: int) -> tuple[np.ndarray, np.ndarray]:
    """The means, and the sums of squared deviations from them."""
    shift, total, squares = sums
    return shift + total / runs, np.maximum(squares - total * total / runs, 0)
