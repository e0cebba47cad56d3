"""Choosing from a row of numbers. Every function returns a valid index, even if the row has overflowed."""

import math

import numpy as np

from rltestbed.core.instructions import maximum, registers, sum_of, unsigned
from rltestbed.core.random import Random

SHORT = 16  # rows up to this length are vectorised across runs, and longer ones along their length


def largest(values: np.ndarray) -> float:
    top = -math.inf
    for i in range(len(values)):
        top = maximum(top, values[i])
    return top


def total(values: np.ndarray) -> float:
    """A long row is summed in eight parts, which vectorises in the same order on every processor."""
    whole, parts = len(values) // 8 * 8 if len(values) > SHORT else 0, registers()
    for group in range(whole // 8):
        for j in range(8):
            parts[j] += values[unsigned(8 * group + j)]
    result = sum_of(parts) if whole else -0.0
    for i in range(whole, len(values)):
        result += values[i]
    return result


def normalise(weights: np.ndarray, out: np.ndarray) -> None:
    scale = 1 / total(weights)
    for i in range(len(weights)):
        out[i] = weights[i] * scale


def argmax(values: np.ndarray, rng: Random) -> int:
    """The index of the largest value, with ties broken uniformly at random."""
    top = largest(values)
    ties = position = 0
    for i in range(len(values)):
        ties += values[i] == top
        position += i if values[i] == top else 0
    if ties <= 1:
        return position
    skip = rng.integers(ties)
    position = 0
    for i in range(len(values) - 1):
        skip -= values[i] == top
        position += skip >= 0
        if skip < 0 and len(values) > SHORT:
            break
    return position


def share_among_best(values: np.ndarray, share: float, out: np.ndarray) -> None:
    """Divide `share` evenly among the largest values, and give the others 0. `out` may be `values`."""
    top = largest(values)
    ties = 0
    for i in range(len(values)):
        ties += values[i] == top
    for i in range(len(values)):
        out[i] = share / ties if values[i] == top else 0.0


def sample(weights: np.ndarray, total: float, rng: Random) -> int:
    """An index drawn in proportion to `weights`, which sum to `total`."""
    threshold = rng.random() * total
    cumulative = 0.0
    passed = 0
    for i in range(len(weights) - 1):
        cumulative += weights[i]
        passed += cumulative <= threshold
        if cumulative > threshold and len(weights) > 4 * SHORT:
            break
    return passed
