"""Quicker forms of exp and log, for the rules, schedules and draws that spend their time in them."""

import math

import numpy as np

from rltestbed.core.instructions import power_of_two

LN2_HIGH, LN2_LOW = 0.693145751953125, 1.4286068203094173e-06  # the first has so few bits that n times it is exact
ROUNDER = 1.5 * 2.0**52  # adding it leaves no bits for a fraction
ROOT_LOGS = np.sqrt([math.nan, *map(math.log, range(1, 2**12))])


def root_log(n: int) -> float:
    """√(ln n)"""
    return ROOT_LOGS[n] if n < len(ROOT_LOGS) else math.sqrt(math.log(n))


def exp(x: float) -> float:
    """2^n · e^r with |r| ≤ ln 2 / 2, and e^r by its [6/6] Padé approximant.

    Unlike the C library's, it vectorises. It is 0 below -708.7. Above 709 it means nothing.
    """
    x = -709.0 if x < -709 else x
    n = (x * (1 / math.log(2)) + ROUNDER) - ROUNDER
    r = x - n * LN2_HIGH - n * LN2_LOW
    square = r * r
    even = (1 + 5 / 44 * square) + square * square * (1 / 792 + 1 / 665280 * square)
    odd = r * (1 / 2 + 1 / 66 * square) + square * square * (1 / 15840 * r)
    return (even + odd) / (even - odd) * power_of_two(n)


def log(x: float) -> float:
    """n·ln 2 + ln m with m near 1, and ln m = 2·artanh s by its series. It vectorises too. `x` is at least 1e-307."""
    _, n = math.frexp(x * math.sqrt(0.5))
    m = x * power_of_two(0.0 - n)
    s = (m - 1) / (m + 1)
    z = s * s
    z2, z4 = z * z, z * z * (z * z)
    low = (1 / 3 + 1 / 5 * z) + z2 * (1 / 7 + 1 / 9 * z)
    high = (1 / 11 + 1 / 13 * z) + z2 * (1 / 15 + 1 / 17 * z) + z4 * (1 / 19)
    return n * math.log(2) + (2 * s + 2 * s * z * (low + z4 * high))
