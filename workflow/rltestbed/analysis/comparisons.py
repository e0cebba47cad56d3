"""Which agent is better, and which setting of each is best."""

from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from rltestbed.analysis.measures import Measures
from rltestbed.analysis.statistics import LEVEL, describe, paired_test
from rltestbed.config.agents import Entrant, show_setting
from rltestbed.config.experiment import Experiment
from rltestbed.config.metrics import METRICS
from rltestbed.core.errors import StudyError

TEST_COLUMNS = ["difference", "ci_low", "ci_high", "p_adjusted", "verdict", "runs_needed", "family_low", "family_high"]
ALL_PAIRS_UP_TO = 32
QUANTILES = {"q05": 5, "q25": 25, "q75": 75, "q95": 95}


class Contest:
    """Every agent's runs, side by side. With `tune`, even seeds choose the contenders and odd seeds score them."""

    def __init__(self, experiment: Experiment, runs: pd.DataFrame, measures: Measures) -> None:
        self.experiment, self.measures, entrants = experiment, measures, experiment.entrants
        self.values = {metric: runs[metric].to_numpy().reshape(len(entrants), -1) for metric in experiment.metrics}
        self.overflowed = runs.overflowed.to_numpy().reshape(len(entrants), -1).sum(axis=1)
        self.absent = {metric: np.isnan(values).all(axis=1) for metric, values in self.values.items()}
        self.row = {entrant.name: row for row, entrant in enumerate(entrants)}
        self.odd = np.repeat(np.array(experiment.seeds) % 2 == 1, experiment.protocol.runs)
        self.groups = experiment.groups
        self.chosen = {group: self._best(points) for group, points in self.groups.items() if experiment.tunes}
        self.contenders = list(self.chosen.values()) or entrants
        counts = [len(self._contenders_with(metric)) for metric in experiment.metrics]
        self.family = max(sum(count * (count - 1) // 2 for count in counts), 1)  # tests, for Bonferroni's correction

    def applies(self, agent: str, metric: str) -> bool:
        """Whether the agent has this metric: `q_error` needs a Q table, for example. Overflow only hides it."""
        return not self.absent[metric][self.row[agent]] or self.overflowed[self.row[agent]] == len(self.odd)

    def runs_of(self, agent: str, metric: str, held_out: bool) -> np.ndarray:
        values = self.values[metric][self.row[agent]]
        return values[self.odd] if held_out else values

    def score(self, agent: str, metric: str, held_out: bool) -> dict:
        return describe(self.runs_of(agent, metric, held_out), self.measures.range(metric))

    def test(self, pairs: list[tuple[str, str]], metric: str, held_out: bool) -> dict[str, np.ndarray]:
        a, b = (
            np.array([self.runs_of(name, metric, held_out) for name in side]).T for side in zip(*pairs, strict=True)
        )
        return paired_test(a, b, self.family, self.measures.range(metric))

    def summary(self) -> pd.DataFrame:
        rows = []
        for agent, row in self.row.items():
            for metric in self.experiment.metrics:
                if self.applies(agent, metric):
                    values, about = self.values[metric][row], {"agent": agent, "metric": metric}
                    counts = {"infinite": int(np.isinf(values).sum()), "overflowed": int(self.overflowed[row])}
                    rows.append(about | self.score(agent, metric, held_out=False) | _spread(values) | counts)
        return pd.DataFrame([{"experiment": self.experiment.name} | row for row in rows])

    def comparisons(self) -> pd.DataFrame:
        parts, at_once = [], max(2**20 // len(self.odd), 1)
        all_pairs = self._pairs()
        for metric in self.experiment.metrics:
            measured = set(self._contenders_with(metric))
            pairs = [pair for pair in all_pairs if measured.issuperset(pair)]
            for first in range(0, len(pairs), at_once):
                test = self.test(some := pairs[first : first + at_once], metric, self.experiment.tunes)
                winner = np.where(METRICS[metric].sign * test["difference"] > 0, "a_better", "b_better")
                test["verdict"] = np.where(test["p_adjusted"] < LEVEL, winner, "undecided")
                a, b = np.array(some).T
                parts.append({"metric": np.full(len(some), metric), "agent_a": a, "agent_b": b} | test)
        columns = ["metric", "agent_a", "agent_b", *TEST_COLUMNS]
        return pd.DataFrame({name: np.concatenate([part[name] for part in parts] or [np.empty(0)]) for name in columns})

    def tuning(self) -> pd.DataFrame:
        rows = []
        for group, best in self.chosen.items():
            edge = _edges(best, self.groups[group])
            for metric in self.experiment.metrics:
                if self.applies(best.name, metric):
                    about = {"group": group, "agent": best.name, "metric": metric}
                    rows.append(about | self.score(best.name, metric, held_out=True) | {"edge": edge})
        return pd.DataFrame(rows)

    def _contenders_with(self, metric: str) -> list[str]:
        return [entrant.name for entrant in self.contenders if self.applies(entrant.name, metric)]

    def _pairs(self) -> list[tuple[str, str]]:
        """All pairs; or among many, the leader against each and each against the next in rank.

        These are picked by their results, so the correction is still for all pairs.
        """
        names = [entrant.name for entrant in self.contenders]
        if len(names) <= ALL_PAIRS_UP_TO:
            return list(combinations(names, 2))
        scored = self.odd if self.experiment.tunes else np.ones_like(self.odd)
        leader, *rest = np.argsort(-self._signed_means(names, scored), kind="stable").tolist()
        places = {*((leader, other) for other in rest), *pairwise(rest)}
        return [(names[a], names[b]) for a, b in sorted(map(sorted, places))]

    def _best(self, points: list[Entrant]) -> Entrant:
        names, metric = [point.name for point in points], self.experiment.main_metric
        if len(points) > 1 and not any(self.applies(name, metric) for name in names):
            raise StudyError(f"{metric} does not apply to {points[0].group}, so it cannot choose its setting", "tune")
        return points[int(np.argmax(self._signed_means(names, ~self.odd)))]

    def _signed_means(self, agents: list[str], runs: np.ndarray) -> np.ndarray:
        """Each agent's mean of the main metric over these runs, signed so that more is better."""
        metric = self.experiment.main_metric
        means = np.array([self.values[metric][self.row[agent], runs].mean() for agent in agents])
        return np.where(np.isnan(means), -np.inf, METRICS[metric].sign * means)


def _spread(values: np.ndarray) -> dict[str, float]:
    """The median and quantiles, read off the sorted runs, so that an infinite run does them no harm."""
    ordered, n = np.sort(values), len(values)
    spread = {"median": (ordered[(n - 1) // 2] + ordered[n // 2]) / 2}
    spread |= {name: ordered[(n * percent - 1) // 100] for name, percent in QUANTILES.items()}
    return {name: np.nan if np.isnan(ordered[-1]) else float(value) for name, value in spread.items()}


def _edges(best: Entrant, points: list[Entrant]) -> str:
    """The best point's settings that lie at an end of their grid, and could go further."""
    edges = []
    for key, value in best.swept.items():
        grid = {point.swept[key] for point in points if type(point.swept[key]) in (int, float)}
        if len(grid) > 1 and value in (min(grid), max(grid)) and not best.is_at_bound(key, value):
            edges.append(show_setting(key, value))
    return ", ".join(edges)
