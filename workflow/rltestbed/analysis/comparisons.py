"""Which agent is better, and which setting of each is best."""

import numpy as np
import pandas as pd

from rltestbed.analysis.statistics import LEVEL, Moments, paired_test
from rltestbed.config.agents import Entrant, show_setting
from rltestbed.config.experiment import Experiment
from rltestbed.config.metrics import METRICS

TEST_COLUMNS = ["difference", "ci_low", "ci_high", "p_adjusted", "verdict", "runs_needed", "family_low", "family_high"]


class Contest:
    """Every agent's runs, side by side. With `tune`, even seeds choose the contenders and odd seeds score them."""

    def __init__(self, experiment: Experiment, runs: pd.DataFrame) -> None:
        self.experiment, entrants = experiment, experiment.entrants
        self.values = {metric: runs[metric].to_numpy().reshape(len(entrants), -1) for metric in experiment.metrics}
        self.row = {entrant.name: row for row, entrant in enumerate(entrants)}
        self.odd = np.repeat(np.array(experiment.seeds) % 2 == 1, experiment.protocol.runs)
        self.groups = experiment.groups
        self.chosen = {group: self._best(points) for group, points in self.groups.items() if experiment.tunes}
        self.contenders = list(self.chosen.values()) or entrants
        self.family = max(len(self.contenders) * (len(self.contenders) - 1) // 2 * len(experiment.metrics), 1)

    def runs_of(self, agent: str, metric: str, held_out: bool) -> np.ndarray:
        values = self.values[metric][self.row[agent]]
        return values[self.odd] if held_out else values

    def _best(self, points: list[Entrant]) -> Entrant:
        metric = self.experiment.main_metric
        scores = [METRICS[metric].sign * self.values[metric][self.row[p.name], ~self.odd].mean() for p in points]
        return points[int(np.argmax(np.nan_to_num(scores, nan=-np.inf, neginf=-np.inf)))]

    def comparisons(self) -> pd.DataFrame:
        names, parts = np.array([entrant.name for entrant in self.contenders]), []
        for metric in self.experiment.metrics:
            runs = [self.runs_of(name, metric, self.experiment.tunes) for name in names]
            at_once = max(2**20 // len(runs[0]), 1)
            for a in range(len(names)):
                for first in range(a + 1, len(names), at_once):
                    b = slice(first, first + at_once)
                    test = paired_test(runs[a][:, None], np.array(runs[b]).T, self.family)
                    winner = np.where(METRICS[metric].sign * test["difference"] > 0, "a_better", "b_better")
                    test["verdict"] = np.where(test["p_adjusted"] < LEVEL, winner, "undecided")
                    who = np.broadcast_arrays(metric, names[a], names[b])
                    parts.append(dict(zip(("metric", "agent_a", "agent_b"), who, strict=True)) | test)
        columns = ["metric", "agent_a", "agent_b", *TEST_COLUMNS]
        return pd.DataFrame({name: np.concatenate([part[name] for part in parts] or [np.empty(0)]) for name in columns})

    def tuning(self) -> pd.DataFrame:
        rows = []
        for group, best in self.chosen.items():
            for metric in self.experiment.metrics:
                scored = Moments.of(self.runs_of(best.name, metric, held_out=True))
                about = {"group": group, "agent": best.name, "metric": metric, "runs": scored.count}
                interval = {key: float(value) for key, value in scored.interval().items()}
                rows.append(about | interval | {"sd": float(scored.sd), "edge": _edges(best, self.groups[group])})
        return pd.DataFrame(rows)


def _edges(best: Entrant, points: list[Entrant]) -> str:
    """The best point's settings that lie at an end of their grid, and could go further."""
    edges = []
    for key, value in best.swept.items():
        grid = {point.swept[key] for point in points if type(point.swept[key]) in (int, float)}
        if len(grid) > 1 and value in (min(grid), max(grid)) and not _is_bound(best, key, value):
            edges.append(show_setting(key, value))
    return ", ".join(edges)


def _is_bound(point: Entrant, key: str, value: object) -> bool:
    at_most_one = key == "epsilon" or (key == "step_size" and point.agent.rule.takes_estimator)
    return (value == 0 and key in ("epsilon", "c", "initial_count", "warmup_pulls")) or (value == 1 and at_most_one)
