"""The tables of an experiment, or of one of its cases, with the look-ups that the report's sentences share."""

import math
from functools import cached_property
from typing import Any, NamedTuple

from rltestbed.analysis.tables import Tables
from rltestbed.config.experiment import Experiment
from rltestbed.config.metrics import METRICS
from rltestbed.core.numbers import estimate, number
from rltestbed.report.markdown import text

MOST_ROWS, MOST_DIGITS = 30, 7


class Standing(NamedTuple):
    """The agents that have a finite mean, best first: the leader, those it does not clearly beat, and the others."""

    leader: str | None
    rivals: list[str]
    beaten: list[str]

    @property
    def winner(self) -> str | None:
        """An agent is called best only if it beats every other."""
        return self.leader if self.beaten and not self.rivals else None


class Results:
    def __init__(self, experiment: Experiment, tables: Tables) -> None:
        self.experiment, self.tables, self.main = experiment, tables, experiment.main_metric
        self.entrants = {entrant.name: entrant for entrant in experiment.entrants}
        self.summary: dict[tuple, Any] = {(row.agent, row.metric): row for row in tables.summary.itertuples()}
        held_out = {(row.agent, row.metric): row for row in tables.tuning.itertuples()}
        self.scores: dict[tuple, Any] = held_out or self.summary
        self.contenders: list[str] = list(dict.fromkeys(agent for agent, _ in self.scores))
        self.tuning_lacks_seeds = experiment.keys.tune is not None and not experiment.tunes
        self._standings: dict[str, Standing] = {}

    def label(self, agent: str) -> str:
        return text(self.entrants[agent].label)

    def name(self, agent: str) -> str:
        """The label, set off for use in a sentence."""
        return f"*{self.label(agent)}*"

    def mean(self, agent: str, metric: str) -> float:
        return self.scores[agent, metric].mean if (agent, metric) in self.scores else math.nan

    def ranked(self, metric: str) -> list[str]:
        signed = {agent: METRICS[metric].sign * self.mean(agent, metric) for agent in self.contenders}
        return sorted(signed, key=lambda agent: (math.isnan(signed[agent]), -signed[agent]))

    def standing(self, metric: str) -> Standing:
        if metric not in self._standings:
            leader, *others = [a for a in self.ranked(metric) if math.isfinite(self.mean(a, metric))] or [""]
            beaten = dict.fromkeys(other for other in others if self.beats(leader, other, metric))
            rivals = [other for other in others if other not in beaten]
            self._standings[metric] = Standing(leader or None, rivals, list(beaten))
        return self._standings[metric]

    def comparison(self, a: str, b: str, metric: str) -> Any:
        """The row of two agents, whichever way round it is stored, or None."""
        return self._comparisons.get((metric, a, b)) or self._comparisons.get((metric, b, a))

    def beats(self, a: str, b: str, metric: str) -> bool:
        test = self.comparison(a, b, metric)
        return test is not None and test.verdict == ("a_better" if test.agent_a == a else "b_better")

    def reference(self, name: str, agent: str = "") -> float | None:
        return next((row.value for row in self._references if (row.name, row.agent) == (name, agent)), None)

    def baseline(self, player: str, metric: str) -> float | None:
        """What the `best` or the `random` play scores, where that is known."""
        names = f"{player}_{metric}", {"best": "optimal_value", "random": "random_value"}[player]
        return next((row.value for row in self._references if row.name in names and row.metric == metric), None)

    def score(self, agent: str, metric: str, interval: bool = False, more_digits: int = 0) -> str:
        """An agent's mean, rounded like the others'."""
        if (agent, metric) not in self.scores:
            return "n/a"
        row, whole = self.scores[agent, metric], self.summary[agent, metric]
        if whole.overflowed:
            return "overflowed"
        if math.isinf(row.mean):
            return f"median {number(whole.median)}"
        rounding = self.rounding(metric)
        rounding["digits"] += more_digits
        if interval:
            return estimate(row.mean, row.ci_low, row.ci_high, **rounding)
        return number(row.mean, (row.ci_high - row.ci_low) / 2, **rounding)

    def rounding(self, metric: str) -> dict[str, Any]:
        """A metric's scores are all rounded as the leader's is, with enough digits to show its lead."""
        (leader, _, beaten), share = self.standing(metric), METRICS[metric].is_share
        top = [self.scores[agent, metric] for agent in [leader, *beaten[:1]] if agent]
        scale = max(abs(top[0].mean) if top else 0, abs(self.baseline("best", metric) or 0))
        rough = share or any(row.ci_high - row.ci_low > scale / 20 for row in top[:1])
        for digits in range(2 if rough else 3, MOST_DIGITS + 1):
            if len({number(row.mean, share=share, digits=digits, scale=scale) for row in top}) == len(top):
                break
        return {"share": share, "digits": digits, "scale": scale}

    @cached_property
    def _comparisons(self) -> dict[tuple, Any]:
        return {(row.metric, row.agent_a, row.agent_b): row for row in self.tables.comparisons.itertuples()}

    @cached_property
    def _references(self) -> list[Any]:
        return list(self.tables.references.itertuples())


def cases_of(experiment: Experiment, tables: Tables) -> list[Results]:
    return [Results(case, tables.of_case(case.varied)) for case in experiment.cases]
