"""Tables that only bandits have."""

import numpy as np
import pandas as pd

from rltestbed.agents.estimator import Estimator
from rltestbed.analysis.statistics import Moments

PULLS = 30
FATES = "misled", "recovered", "abandoned"


def reward_weights(estimator: Estimator) -> pd.DataFrame:
    """The weight of each reward in an arm's estimate after some pulls. Pull 0 is the initial value.

    The estimate is linear in these, so each weight is the estimate when that one alone is 1.
    """
    weights = []
    for marked in range(PULLS + 1):
        probe = estimator.model_copy(update={"initial_value": float(marked == 0)})
        q, updates, tally = np.array([probe.initial_value]), np.zeros(1), np.zeros(1)
        for pull in range(1, PULLS + 1):
            probe.update(q, updates, tally, 0, float(pull == marked))
        weights.append(q[0])
    return pd.DataFrame({"pull": range(PULLS + 1), "weight": weights})


def first_impressions(fates: dict[str, np.ndarray]) -> pd.DataFrame:
    """The share of runs that each fate befell."""
    moments = Moments.of(np.column_stack([fates[fate] for fate in FATES]).astype(float))
    return pd.DataFrame({"name": FATES, "runs": moments.count} | moments.interval())
