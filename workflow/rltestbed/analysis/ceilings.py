"""Whether an agent on a bandit did better than is possible, which shows a fault in the bandit or in the rule."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rltestbed.analysis.tables import Tables
from rltestbed.config.experiment import Experiment
from rltestbed.environments.environment import Bandit

STANDARD_ERRORS = 5


class CeilingTest(NamedTuple):
    agent: str
    metric: str
    mean: float
    ceiling: float
    margin: float  # the least excess that counts. Infinite where none would

    @property
    def exceeded(self) -> bool:
        return self.mean - self.ceiling > self.margin + 1e-8 * abs(self.ceiling)  # tables keep nine digits


def ceiling_tests(experiment: Experiment, tables: Tables) -> Iterator[CeilingTest]:
    bandit, protocol = experiment.environment, experiment.protocol
    if not isinstance(bandit, Bandit):
        return
    summary = {(row.agent, row.metric): row for row in tables.summary.itertuples() if not row.overflowed}
    over_time = tables.curves[tables.curves.metric == "reward"].groupby("agent")["mean"].var()
    for ceiling in tables.references.itertuples():
        if ceiling.name == "best_reward" and bandit.pulls_are_independent():
            for row in (row for (_, metric), row in summary.items() if metric == "reward"):
                margin = _reward_margin(bandit, row, ceiling.value, protocol.length, over_time[row.agent])
                yield CeilingTest(row.agent, "reward", row.mean, ceiling.value, margin)
        elif ceiling.name == "optimal_action_ceiling" and (row := summary.get((ceiling.agent, ceiling.metric))):
            choices = row.runs * (protocol.length - protocol.final_start)
            margin = _margin(ceiling.value * (1 - ceiling.value), choices)
            margin = margin if margin < 1 - ceiling.value else math.inf  # no share is above 1
            yield CeilingTest(row.agent, row.metric, row.mean, ceiling.value, margin)


def _reward_margin(bandit: Bandit, row: Any, ceiling: float, steps: int, variance_over_time: float) -> float:
    """The noise of rewards averages out over all pulls, but that of drawn means only over runs."""
    of_means = max(0.25 if walk.uniform else walk.spread**2 + walk.drift**2 * steps for walk in bandit.walks())
    low, high = bandit.reward_range()
    within_range = (high - ceiling) * (ceiling - low) if math.isfinite(high - low) else 0.0
    of_pulls = np.nanmax([steps * row.sd**2, row.runs * variance_over_time, within_range])
    return math.hypot(_margin(of_pulls, row.runs * steps), STANDARD_ERRORS * math.sqrt(of_means / row.runs))


def _margin(variance: float, count: int) -> float:
    """Solves excess = 5·√((variance + excess²) / count). So pulls that all agree count only as their number does."""
    spare = count - STANDARD_ERRORS**2
    return STANDARD_ERRORS * math.sqrt(variance / spare) if spare > 0 else math.inf
