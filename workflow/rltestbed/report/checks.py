"""Whether an experiment's results are right: each agent against the exact solution."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rltestbed.analysis.diagnosis import FAULT, REASONS
from rltestbed.config.metrics import METRICS
from rltestbed.core.numbers import counted, number, rounded
from rltestbed.report.markdown import listed, table
from rltestbed.report.results import MOST_ROWS, Results

VERDICTS = "matches", "under-visited", "differs", "undecided"
ENOUGH_RUNS = 30  # to hold a mean against a ceiling


def warnings(results: Results) -> Iterator[str]:
    """What belongs among the findings, as it casts doubt on the numbers."""
    for (agent, metric), row in results.summary.items():
        if metric == results.main and row.overflowed:
            runs = f"{row.overflowed:,} of {counted(row.runs, 'run')}"
            yield f"**Overflow** in {runs} of {results.name(agent)}, which therefore has no means."
    q_values = results.tables.q_values
    if len(q_values) and len(suspects := q_values.agent[q_values.reason == FAULT].unique()):
        yield f"**Possible fault:** {listed(map(results.name, suspects))} settled away from the exact values."
    if above := dict.fromkeys(agent for agent, above in _ceiling_tests(results) if above):
        yield f"**Possible fault:** {listed(map(results.name, above))} beat an exact ceiling."


def tally(results: Results) -> Iterator[str]:
    """The check of an MDP's Q-values, in one sentence. A fault is among the warnings."""
    q_values = results.tables.q_values
    if len(q_values) and not q_values.reason.isin([FAULT, "overflow", "no known fixed point"]).any():
        yield "No Q-value points to a fault."


def remarks(results: Results) -> Iterator[str]:
    yield from _yardsticks(results)
    if results.experiment.is_mdp:
        yield from _policies(results)
        yield from _reasons(results)
    elif (tests := _ceiling_tests(results)) and all(above is False for _, above in tests):
        yield "No agent is above a ceiling by more than sampling error."


def verdicts_table(results: Results) -> str:
    q_values, rows = results.tables.q_values, []
    if q_values.empty:
        return ""
    for agent in results.contenders[:MOST_ROWS]:
        pairs = q_values[q_values.agent == agent]
        reasons = ", ".join(f"{reason} ({count})" for reason, count in _reason_counts(pairs).items())
        counts = [(pairs.verdict == verdict).sum() for verdict in VERDICTS]
        rows.append([results.label(agent), reasons, *counts, number(results.tables.optimal_share(agent), share=True)])
    header = [
        "Agent",
        "Why pairs do not match",
        *(verdict.capitalize() for verdict in VERDICTS),
        "Runs with an optimal greedy policy",
    ]
    return table(header, rows, left=2)


def _reason_counts(pairs: pd.DataFrame) -> dict[str, int]:
    return {reason: count for reason in REASONS if (count := int((pairs.reason == reason).sum()))}


def _ceiling_tests(results: Results) -> list[tuple[str, bool | None]]:
    """On a bandit, whether an agent is above a ceiling, if its runs can tell.

    A whole interval's width is about four standard errors, so one at its ceiling is not accused.
    """
    if results.experiment.is_mdp:
        return []
    references, tests = results.tables.references, []
    for ceiling in references[references.name.isin(["best_reward", "optimal_action_ceiling"])].itertuples():
        for agent in [ceiling.agent] if ceiling.agent else results.entrants:
            row = results.summary[agent, ceiling.metric]
            above = bool(row.mean - (row.ci_high - row.ci_low) > ceiling.value)
            testable = row.runs >= ENOUGH_RUNS and not row.overflowed and (row.sd > 1e-9 * abs(row.mean) or not above)
            tests.append((agent, above if testable else None))
    return tests


def _yardsticks(results: Results) -> Iterator[str]:
    protocol = results.experiment.protocol
    metric = "return" if protocol.episodic else "reward"
    if known := _exactly(results, {f"best_{metric}": "the best possible play", f"random_{metric}": "random play"}):
        yield f"{METRICS[metric].title}, exactly: {known}."
    final, overall = results.reference("best_final_reward"), results.reference("best_reward")
    if final is not None and overall is not None and not np.isclose(final, overall):
        yield f"The best possible final reward is {number(final)}."
    if rate := results.reference("lai_robbins_rate"):
        yield (
            f"The Lai-Robbins rate is {number(rate)} ln t, or {rate * np.log(protocol.length):,.1f} at the last "
            "step. It bounds regret only as t grows without limit, so a curve may lie below it."
        )
    ceilings = {agent: results.reference("optimal_action_ceiling", agent) for agent in results.contenders[:MOST_ROWS]}
    sharing = {cap: [results.name(a) for a in ceilings if ceilings[a] == cap] for cap in ceilings.values() if cap}
    if sharing:
        capped = "; ".join(f"{number(share, share=True)} for {listed(names)}" for share, names in sharing.items())
        yield f"With k arms, exploring caps the share of optimal actions at 1 - ε + ε/k: {capped}."


def _exactly(results: Results, players: dict[str, str]) -> str:
    values = {who: results.reference(name) for name, who in players.items()}
    return listed(f"{number(value)} for {who}" for who, value in values.items() if value is not None)


def _policies(results: Results) -> Iterator[str]:
    values = _exactly(results, {"optimal_value": "the optimal policy", "random_value": "random play"})
    yield f"Value from the start, with the discount and no cut-off: {values}."
    agents, runs = results.contenders[:MOST_ROWS], results.tables.runs
    limits = {agent: value for agent in agents[:6] if (value := results.reference("limit_return", agent)) is not None}
    if limits:
        each = listed(f"{number(value)} for {results.name(agent)}" for agent, value in limits.items())
        yield f"At its own fixed point, still following its rule, an agent would return {each}."
    for agent in agents:
        if (row := results.summary[agent, "greedy_value"]).infinite:
            ends = results.summary.get((agent, "greedy_ends"))
            yield (
                f"In {row.infinite:,} of {counted(row.runs, 'run')}, the final greedy policy of {results.name(agent)} "
                f"can loop for ever at a cost, and is worth -∞. The median is {number(row.median)}."
                + (f" It is sure to end the episode in {number(ends.mean, share=True)} of runs." if ends else "")
            )
    if results.experiment.table.can_end and (cut := int(runs.cut_offs.sum())):
        yield f"Over all agents and runs, the cut-off stopped {counted(cut, 'episode')}."


def _reasons(results: Results) -> Iterator[str]:
    q_values = results.tables.q_values
    shown = q_values[q_values.agent.isin(results.contenders[:MOST_ROWS])]
    tolerance = rounded(q_values.tolerance.iloc[0], 3)
    yield f"A Q-value matches when its whole interval is within {tolerance} of the agent's own fixed point."
    if len(several := shown.agent[shown.fixed_points > 1].unique()):
        yield f"There are several fixed points for {listed(map(results.name, several))}. The nearest is used."
    constant = [a for a in results.contenders[:MOST_ROWS] if not results.entrants[a].agent.estimator.step_size.decays]
    applies = "constant step size" if shown.agent[shown.verdict != "matches"].isin(constant).any() else None
    for reason in (reason for reason in REASONS if reason == applies or reason in _reason_counts(shown)):
        yield f"*{reason.capitalize()}*: {REASONS[reason]}."
