"""Arguments from Python, in the form that a config has."""

from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd


def plain(value: Any, is_problem: bool = False) -> Any:
    """NumPy and pandas values, tuples, ranges and paths, as a config would have them.

    DataFrames and matrices of numbers stay as they are. In a problem, a Series with labels is a mapping.
    """
    if isinstance(value, np.ndarray) and value.ndim > 1 and value.dtype.kind in "biuf":
        return value
    if is_problem and isinstance(value, pd.Series) and not isinstance(value.index, pd.RangeIndex):
        value = value.to_dict()
    if isinstance(value, dict):
        return {key if isinstance(key, tuple) else plain(key): plain(item, is_problem) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item, is_problem) for item in value]
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index):
        return value.tolist()
    return str(value) if isinstance(value, PurePath) else value
