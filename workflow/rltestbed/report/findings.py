"""What an experiment shows."""

import math
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

from rltestbed.config.metrics import METRICS
from rltestbed.core.numbers import counted, estimate, number, rounded
from rltestbed.report.markdown import listed, table, text
from rltestbed.report.results import MOST_ROWS, Results


def headline(results: Results, metric: str, brief: bool = False) -> str:
    """An agent is called best only if it beats every other."""
    if results.tuning_lacks_seeds:
        return "This report names no best setting: that takes even seeds to choose on, and odd seeds to score on."
    best, *others = results.ranked(metric)
    title, leader = METRICS[metric].title, f"{results.name(best)} ({_cell(results, best, metric)})"
    if not others:
        return f"{title}: {_cell(results, best, metric)} for {results.name(best)}."
    tests = results.comparisons_of(best, metric)
    close = [other for other in others if tests[other].verdict == "undecided"]
    beaten = [other for other in others if other not in close]
    if not close:
        return f"{title}: {leader} is best. Run by run, it leads {_lead(results, tests, beaten[0], metric)}."
    rival = f"{results.name(close[0])} ({_cell(results, close[0], metric)})"
    sentence = f"{title}: no single winner. {leader} against {rival} is {_undecided(results, tests[close[0]], brief)}."
    return sentence + (f" The first leads {_lead(results, tests, beaten[0], metric)}." if beaten else "")


def _lead(results: Results, tests: dict[str, Any], other: str, metric: str) -> str:
    return f"{results.name(other)} by {_difference(tests[other], metric)}"


def _difference(test: Any, metric: str) -> str:
    return estimate(abs(test.difference), test.family_low, test.family_high, METRICS[metric].is_share)


def results_table(results: Results) -> str:
    main, experiment = results.main, results.experiment
    if experiment.protocol.episodic:
        wanted = ["return", "final_return", "optimal_first_action", "q_error", "greedy_value"]
    else:
        wanted = [name for name in experiment.metrics if name != "optimal_action"]
    metrics = list(dict.fromkeys([main, *wanted]))
    header = ["Agent", METRICS[main].title, "Spread of runs (SD)", *(METRICS[metric].title for metric in metrics[1:])]
    rows = []
    for agent in results.ranked(main)[:MOST_ROWS]:
        sd = results.scores[agent, main].sd
        first, *rest = (_cell(results, agent, metric) for metric in metrics)
        rows.append([results.label(agent), first, number(sd, sd, METRICS[main].is_share), *rest])
    return table(header, rows)


def comparisons_table(results: Results) -> str:
    rows = []
    for a, b in pairwise(results.ranked(results.main)[:MOST_ROWS]):
        test = results.comparisons_of(a, results.main)[b]
        verdict = _undecided(results, test) if test.verdict == "undecided" else "better"
        rows.append([results.label(a), results.label(b), verdict, _difference(test, results.main)])
    return table(["Agent", "Against", "Verdict", "Paired lead"], rows, left=3) if rows else ""


def observations(results: Results) -> Iterator[str]:
    yield headline(results, results.main)
    usual, final, *_ = results.experiment.metrics
    second = final if results.main == usual else usual
    leader = results.ranked(second)[0]
    clear = all(test.verdict != "undecided" for test in results.comparisons_of(leader, second).values())
    if clear and leader != results.ranked(results.main)[0] and not results.tuning_lacks_seeds:
        yield headline(results, second)
    if len(results.contenders) > MOST_ROWS:
        yield f"The tables list the best {MOST_ROWS} of {len(results.contenders):,} agents; summary.csv has them all."
    for claim, row in zip(results.experiment.keys.claims, results.tables.claims.itertuples(), strict=False):
        if claim.text:
            yield f"{text(row.claim)}: **{row.verdict}** ({text(row.measured)})."
    yield from _tuning(results)
    if not results.experiment.is_mdp:
        yield from islice(_spikes(results), 1)
    yield from _first_impressions(results)


def _cell(results: Results, agent: str, metric: str) -> str:
    row = results.summary[agent, metric]
    if math.isinf(row.mean):
        return f"median {number(row.median)}"
    return "overflowed" if row.overflowed else results.score(agent, metric)


def _undecided(results: Results, test: Any, brief: bool = False) -> str:
    if not math.isfinite(test.difference):
        return "not tested, as a mean is not finite"
    if math.isnan(test.p_adjusted):
        return "not tested, as that takes two runs or more"
    if test.difference == 0:
        return "a tie"
    if brief:
        return "undecided"
    experiment = results.experiment
    if test.runs_needed > 100 * len(experiment.seeds) * experiment.protocol.runs:
        return "undecided (too close for even 100 times the runs)"
    where = " on odd seeds" if experiment.tunes else ""
    return f"undecided (about {rounded(test.runs_needed, 2)} runs each{where} would settle it)"


def _tuning(results: Results) -> Iterator[str]:
    if not results.experiment.tunes:
        return
    chosen = results.tables.tuning.drop_duplicates("agent")
    yield (
        "Each agent's setting was chosen on the even seeds. The table and the comparisons score it on the "
        f"{counted(chosen.runs.iloc[0], 'run')} of the odd seeds; the figures use all runs."
    )
    edges = [
        f"*{text(results.entrants[row.agent].group_label)}* ({text(row.edge)})"
        for row in chosen.itertuples()
        if row.edge
    ]
    if edges:
        yield f"**At the edge of its grid:** {listed(edges)}. A better setting may lie beyond."


def _spikes(results: Results) -> Iterator[str]:
    """An optimist tries each arm once, so all its runs make their first informed choice at the same step."""
    arms, curves = results.experiment.environment.estimates(), results.tables.curves
    early = curves[(curves.metric == "optimal_action") & curves.t.between(arms, arms + 3)]
    for agent, rows in early[early.agent.isin(results.contenders[:6])].groupby("agent", sort=False):
        spiker = results.entrants[str(agent)].agent
        optimistic = spiker.estimator.initial_value > (results.reference("best_reward") or 0)
        sweeps_once = (optimistic or spiker.rule.tries_every_action_first) and not spiker.warmup_pulls
        if len(rows) < 4 or not sweeps_once:
            continue
        before, peak, _, after = rows.itertuples()
        if peak.ci_low > max(before.ci_high, after.ci_high):
            shares = [f"{row.mean:.0%}" for row in (before, peak, after)]
            cause = "that arm's bonus" if spiker.rule.tries_every_action_first else "that arm's inflated estimate"
            yield (
                f"{results.name(str(agent))} spikes at step {peak.t}: optimal actions jump from {shares[0]} to "
                f"{shares[1]}, and are down to {shares[2]} two steps later. Untried arms look best, so the first "
                f"{arms} steps go to trying them. Step {peak.t} then picks the arm that paid most, in all runs at "
                f"once. The second pull lowers {cause}, and the agent moves on to the others."
            )


def _first_impressions(results: Results) -> Iterator[str]:
    fates = results.tables.first_impressions
    for agent in results.contenders[:6] if len(fates) else []:
        share = {
            row.name: estimate(row.mean, row.ci_low, row.ci_high, True)
            for row in fates[fates.agent == agent].itertuples()
        }
        if share:
            yield (
                f"After its warm-up, {results.name(agent)} rates a worse arm highest in {share['misled']} of runs. "
                f"In {share['recovered']} of all runs it starts so and ends up preferring the best arm. "
                f"In {share['abandoned']} it never pulls the best arm again."
            )
