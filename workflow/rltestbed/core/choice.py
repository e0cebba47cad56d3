"""Choosing from a row of numbers. Every function returns a valid index, even if the row has overflowed."""

import math

import numpy as np

from rltestbed.core.instructions import checking, maximum
from rltestbed.core.random import Random

LONG_ROW = 32  # from here on, leaving a search early gains more than the unpredictable branch costs


def largest(values: np.ndarray) -> float:
    top = -math.inf
    for i in range(len(values)):
        if checking() and values[i] != values[i]:
            raise ValueError("a score or an estimate is NaN, as from 0/0 or inf - inf")
        top = maximum(top, values[i])
    return top


def total(values: np.ndarray) -> float:
    """A long row is summed in four parts, so that an addition need not wait for the one before."""
    a = b = c = d = -0.0
    fours = len(values) // 4 if len(values) >= LONG_ROW else 0
    for i in range(fours):
        a, b, c, d = a + values[4 * i], b + values[4 * i + 1], c + values[4 * i + 2], d + values[4 * i + 3]
    for i in range(4 * fours, len(values)):
        a += values[i]
    return (a + b) + (c + d)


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
    return position if ties <= 1 else among_equals(values, top, rng.integers(ties))


def among_equals(values: np.ndarray, value: float, skip: int) -> int:
    """The index of `value`, after so many others that equal it."""
    position = 0
    for i in range(len(values) - 1):
        skip -= values[i] == value
        position += skip >= 0
        if skip < 0 and len(values) >= LONG_ROW:
            break
    return position


def share_among_best(values: np.ndarray, share: float, out: np.ndarray) -> None:
    """Divide `share` evenly among the largest values, and give the others 0. `out` may be `values`."""
    if checking() and len(values) != len(out):
        raise ValueError("share_among_best was given `values` and `out` of different lengths")
    top = largest(values)
    ties = 0
    for i in range(len(values)):
        ties += values[i] == top
    for i in range(len(values)):
        out[i] = share / ties if values[i] == top else 0.0


def sample(weights: np.ndarray, total: float, rng: Random) -> int:
    """An index drawn in proportion to `weights`, which sum to `total`."""
    check_weights(weights, total)
    threshold = rng.random() * total
    cumulative = 0.0
    passed = 0
    for i in range(len(weights) - 1):
        cumulative += weights[i]
        passed += cumulative <= threshold
        if cumulative > threshold and len(weights) >= LONG_ROW:
            break
    return passed


def check_weights(weights: np.ndarray, expected_total: float) -> None:
    if not checking():
        return
    for i in range(len(weights)):
        if not 0 <= weights[i] < math.inf:
            raise ValueError("a chance is negative, infinite or NaN, as from 0/0")
    if not abs(total(weights) - expected_total) < 1e-6 * expected_total:
        raise ValueError("the chances do not sum to 1, or weights to the positive total that was given")


def offered(action: int, count: int) -> int:
    """The action, which must be one of `count`."""
    if checking() and not 0 <= action < count:
        raise IndexError("it chose an action that does not exist")
    return action | 0  # a fraction does not compile
