"""The tables of scores, as plain text that both Markdown and LaTeX can set."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from rltestbed.config.agents import show
from rltestbed.config.metrics import METRICS
from rltestbed.core.numbers import number
from rltestbed.environments.environment import Bandit
from rltestbed.report.answers import lead, why_undecided
from rltestbed.report.markdown import blocks, listed, table, text
from rltestbed.report.results import MOST_ROWS, Results

SHOWN_ROWS, SHOWN_COLUMNS, SHOWN_METRICS = 12, 6, 3
BASELINES = {"best": "Best possible", "random": "Random play"}
REPLAY_BASELINES = {"best": "Best arm, over all rows", "random": "Random play, over all rows"}  # an agent may beat it


class Winning(str):
    """The score of an agent that beats every other, which is set in bold."""


class Scores(NamedTuple):
    header: list[str]
    rows: list[list[str]]

    def transposed(self, corner: str) -> "Scores":
        header, *rows = map(list, zip(self.header, *self.rows, strict=True))
        return Scores([corner, *header[1:]], rows)

    def markdown(self) -> str:
        rows = ([f"**{text(cell)}**" if isinstance(cell, Winning) else text(cell) for cell in row] for row in self.rows)
        return table(list(map(text, self.header)), rows)


def compact_table(cases: list[Results]) -> str:
    """The table in a section's open part."""
    results = cases[0]
    if len(cases) > 1:
        return _by_value(cases)
    scores = ranking(results, shown_metrics(results))
    note = f"These are the best {SHOWN_ROWS} of {len(results.contenders):,} agents; summary.csv has them all."
    return blocks(scores.markdown(), note if len(results.contenders) > SHOWN_ROWS else "")


def shown_metrics(results: Results) -> list[str]:
    """The metric that ranks the agents, and a few more that tell them apart."""
    main, experiment = results.main, results.experiment
    related = f"final_{main}", main.partition("_")[2]
    policy = "greedy_value" if experiment.is_mdp else "final_optimal_action"
    wanted = [name for name in (*related, experiment.metrics[0], policy, "q_error") if name in experiment.metrics]
    informative = [name for name in wanted if _tells_apart(results, name)]
    return list(dict.fromkeys([main, *informative]))[:SHOWN_METRICS]


def ranking(results: Results, metrics: list[str], for_a_paper: bool = False) -> Scores:
    """The agents, best first, then the best and random play. A paper gets every agent and interval, more exactly."""
    rows = []
    for agent in results.ranked(results.main)[: None if for_a_paper else SHOWN_ROWS]:
        cells = (_cell(results, agent, each, for_a_paper or each == results.main, int(for_a_paper)) for each in metrics)
        rows.append([results.entrants[agent].label, *cells])
    bandit = results.experiment.environment
    is_replay = isinstance(bandit, Bandit) and not bandit.pulls_are_independent()
    for player, title in (REPLAY_BASELINES if is_replay else BASELINES).items():
        if results.baseline(player, results.main) is not None:
            rows.append([title, *(_baseline(results, player, metric) for metric in metrics)])
    return Scores(["Agent", *(METRICS[metric].title for metric in metrics)], rows)


def other_metrics(results: Results, shown: Iterable[str]) -> str:
    main, agents = results.main, results.ranked(results.main)[:MOST_ROWS]
    others = [metric for metric in results.experiment.metrics if metric not in set(shown)]
    others = [metric for metric in others if any(results.score(agent, metric) != "n/a" for agent in agents)]
    rows = [
        [
            results.entrants[agent].label,
            *(_cell(results, agent, metric, interval=True) for metric in others),
            number(row.sd, share=METRICS[main].is_share, digits=2)
            if (row := results.scores.get((agent, main)))
            else "",
        ]
        for agent in agents
    ]
    spread = f"{METRICS[main].title}: SD of runs"
    scores = Scores(["Agent", *(METRICS[metric].title for metric in others), spread], rows)
    return (scores.transposed("Metric") if len(agents) < len(others) else scores).markdown()


def comparisons_table(results: Results) -> str:
    """Each agent against the next."""
    rows = []
    for a, b in pairwise(results.ranked(results.main)[:MOST_ROWS]):
        if test := results.comparison(a, b, results.main):
            verdict = "better" if results.beats(a, b, results.main) else why_undecided(results, test)
            rows.append([results.label(a), results.label(b), verdict, lead(results, a, b)])
    return table(["Agent", "Against", "Verdict", "Lead, run by run"], rows, left=3) if rows else ""


def _by_value(cases: list[Results]) -> str:
    """The ranking metric of each agent at each value. Whichever are more numerous run down the page."""
    cells = [dict(_named_scores(case)) for case in cases]
    agents = list(dict.fromkeys(agent for own in cells for agent in own))
    keys, down = list(cases[0].experiment.varied), len(cases) >= len(agents)
    values = [", ".join(map(show, case.experiment.varied.values())) for case in cases]
    values = values if down or len(keys) > 1 else [f"{keys[0]} = {value}" for value in values]
    rows = [[value, *(own.get(agent, "") for agent in agents)] for value, own in zip(values, cells, strict=True)]
    scores = Scores([", ".join(keys), *agents], rows)
    scores = scores if down else scores.transposed("Agent")
    shown = Scores(scores.header[: SHOWN_COLUMNS + 1], [row[: SHOWN_COLUMNS + 1] for row in scores.rows[:SHOWN_ROWS]])
    note = "" if shown == scores else "This is the first part of the table; scaling.csv has it all."
    return blocks(text(f"{METRICS[cases[0].main].title}, by {listed(keys)}:"), shown.markdown(), note)


def _named_scores(case: Results) -> Iterable[tuple[str, str]]:
    labels = {agent: case.entrants[agent].group_label for agent in case.contenders}
    if not case.experiment.tunes or len(set(labels.values())) < len(labels):
        labels = {agent: case.entrants[agent].label for agent in case.contenders}
    return ((label, _cell(case, agent, case.main, interval=True)) for agent, label in labels.items())


def _cell(results: Results, agent: str, metric: str, interval: bool, more_digits: int = 0) -> str:
    score = results.score(agent, metric, interval, more_digits)
    return Winning(score) if agent == results.standing(metric).winner and not results.tuning_lacks_seeds else score


def _baseline(results: Results, player: str, metric: str) -> str:
    value = results.baseline(player, metric)
    return "" if value is None else number(value, **results.rounding(metric))


def _tells_apart(results: Results, metric: str) -> bool:
    leader, _, beaten = results.standing(metric)
    endless = any(math.isinf(results.mean(agent, metric)) for agent in results.contenders)
    return bool(leader and (beaten or endless or len(results.contenders) == 1))
