"""What Python cannot ask of the processor. `simulation.intrinsics` gives each its compiled form."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

Function = TypeVar("Function", bound=Callable)
SELDOM_CALLED: set[Callable] = set()


def seldom(function: Function) -> Function:
    """Keep this function out of line, so that the loops that call it stay small."""
    SELDOM_CALLED.add(function)
    return function


def maximum(a: float, b: float) -> float:
    """Compiled, a loop over this uses vector instructions, as one over `max` does not."""
    return max(a, b)


def folded_product(a: np.uint64, b: np.uint64) -> np.uint64:
    """The two halves of the 128-bit product, combined by exclusive or."""
    high, low = divmod(int(a) * int(b), 2**64)
    return np.uint64(high ^ low)


def registers() -> np.ndarray:
    """Eight zeros. Compiled, they live in registers rather than in memory."""
    return np.zeros(8)
