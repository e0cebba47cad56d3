"""What Python cannot ask of the processor. `simulation.intrinsics` gives each its compiled form."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable)
Record = TypeVar("Record")
SELDOM_CALLED: set[Callable] = set()


def seldom(function: Function) -> Function:
    """Keep this function out of line, so that the loops that call it stay small."""
    SELDOM_CALLED.add(function)
    return function


def unsigned(index: int) -> int:
    """Compiled, an unsigned index needs no test for a count from the end."""
    return np.uint32(index)  # type: ignore[return-value]


def maximum(a: float, b: float) -> float:
    """Compiled, a loop over this uses vector instructions, as one over `max` does not."""
    return max(a, b)


def power_of_two(n: float) -> float:
    """2^n for a whole n from -1022 to 1023, and 0 for -1023. Compiled, it writes n into a number's exponent."""
    return 2.0**n if n > -1023 else 0.0


def registers() -> np.ndarray:
    """Eight zeros. Compiled, they live in registers rather than in memory."""
    return np.zeros(8)


def sum_of(registers: np.ndarray) -> float:
    """Their sum, in order. Compiled, this leads to their being held as one vector."""
    return float(np.cumsum(registers)[-1])


def scratch_copy(record: Record) -> Record:
    """The record, for changes that need not last. Compiled, a small one is copied to registers, which spares memory."""
    return record


def probably(guess: int, value: int) -> int:
    """`value`. Compiled, the processor goes ahead with `guess`, and starts again if that turns out wrong."""
    return value


def prefetch(record: object) -> None:
    """Compiled, this starts to bring a record into the cache, and does not wait for it."""
