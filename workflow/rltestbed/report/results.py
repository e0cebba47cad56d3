"""An experiment's tables, with the look-ups that the report's sentences share."""

from typing import Any

import numpy as np

from rltestbed.analysis.tables import Tables
from rltestbed.config.experiment import Experiment
from rltestbed.config.metrics import METRICS
from rltestbed.core.numbers import estimate
from rltestbed.report.markdown import text

MOST_ROWS = 30


class Results:
    def __init__(self, experiment: Experiment, tables: Tables) -> None:
        self.experiment, self.tables, self.main = experiment, tables, experiment.main_metric
        self.entrants = {entrant.name: entrant for entrant in experiment.entrants}
        self.summary = {(row.agent, row.metric): row for row in tables.summary.itertuples()}
        held_out = {(row.agent, row.metric): row for row in tables.tuning.itertuples()}
        self.scores = held_out or self.summary
        self.contenders = list(dict.fromkeys(agent for agent, _ in self.scores))
        self.tuning_lacks_seeds = experiment.keys.tune is not None and not experiment.tunes

    def label(self, agent: str) -> str:
        return text(self.entrants[agent].label)

    def name(self, agent: str) -> str:
        """The label, set off for use in a sentence."""
        return f"*{self.label(agent)}*"

    def score(self, agent: str, metric: str) -> str:
        row = self.scores[agent, metric]
        return estimate(row.mean, row.ci_low, row.ci_high, METRICS[metric].is_share)

    def ranked(self, metric: str) -> list[str]:
        merit = {agent: METRICS[metric].sign * self.scores[agent, metric].mean for agent in self.contenders}
        return sorted(merit, key=lambda agent: np.inf if np.isnan(merit[agent]) else -merit[agent])

    def reference(self, name: str, agent: str = "") -> float | None:
        references = self.tables.references
        found = references.value[(references.name == name) & (references.agent == agent)]
        return float(found.iloc[0]) if len(found) else None

    def comparisons_of(self, agent: str, metric: str) -> dict[str, Any]:
        """This agent's row against each other, whichever way round it is stored."""
        rows = self.tables.comparisons
        rows = rows[(rows.metric == metric) & ((rows.agent_a == agent) | (rows.agent_b == agent))]
        return {row.agent_b if row.agent_a == agent else row.agent_a: row for row in rows.itertuples()}
