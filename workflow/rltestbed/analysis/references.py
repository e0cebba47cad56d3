"""Exact quantities, each tied to the one metric that has its units, discount and cut-off."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from rltestbed.config.experiment import Experiment
from rltestbed.environments.environment import Bandit
from rltestbed.exact import bandits

Reference = tuple[str, str, str, float]  # name, agent, metric, value

# A reference to a metric of whole runs is a level on this curve.
CURVE_OF = {
    "return": "return",
    "final_return": "return",
    "reward": "mean_reward",
    "final_optimal_action": "optimal_action",
}


def reference_tables(experiment: Experiment, references: list[Reference]) -> tuple[pd.DataFrame, pd.DataFrame]:
    known = [reference for reference in references if not math.isnan(reference[-1])]
    table = pd.DataFrame(known, columns=["name", "agent", "metric", "value"])[["name", "agent", "value", "metric"]]
    ends = np.array([1, experiment.protocol.horizon])
    lines = [
        (name, agent, CURVE_OF[metric], ends, np.full(2, value))
        for name, agent, metric, value in known
        if CURVE_OF.get(metric) in experiment.curves
    ]
    if isinstance(experiment.environment, Bandit):
        lines += _bandit_curves(experiment.environment, experiment.protocol.recorded_times())
    columns = ["name", "agent", "metric", "t", "value"]
    frames = [pd.DataFrame(dict(zip(columns, line, strict=True))) for line in lines]
    return table, pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=columns)


def bandit_references(experiment: Experiment, bandit: Bandit) -> Iterator[Reference]:
    protocol = experiment.protocol
    best, random = bandits.mean_rewards(bandit, 1, protocol.horizon)
    yield "best_reward", "", "reward", best
    yield "random_reward", "", "reward", random
    yield (
        "best_final_reward",
        "",
        "final_reward",
        bandits.mean_rewards(bandit, protocol.final_start + 1, protocol.horizon)[0],
    )
    yield "lai_robbins_rate", "", "", bandit.lai_robbins_rate() or math.nan
    share = bandits.optimal_share(bandit)
    for entrant in experiment.entrants:
        if share and (ceiling := entrant.agent.rule.optimal_action_ceiling(share)) is not None:
            yield "optimal_action_ceiling", entrant.name, "final_optimal_action", ceiling


def _bandit_curves(bandit: Bandit, times: np.ndarray) -> Iterator[tuple]:
    for name, means in zip(("best_reward", "random_reward"), bandits.means_at(bandit, times), strict=True):
        yield name, "", "reward", times, means
    if rate := bandit.lai_robbins_rate():
        yield "lai_robbins_rate", "", "regret", times, rate * np.log(times)
