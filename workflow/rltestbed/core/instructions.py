"""Plain functions that the compiler knows by name, and gives a form of its own."""

import math
from collections.abc import Callable
from contextvars import ContextVar
from typing import TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable)
SELDOM_CALLED: set[Callable] = set()
ONE_BY_ONE: set[Callable] = set()
SCRATCH = {"score"}  # rows that built-in code always writes before it reads them, so that one can serve all records
PARTS = 4
CHECKING = ContextVar("CHECKING", default=False)


def seldom(function: Function) -> Function:
    """Keep this function out of line, so that the loops that call it stay small."""
    SELDOM_CALLED.add(function)
    return function


def one_by_one(function: Function) -> Function:
    """Runs that advance together take turns in this function, which returns nothing.

    That is quicker where each has much to look up and store, or where few are concerned.
    """
    ONE_BY_ONE.add(function)
    return function


def groups(runs: int, size: int) -> range:
    """The index of each group's first run."""
    return range(0, runs, size)


def across(length: int) -> range:
    """A row's indices, for a loop of plain assignments to its items. In built-in code a run may take all at once."""
    return range(length)


def together(first: int, size: int, runs: int) -> range:
    """A group's indices. In built-in code a loop over them takes all at once, so they must not depend on each other."""
    return range(first, min(first + size, runs))


def add_to_sum(sums: np.ndarray, first: int, run: int, value: float) -> None:
    """The one way in which runs that advance together can write to what they share.

    A sum is kept in `PARTS` parts from `first` on, so that it rounds alike however many runs advance together.
    """
    sums[first + run % PARTS] += value


def checking() -> bool:
    """Whether the loop runs a user's code, and so checks indices and scores. Compiled, it is a constant."""
    return CHECKING.get()


def maximum(a: float, b: float) -> float:
    """Compiled, a loop over this uses vector instructions, as one over `max` does not."""
    return max(a, b)


def fraction(bits: np.uint64) -> float:
    """The first 52 bits, as a number from 0 up to 1. Compiled, it writes them into a float."""
    return np.int64(bits >> np.uint64(12)) * 2.0**-52


def power_of_two(n: float) -> float:
    """2^n for a whole n from -1022 to 1023, and 0 for -1023. Compiled, it writes n into a number's exponent."""
    return math.ldexp(1.0, int(n)) if n > -1023 else 0.0
