"""Holds each claim against the data."""

import math
from typing import NamedTuple

import pandas as pd

from rltestbed.analysis.comparisons import Contest
from rltestbed.analysis.tables import Tables
from rltestbed.config.claims import Claim
from rltestbed.config.experiment import Experiment
from rltestbed.config.metrics import METRICS, REFERENCES
from rltestbed.core.numbers import as_typed, estimate


class Judgement(NamedTuple):
    claim: str
    expected: str
    measured: str
    verdict: str


class Measured(NamedTuple):
    mean: float
    low: float
    high: float


class Unmeasured(Exception):
    """Why the data say nothing about a claim."""


def verdict(holds: bool, fails: bool) -> str:
    return "holds" if holds else "fails" if fails else "undecided"


def judge(claim: Claim, contest: Contest, tables: Tables) -> Judgement:
    metric = claim.metric or contest.experiment.main_metric
    share = not claim.reference and METRICS[metric].is_share
    words, least, most = _expectation(claim, share, contest.experiment)
    expected = f"{_subject(claim, metric, contest.experiment)} {words}"
    try:
        found = _measure(claim, metric, contest, tables)
    except Unmeasured as reason:
        return Judgement(claim.text or expected, expected, str(reason), "undecided")
    holds = least < found.low and found.high < most
    infinite_loss = not claim.beats and found.mean == -math.inf
    fails = found.high <= least or found.low >= most or (infinite_loss and least > -math.inf)
    measured = ("lead of " if claim.beats else "") + estimate(*found, share, digits=4)
    return Judgement(claim.text or expected, expected, measured, verdict(holds, fails))


def _subject(claim: Claim, metric: str, experiment: Experiment) -> str:
    if claim.reference:
        return REFERENCES[claim.reference]
    agent = _label(claim.agent, experiment)
    if claim.at:
        time = "episode" if experiment.protocol.episodic else "step"
        return f"{METRICS[metric].curve_title} of {agent} at {time} {claim.at:,}"
    return f"{METRICS[metric].title} of {agent}"


def _label(agent: str | None, experiment: Experiment) -> str:
    labels = {each.group: each.group_label for each in experiment.entrants}
    return (labels | {each.name: each.label for each in experiment.entrants})[agent or ""]


def _expectation(claim: Claim, share: bool, experiment: Experiment) -> tuple[str, float, float]:
    """In words, and as the open range in which the whole interval must lie."""
    if claim.near is not None and claim.within:
        words = f"is within {as_typed(claim.within, share)} of {as_typed(claim.near, share)}"
        return words, claim.near - claim.within, claim.near + claim.within
    if claim.above is not None:
        return f"is above {as_typed(claim.above, share)}", claim.above, math.inf
    if claim.below is not None:
        return f"is below {as_typed(claim.below, share)}", -math.inf, claim.below
    margin = f" by more than {as_typed(claim.by, share)}" if claim.by else ""
    return f"beats that of {_label(claim.beats, experiment)}{margin}", claim.by, math.inf


def _measure(claim: Claim, metric: str, contest: Contest, tables: Tables) -> Measured:
    if claim.reference:
        if math.isnan(value := float(tables.references.value[tables.references.name == claim.reference].max())):
            raise Unmeasured("not known for this problem")
        return Measured(value, value, value)
    named = [agent for agent in (claim.agent, claim.beats) if agent]
    tuned = any(agent not in contest.row for agent in named)
    if tuned and not contest.chosen:
        raise Unmeasured("no best setting, as that takes an even and an odd seed")
    agents = [agent if agent in contest.row else contest.chosen[agent].name for agent in named]
    at = tables.curves[(tables.curves.t == claim.at) & (tables.curves.metric == metric)] if claim.at else None
    for agent in agents:
        if not (contest.applies(agent, metric) if at is None else agent in set(at.agent)):
            raise Unmeasured(f"does not apply to {_label(agent, contest.experiment)}")
    return _over_runs(contest, agents, metric, tuned) if at is None else _on_curves(at, agents, metric)


def _over_runs(contest: Contest, agents: list[str], metric: str, held_out: bool) -> Measured:
    if len(agents) == 1:
        score = contest.score(agents[0], metric, held_out)
        return Measured(score["mean"], score["ci_low"], score["ci_high"])
    a, b = agents if METRICS[metric].sign > 0 else agents[::-1]
    test = contest.test([(a, b)], metric, held_out)
    return Measured(*(float(test[key][0]) for key in ("difference", "family_low", "family_high")))


def _on_curves(points: pd.DataFrame, agents: list[str], metric: str) -> Measured:
    """Curves keep no pairs, so a lead gets the sum of the two margins, which is safe under any correlation."""
    found = [Measured(*row) for row in points.set_index("agent").loc[agents, ["mean", "ci_low", "ci_high"]].to_numpy()]
    if len(found) == 1:
        return found[0]
    a, b = found if METRICS[metric].sign > 0 else found[::-1]
    return Measured(a.mean - b.mean, a.low - b.high, a.high - b.low)
