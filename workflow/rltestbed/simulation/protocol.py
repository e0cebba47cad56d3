"""How an experiment's jobs run, and what they record."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

EVERY_STEP_UP_TO = 5000
PATH_PAIRS, PATH_RUNS = (16, 100)  # Q-values are followed through time in MDPs this small, in this many runs a job


@lru_cache(maxsize=32)
def _recorded_times(length: int) -> np.ndarray:
    if length <= EVERY_STEP_UP_TO:
        return np.arange(1, length + 1)
    evenly = np.arange(1, 1001) * length // 1000
    return np.union1d(evenly, np.geomspace(1, length, 500).round().astype(np.int64))


@dataclass(frozen=True)
class Protocol:
    length: int  # steps or episodes
    episodic: bool
    discount: float
    cut_off: int
    runs: int
    final_fraction: float
    record_runs: int
    horizon: int = 0  # the step at which each episode ends at the latest, if there is one

    @property
    def final_start(self) -> int:
        """The last time before the final fraction."""
        return self.length - max(round(self.final_fraction * self.length), 1)

    def recorded_times(self) -> np.ndarray:
        return _recorded_times(self.length)

    def path_times(self, pairs: int) -> list[int]:
        if pairs > PATH_PAIRS:
            return []
        return np.unique(np.geomspace(1, self.length, 100).round().astype(np.int64)).tolist()
