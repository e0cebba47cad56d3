"""The second article's published values, its four conclusions and its open questions."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from rltestbed.agents.agent import Agent
from rltestbed.analysis.claims import Judgement, verdict
from rltestbed.analysis.tables import Tables
from rltestbed.config.experiment import Experiment
from rltestbed.core.numbers import number, rounded
from rltestbed.report.markdown import blocks, folded, listed, table, text
from rltestbed.studies._article import LEARNERS, PAIRS, PUBLISHED, cells, fits_the_article
from rltestbed.studies._slipped_sarsa import is_it_a_bug, more_on_the_slip

EQUALLY_FAST = 2  # a factor


class Learned:
    """Our Q-values, by learner and rule."""

    def __init__(self, experiment: Experiment, tables: Tables) -> None:
        self.tolerance = float(tables.q_values.tolerance.max()) if len(tables.q_values) else 0.0
        self.values: dict[tuple[str, str], pd.DataFrame] = {}
        self.agent: dict[tuple[str, str], str] = {}
        for entrant in (each for each in experiment.entrants if isinstance(each.agent, Agent)):
            settings = entrant.agent.settings()
            rule = f"ε = {settings['epsilon']}" if "epsilon" in settings else str(settings["explore"])
            key = (str(settings["learner"]), rule if (settings["learner"], rule) not in self.agent else entrant.name)
            rows = tables.q_values[tables.q_values.agent == entrant.name]
            self.values[key], self.agent[key] = rows.set_index(["state", "action"]).loc[PAIRS], entrant.name

    def rules(self, learner: str) -> list[str]:
        return [rule for who, rule in self.values if who == learner]

    def gaps(self, compared: list[tuple]) -> pd.DataFrame:
        """How far apart each two agents are, at every (state, action) pair that neither under-visits."""
        rows = []
        for a, b in compared:
            for pair, x, y in zip(PAIRS, self.values[a].itertuples(), self.values[b].itertuples(), strict=True):
                if "under-visited" not in (x.verdict, y.verdict):
                    gap, margin = abs(x.mean - y.mean), (x.ci_high - x.mean) + (y.ci_high - y.mean)
                    rows.append((a, b, ", ".join(pair), gap, gap - margin, gap + margin))
        return pd.DataFrame(rows, columns=["a", "b", "pair", "gap", "low", "high"]).dropna()


def claims(experiment: Experiment, tables: Tables) -> Iterator[Judgement]:
    if not fits_the_article(experiment):
        return
    ours = Learned(experiment, tables)
    same_rule = [
        (("sarsa", rule), ("q_learning", rule)) for rule in ours.rules("sarsa") if rule in ours.rules("q_learning")
    ]
    q_learners = list(combinations([("q_learning", rule) for rule in ours.rules("q_learning")], 2))
    sarsas = list(combinations([("sarsa", rule) for rule in ours.rules("sarsa") if rule != "uniform"], 2))
    yield _on_gaps("The two learners can end far apart", ours, same_rule, apart=True)
    yield _on_gaps("Q-learning's values do not depend on the rule", ours, q_learners, apart=False)
    yield _on_gaps("SARSA's values differ only under the uniform rule", ours, sarsas, apart=False)
    yield _on_speed("The rules converge about equally fast", ours, tables.settling)


def finding(experiment: Experiment, tables: Tables) -> str:
    judged = [each.verdict for each in claims(experiment, tables)]
    if not judged:
        return ""
    return (
        "The article's SARSA very probably has a bug. "
        f"A reconstruction of its problem supports {judged.count('holds')} of its {len(judged)} conclusions."
    )


def answer(experiment: Experiment, tables: Tables) -> str:
    return is_it_a_bug(experiment) if fits_the_article(experiment) else ""


def write(experiment: Experiment, tables: Tables) -> str:
    if not fits_the_article(experiment):
        return "This appendix needs the politician's two states and two actions, a discount below 1, and no `vary`."
    ours = Learned(experiment, tables)
    return blocks(
        _why_sarsa_differs(ours),
        folded("Our values beside the article's", _beside_the_article(ours), more_on_the_slip(experiment)),
        folded("How the article's conclusions were tested", _how_tested(ours, tables)),
    )


def _title(key: tuple[str, str]) -> str:
    return f"{LEARNERS.get(key[0], key[0])}, {key[1].replace('ucb', 'UCB')}"


def _on_gaps(claim: str, ours: Learned, compared: list[tuple], apart: bool) -> Judgement:
    gaps = ours.gaps(compared)
    expected = f"{'Some' if apart else 'No'} gap between well-visited Q-values is above {ours.tolerance:.2f}"
    if gaps.empty:
        return Judgement(claim, expected, "nothing to compare", "undecided")
    widest = gaps.loc[gaps.gap.idxmax()]
    differ, agree = bool((gaps.low > ours.tolerance).any()), bool((gaps.high <= ours.tolerance).all())
    measured = f"widest gap {widest.gap:.2f}, at {widest.pair}: {_title(widest.a)} against {_title(widest.b)}"
    measured += f"; {len(gaps)} of {len(compared) * len(PAIRS)} gaps are between well-visited pairs"
    return Judgement(claim, expected, measured, verdict(differ, agree) if apart else verdict(agree, differ))


def _on_speed(claim: str, ours: Learned, settling: pd.DataFrame) -> Judgement:
    expected = f"Under each learner, median settling steps are within a factor of {EQUALLY_FAST}"
    rows = settling.set_index("agent")
    by_learner = {who: rows.loc[[ours.agent[who, rule] for rule in ours.rules(who)]] for who in LEARNERS}
    by_learner = {who: own for who, own in by_learner.items() if len(own) > 1}
    if not by_learner:
        return Judgement(claim, expected, "nothing to compare", "undecided")
    ends = [(own.ci_low, own.ci_high) for own in by_learner.values()]
    holds = all(high.max() <= EQUALLY_FAST * low.min() and np.isfinite(high).all() for low, high in ends)
    fails = any(low.max() > EQUALLY_FAST * high.min() for low, high in ends)
    spans = {LEARNERS[who]: map(_step, own["median"].agg(["min", "max"])) for who, own in by_learner.items()}
    measured = "; ".join(f"{who} {least} to {most}" for who, (least, most) in spans.items())
    return Judgement(claim, expected, f"medians: {measured}", verdict(holds, fails))


def _step(step: float) -> str:
    return "never" if np.isinf(step) else rounded(step, 2)


def _beside_the_article(ours: Learned) -> str:
    rows = []
    for key, values in sorted(ours.values.items(), key=lambda item: item[0][0] != "sarsa"):
        marks = [" †" if each == "under-visited" else "" for each in values.verdict]
        learned = [
            f"{row.mean:.2f}{mark} ({row.visits:,.{int(row.visits < 10)}f})"
            for row, mark in zip(values.itertuples(), marks, strict=True)
        ]
        rows += [[text(_title(key)), "ours (visits)", *learned], ["", "exact", *cells(values.fixed_point)]]
        rows += [["", "published", *cells(PUBLISHED[key])]] if key in PUBLISHED else []
    return (
        "The published values are the article's, from one run each. Ours are means over runs of the reconstructed "
        "problem, and the exact ones are each agent's own fixed point in it. "
        "† marks a pair that is under-visited, or learns from one that is.\n\n"
        + table(["Agent", "Values", *map(", ".join, PAIRS)], rows, left=2)
    )


def _how_tested(ours: Learned, tables: Tables) -> str:
    settling, rows = tables.settling.set_index("agent"), []
    for key, agent in sorted(ours.agent.items(), key=lambda item: item[0][0] != "sarsa"):
        suboptimal = 1 - tables.optimal_share(agent)
        row, used = settling.loc[agent], int((ours.values[key].verdict != "under-visited").sum())
        interval = f"{_step(row['median'])} ({_step(row.ci_low)} to {_step(row.ci_high)})"
        rows.append([text(_title(key)), used, interval, number(row.never, share=True), number(suboptimal, share=True)])
    header = [
        "Agent",
        "Pairs tested",
        "Median settling step (95% interval)",
        "Runs that never settle",
        "Runs that end with a suboptimal policy",
    ]
    return (
        f"Those on values are tested on the pairs without a †, and count a gap above {ours.tolerance:.2f}. For the one "
        "on speed, a run settles at the step after which its values for the greedy actions stay within the tolerance "
        f"of its own fixed point. “Equally fast” means within a factor of {EQUALLY_FAST}.\n\n" + table(header, rows)
    )


def _why_sarsa_differs(ours: Learned) -> str:
    sarsas = {rule: ours.values["sarsa", rule] for rule in ours.rules("sarsa")}
    shifts = {rule: (rows.optimal - rows.fixed_point).max() for rule, rows in sarsas.items()}
    shifted = [f"{shift:.1f} under {text(rule)}" for rule, shift in shifts.items() if shift > ours.tolerance]
    return (
        "**Why does SARSA end elsewhere under the uniform rule?** It learns the value of the rule that it follows, "
        "exploring included, where Q-learning learns the value of acting greedily. So any rule that keeps exploring "
        + (f"can lower its values: here by up to {listed(shifted)}." if shifted else "can lower its values.")
    )
