"""Whether an experiment's results are right: what was tested, what failed, and what cannot be told."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd

from rltestbed.agents.mdp_agent import MdpAgent
from rltestbed.analysis.ceilings import CeilingTest, ceiling_tests
from rltestbed.analysis.reasons import FAULT, REASONS, TOLERANCE, is_stochastic
from rltestbed.core.numbers import counted, number
from rltestbed.core.plugins import file_of
from rltestbed.report.markdown import blocks, listed, table, text
from rltestbed.report.results import MOST_ROWS, Results


def warnings(results: Results) -> Iterator[str]:
    """What belongs at the top of the report, as it casts doubt on the numbers."""
    failed = _checks(results, "fails")
    for detail, rows in failed.groupby("detail", sort=False):
        yield f"**Fails its check:** {_names(results, rows.agent)}. {text(detail)}"
    q_values = results.tables.q_values
    if len(q_values) and (suspects := set(q_values.agent[q_values.reason == FAULT]) - set(failed.agent)):
        yield f"**Possible fault:** {_names(results, suspects)} settled away from the exact values."
    above = [test for test in ceiling_tests(results.experiment, results.tables) if test.exceeded]
    for metric in dict.fromkeys(test.metric for test in above):
        yield _broken_ceiling(results, [test for test in above if test.metric == metric])
    for (agent, metric), row in results.summary.items():
        if metric == results.main and row.overflowed:
            runs = f"{row.overflowed:,} of {counted(row.runs, 'run')}"
            yield f"**Overflow** in {runs} of {results.name(agent)}, which therefore has no means."


def summary(results: Results) -> str:
    sentences = [*_own_tests(results)]
    if results.experiment.is_mdp:
        sentences += [*_values_judged(results), *_biased_models(results)]
    elif file_of(type(results.experiment.environment)):
        sentences += _ceilings_kept(results)
    return " ".join(sentences)


def details(results: Results) -> str:
    parts, checks = [], _checks(results, "fails", "untested", "passes")
    if len(checks):
        alike = checks.groupby(["verdict", "detail"], sort=False).agent.agg(list).head(MOST_ROWS)
        rows = [[_names(results, agents), verdict, text(detail)] for (verdict, detail), agents in alike.items()]
        parts.append(table(["Agent", "Its own test", "Evidence"], rows, left=3))
    if results.experiment.is_mdp:
        parts += [_verdicts_table(results), " ".join(_optimism(results)), " ".join(_policies(results))]
    else:
        parts.append(" ".join([*_ceilings_kept(results), *_bandit_bounds(results)]))
    agents = [results.entrants[name].agent for name in results.contenders[:MOST_ROWS]]
    parts += map(text, dict.fromkeys(agent.remark() for agent in agents))
    return blocks(*parts)


def method(report: str) -> str:
    """How Q-values are judged, with those reasons for not judging them that this report gives."""
    reasons = [f"- *{reason.capitalize()}*: {meaning}." for reason, meaning in REASONS.items() if reason in report]
    return blocks(
        "An agent's **fixed point** is the table of Q-values that it should converge to: Q\\* for an off-policy "
        "learner, and its own policy's values for an on-policy one. A Q-value **matches** when its whole 95% "
        f"interval is within the tolerance of it, by default {TOLERANCE:.0%} of the values at stake for that "
        "pair. A correct learner often falls short of that, and the experiment then **cannot tell** it from a "
        f"faulty one.{' The reasons here are:' if reasons else ''}",
        "\n".join(reasons),
        "A value that has settled in the wrong place, for no known reason, is a **possible fault**. A learner of "
        "your own also gets **its own test**, on small problems, whatever the experiment's length.",
    )


def _names(results: Results, agents: pd.Series | set[str] | list[str]) -> str:
    chosen = set(agents)
    return listed(results.name(agent) for agent in results.entrants if agent in chosen)


def _checks(results: Results, *verdicts: str) -> pd.DataFrame:
    checks = results.tables.checks.reindex(columns=["agent", "verdict", "detail"])
    return checks[checks.verdict.isin(verdicts)]


def _own_tests(results: Results) -> Iterator[str]:
    if len(passed := _checks(results, "passes")):
        yield f"Passed a separate test of the learning: {_names(results, passed.agent)}."
    if len(untested := _checks(results, "untested")):
        yield f"Untested: {_names(results, untested.agent)}."


def _values_judged(results: Results) -> Iterator[str]:
    q_values = results.tables.q_values
    if q_values.empty:
        yield "No agent has a Q table to hold against the exact values."
        return
    q_values = q_values[q_values.agent.isin(results.contenders)]
    undeclared = q_values.reason == "no declared limit"
    if not undeclared.all():
        yield from _tally(q_values.reason[~undeclared])
    if undeclared.any():
        yield f"No exact Q-values are promised by {_names(results, q_values.agent[undeclared])}."


def _tally(reasons: pd.Series) -> Iterator[str]:
    matching, faulty, unjudged = (reasons == "").sum(), (reasons == FAULT).sum(), reasons[reasons.isin(REASONS)]
    if matching == len(reasons):
        yield f"All {matching:,} Q-values match their exact limits."
    elif matching or faulty:
        wrong = f", and {faulty:,} settled elsewhere" if faulty else ""
        yield f"Of {len(reasons):,} Q-values, {matching:,} matched the exact limit{wrong}."
    if len(unjudged):
        counts = unjudged.value_counts().sort_index()
        subject = "for the rest" if matching or faulty else "whether the Q-values are right"
        yield f"We cannot tell {subject} ({'mainly: ' if len(counts) > 1 else ''}{counts.idxmax()})."


def _biased_models(results: Results) -> Iterator[str]:
    agents = {name: results.entrants[name].agent for name in results.contenders}
    biased = [name for name, each in agents.items() if isinstance(each, MdpAgent) and each.learner.assumes_determinism]
    if biased and is_stochastic(results.experiment.table):
        yield f"This problem is stochastic, so a model of last outcomes is biased: {_names(results, biased)}."


def _verdicts_table(results: Results) -> str:
    by_agent, rows = dict(iter(results.tables.q_values.groupby("agent"))) if len(results.tables.q_values) else {}, []
    for agent in (agent for agent in results.contenders[:MOST_ROWS] if agent in by_agent):
        counts = by_agent[agent].reason.value_counts()
        why = ", ".join(f"{reason} ({counts[reason]:,})" for reason in REASONS if reason in counts)
        optimal = number(results.tables.optimal_share(agent), share=True)
        rows.append([results.label(agent), why, f"{counts.get('', 0):,}", f"{counts.get(FAULT, 0):,}", optimal])
    header = ["Agent", "Cannot tell", "Match", "Settled elsewhere", "Runs with an optimal greedy policy"]
    return table(header, rows, left=2) if rows else ""


def _optimism(results: Results) -> Iterator[str]:
    """An untried pair is optimistic by construction, so only the tried ones are counted."""
    q_values = results.tables.q_values
    if len(q_values) and len(tried := q_values[q_values.optimistic.notna() & (q_values.visits >= 1)]):
        shares = tried[tried.agent.isin(results.contenders)].groupby("agent", sort=False).optimistic.mean()
        each = listed(f"{number(share, share=True)} for {results.name(agent)}" for agent, share in shares.items())
        yield f"Of the tried pairs' final values, the share that stayed optimistic, at or above Q\\*, is {each}."


def _policies(results: Results) -> Iterator[str]:
    values = {"the optimal policy": "optimal_value", "random play": "random_value"}
    known = [f"{number(value)} for {who}" for who in values if (value := results.reference(values[who])) is not None]
    horizon, discount = results.experiment.protocol.horizon, results.experiment.protocol.discount
    discounting = "no discount" if discount == 1 else f"a discount of {discount:g}"
    limit = f"a horizon of {horizon:,}" if horizon else "no cut-off"
    yield f"With {discounting} and {limit}, the exact value from the start is {listed(known)}."
    agents, q_values = results.contenders[:MOST_ROWS], results.tables.q_values
    undeclared = set(q_values.agent[q_values.reason == "no declared limit"]) if len(q_values) else set()
    if judged := [agent for agent in agents if agent in undeclared and (agent, "greedy_value") in results.scores]:
        each = listed(f"{results.score(agent, 'greedy_value')} for {results.name(agent)}" for agent in judged)
        yield f"The final greedy policy is worth {each}."
    limits = {agent: value for agent in agents[:6] if (value := results.reference("limit_return", agent)) is not None}
    if limits:
        each = listed(f"{number(value)} for {results.name(agent)}" for agent, value in limits.items())
        yield f"At its own fixed point, still following its rule, an agent's undiscounted return would be {each}."
    if len(q_values) and len(several := q_values.agent[q_values.fixed_points > 1]):
        yield f"There are several fixed points for {_names(results, several)}. The nearest is used."
    for agent in agents:
        if (row := results.summary.get((agent, "greedy_value"))) and row.infinite:
            yield (
                f"In {row.infinite:,} of {counted(row.runs, 'run')}, the final greedy policy of {results.name(agent)} "
                f"can loop for ever at a cost, and is worth -∞. The median is {number(row.median)}."
            )
    if results.experiment.table.can_end and (cut := int(results.tables.runs.cut_offs.sum())):
        yield f"Over all agents and runs, the cut-off stopped {counted(cut, 'episode')}."


def _broken_ceiling(results: Results, tests: list[CeilingTest]) -> str:
    worst, share = max(tests, key=lambda test: test.mean - test.ceiling), tests[0].metric != "reward"
    found, ceiling = number(worst.mean, share=share), number(worst.ceiling, share=share)
    evidence = f"{found} optimal actions" if share else f"a reward of {found} a step"
    advice = "" if share else " Check that the bandit's rewards have the means that it declares."
    names = _names(results, [test.agent for test in tests])
    return f"**Possible fault:** {names} beat an exact ceiling, with {evidence} where {ceiling} is the most.{advice}"


def _ceilings_kept(results: Results) -> Iterator[str]:
    tests = list(ceiling_tests(results.experiment, results.tables))
    rewards = [test for test in tests if test.metric == "reward"]
    if not rewards or any(test.exceeded for test in tests):
        return
    if too_few_runs := [test.agent for test in rewards if math.isinf(test.margin)]:
        yield f"We cannot tell from so few runs whether {_names(results, too_few_runs)} earned more than is possible."
    elif doubtful := [test.agent for test in rewards if test.mean > test.ceiling + 1e-8 * abs(test.ceiling)]:
        yield f"The reward of {_names(results, doubtful)} is above the ceiling; we cannot tell that from chance."
    else:
        margin = max(test.margin for test in rewards)
        excess = f"A mean {number(margin)} above it" if margin else "Any excess"
        yield f"No agent beat the best possible reward. {excess} would have been flagged."


def _bandit_bounds(results: Results) -> Iterator[str]:
    final, overall = results.reference("best_final_reward"), results.reference("best_reward")
    if final is not None and overall is not None and not np.isclose(final, overall):
        yield f"The best possible final reward is {number(final)}."
    if rate := results.reference("lai_robbins_rate"):
        at_end = rate * np.log(results.experiment.protocol.length)
        yield (
            f"The Lai-Robbins rate is {number(rate)} ln t, or {number(at_end)} at the last step. "
            "It bounds regret only as t grows without limit, so a curve may lie below it."
        )
    ceilings = {agent: results.reference("optimal_action_ceiling", agent) for agent in results.contenders[:MOST_ROWS]}
    sharing = {cap: [agent for agent in ceilings if ceilings[agent] == cap] for cap in ceilings.values() if cap}
    if sharing:
        capped = "; ".join(f"{number(cap, share=True)} for {_names(results, each)}" for cap, each in sharing.items())
        yield f"Exploring k arms with chance ε caps the share of optimal actions at 1 - ε + ε/k: {capped}."
