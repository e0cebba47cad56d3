"""Holds each claim against the data."""

import math
from typing import NamedTuple

import pandas as pd

from rltestbed.analysis.comparisons import Contest
from rltestbed.analysis.statistics import Moments, paired_test
from rltestbed.analysis.tables import Tables
from rltestbed.config.claims import Claim
from rltestbed.config.metrics import METRICS
from rltestbed.core.numbers import estimate, number


class Judgement(NamedTuple):
    claim: str
    expected: str
    measured: str
    verdict: str


class Measured(NamedTuple):
    mean: float
    low: float
    high: float


def verdict(holds: bool, fails: bool) -> str:
    return "holds" if holds else "fails" if fails else "undecided"


def judge(claim: Claim, contest: Contest, tables: Tables) -> Judgement:
    metric = claim.metric or contest.experiment.main_metric
    share = not claim.reference and METRICS[metric].is_share
    subject = claim.reference or f"{metric} of {claim.agent}" + (f" at t = {claim.at}" if claim.at else "")
    expected, least, most = _expectation(claim, share)
    text = claim.text or f"{subject}: {expected}"
    named = [agent for agent in (claim.agent, claim.beats) if agent]
    tuned = any(agent not in contest.row for agent in named)
    if tuned and not contest.chosen:
        return Judgement(
            text, f"{subject} {expected}", "no best setting, as that takes an even and an odd seed", "undecided"
        )
    agents = [agent if agent in contest.row else contest.chosen[agent].name for agent in named]
    if claim.reference:
        references = tables.references
        value = float(references.value[references.name == claim.reference].max())
        found = Measured(value, value, value)
    elif claim.at:
        found = _on_curves(tables.curves, agents, metric, claim.at)
    else:
        found = _over_runs(contest, agents, metric, tuned)
    holds = least < found.low and found.high < most
    endless_loss = not claim.beats and found.mean == -math.inf
    fails = found.high <= least or found.low >= most or (endless_loss and least > -math.inf)
    measured = ("lead of " if claim.beats else "") + estimate(*found, share)
    return Judgement(text, f"{subject} {expected}", measured, verdict(holds, fails))


def _expectation(claim: Claim, share: bool) -> tuple[str, float, float]:
    """In words, and as the open range in which the whole interval must lie."""
    if claim.near is not None and claim.within:
        words = f"within {number(claim.within, share=share)} of {number(claim.near, share=share)}"
        return words, claim.near - claim.within, claim.near + claim.within
    if claim.above is not None:
        return f"above {number(claim.above, share=share)}", claim.above, math.inf
    if claim.below is not None:
        return f"below {number(claim.below, share=share)}", -math.inf, claim.below
    margin = f" by more than {number(claim.by, share=share)}" if claim.by else ""
    return f"beats {claim.beats}{margin}", claim.by, math.inf


def _over_runs(contest: Contest, agents: list[str], metric: str, held_out: bool) -> Measured:
    values = [contest.runs_of(agent, metric, held_out) for agent in agents]
    if len(values) == 1:
        return Measured(*map(float, Moments.of(values[0]).interval().values()))
    a, b = (METRICS[metric].sign * each[:, None] for each in values)
    test = paired_test(a, b, contest.family)
    return Measured(*(float(test[key][0]) for key in ("difference", "family_low", "family_high")))


def _on_curves(curves: pd.DataFrame, agents: list[str], metric: str, t: int) -> Measured:
    """Curves keep no pairs, so a lead gets the sum of the two half-widths, which is safe under any correlation."""
    at = curves[(curves.t == t) & (curves.metric == metric)].set_index("agent")
    a, *rival = (Measured(*at.loc[agent, ["mean", "ci_low", "ci_high"]]) for agent in agents)
    if not rival:
        return a
    a, b = (a, rival[0]) if METRICS[metric].sign > 0 else (rival[0], a)
    return Measured(a.mean - b.mean, a.low - b.high, a.high - b.low)
