"""Which agent did best, in a sentence or two."""

import math
from collections import Counter
from typing import Any

from rltestbed.analysis.statistics import FEW_RUNS
from rltestbed.config.agents import show
from rltestbed.config.metrics import METRICS
from rltestbed.config.vary import describe
from rltestbed.core.numbers import counted, estimate, rounded
from rltestbed.report.markdown import listed, text
from rltestbed.report.results import Results

NEEDS_SEEDS = "No best setting is named: that takes even seeds to choose on, and odd seeds to score on."
PROVISIONAL = "With so few runs a rare bad one may be missing, so this is provisional."
MOST_WINNERS = 4  # that are named under `vary`


def answer(cases: list[Results]) -> str:
    results = cases[0]
    if results.tuning_lacks_seeds:
        return NEEDS_SEEDS
    tuned = "With each agent at its best setting" if results.experiment.tunes else ""
    named = any(case.standing(case.main).winner for case in cases)
    caveat = PROVISIONAL if named and few_runs(cases) else ""
    if len(cases) > 1:
        return " ".join(filter(None, [_by_value(cases, tuned), _left_out(results), caveat]))
    opening = f"{tuned}, {_winner(results)}" if tuned else _capital(_winner(results))
    return " ".join(filter(None, [opening, _left_out(results), _other_winner(results), caveat]))


def brief_answer(cases: list[Results]) -> str:
    """The answer without its numbers."""
    results, best = cases[0], _best(cases[0].main)
    if results.tuning_lacks_seeds:
        return NEEDS_SEEDS
    if not any(standing.rivals or standing.beaten for standing in (case.standing(case.main) for case in cases)):
        return answer(cases)  # there is nothing to compare
    wins = Counter(filter(None, map(_winner_of, cases)))
    winner, count = wins.most_common(1)[0] if wins else ("No agent clearly", 0)
    if len(cases) == 1:
        return f"{winner} has {best}. {_left_out(results)}".strip()
    values = {0: "any value", len(cases): "every value"}.get(count, f"{count} of the {len(cases)} values")
    return f"{winner} has {best} at {values} of {_keys(results)}. {_left_out(results)}".strip()


def few_runs(cases: list[Results]) -> str:
    runs = min((row.runs for row in cases[0].scores.values()), default=FEW_RUNS)
    return f"(From only {counted(runs, 'run')}.)" if runs < FEW_RUNS else ""


def lead(results: Results, a: str, b: str) -> str:
    """By how much a's runs are ahead of b's on the same problems."""
    test, metric = results.comparison(a, b, results.main), METRICS[results.main]
    sign = metric.sign if test.agent_a == a else -metric.sign
    low, high = sorted([sign * test.family_low, sign * test.family_high])
    return estimate(sign * test.difference, low, high, metric.is_share)


def why_undecided(results: Results, test: Any) -> str:
    if not math.isfinite(test.difference):
        return "not tested, as a mean is not finite"
    if math.isnan(test.p_adjusted):
        return "not tested, as that takes more runs"
    if test.difference == 0:
        return "a tie"
    experiment = results.experiment
    if not test.runs_needed <= 100 * len(experiment.seeds) * experiment.protocol.runs:
        return "undecided, and too close for 100 times the runs"
    where = " on odd seeds" if experiment.tunes else ""
    return f"undecided; a lead of this size takes about {rounded(test.runs_needed, 2)} runs{where}"


def _winner(results: Results) -> str:
    metric = results.main
    leader, rivals, beaten = results.standing(metric)
    if not leader:
        return f"no agent has a finite mean {_measure(metric)}."
    name, score = results.name(leader), results.score(leader, metric)
    if not rivals and not beaten:
        return f"the {_measure(metric)} of {name} is {results.score(leader, metric, interval=True)}."
    if not rivals:
        second, its_score = results.name(beaten[0]), results.score(beaten[0], metric)
        if its_score == score:
            return f"{name} has {_best(metric)}, {score}, and leads {second} by {lead(results, leader, beaten[0])}."
        whom = f"the next best, {second}" if len(beaten) > 1 else second
        return f"{name} has {_best(metric)}: {score}, against {its_score} for {whom}."
    if all(results.mean(rival, metric) == results.mean(leader, metric) for rival in rivals):
        return f"{listed(map(results.name, [leader, *rivals]), most=4)} tie for {_best(metric)}, {score}."
    scored = {agent: f"{results.name(agent)} ({results.score(agent, metric)})" for agent in (*rivals, *beaten[:1])}
    if beaten and len(rivals) == 1 and results.ranked(metric)[1] == rivals[0]:
        top = f"{name} ({score}) and {scored[rivals[0]]} have {_best(metric)}"
        return f"{top}, and are too close to call. Next comes {scored[beaten[0]]}."
    close = listed((scored[rival] for rival in rivals), most=3)
    runs = "one run" if results.scores[leader, metric].runs == 1 else "these runs"
    return f"no agent clearly has {_best(metric)}: {runs} cannot tell {name} ({score}) from {close}."


def _left_out(results: Results) -> str:
    agents = [agent for agent in results.contenders if not math.isfinite(results.mean(agent, results.main))]
    if not agents or len(agents) == len(results.contenders):
        return ""
    applies = any((agent, results.main) in results.scores for agent in agents)
    reason = "with no finite mean" if applies else "to which this metric does not apply"
    return f"That leaves out {listed(map(results.name, agents), most=4)}, {reason}."


def _other_winner(results: Results) -> str:
    """Where the whole run and its end have different winners, both are worth knowing."""
    usual, final, *_ = results.experiment.metrics
    metric = final if results.main == usual else usual
    winner, leader = results.standing(metric).winner, results.standing(results.main).leader
    if not winner or not leader or winner == leader:
        return ""
    means = [results.mean(agent, metric) for agent in (winner, leader)]
    if math.isclose(*means, rel_tol=0.005):
        return ""
    return f"By {_measure(metric)} instead, {results.name(winner)} is best ({results.score(winner, metric)})."


def _by_value(cases: list[Results], tuned: str) -> str:
    results, metric = cases[0], cases[0].main
    if all(len(case.contenders) == 1 for case in cases):
        ends = [f"{each.score(each.contenders[0], metric)} at {_where([each])}" for each in (results, cases[-1])]
        return f"The {_measure(metric)} of {_group(results, results.contenders[0])} is {listed(ends)}."
    won: dict[str, list[Results]] = {}
    for case in cases:
        won.setdefault(_winner_of(case), []).append(case)
    undecided = won.pop("", [])
    if not won:
        return f"No agent clearly has {_best(metric)} at any value of {_keys(results)}."
    (first, its_cases), *others = sorted(won.items(), key=lambda item: -len(item[1]))
    rest = [case for _, own in others[MOST_WINNERS - 1 :] for case in own]
    where = f"every value of {_keys(results)}" if len(its_cases) == len(cases) else _where(its_cases)
    sentences = [f"{tuned}{', ' if tuned else ''}{first} has {_best(metric)} at {where}."]
    if not others:
        last = its_cases[-1]
        leader, _, (second, *_) = last.standing(metric)
        scores = f"{last.score(str(leader), metric)}, against {last.score(second, metric)} for {_group(last, second)}"
        sentences.append(f"At {_where([last])} it scores {scores}.")
    sentences += [f"{name} does at {_where(own)}." for name, own in others[: MOST_WINNERS - 1]]
    sentences += [f"Others win at {counted(len(rest), 'more value')}."] if rest else []
    sentences += [f"There is no clear winner at {_where(undecided)}."] if undecided else []
    return " ".join(sentences)


def _winner_of(case: Results) -> str:
    winner = case.standing(case.main).winner
    return _group(case, winner) if winner else ""


def _group(case: Results, agent: str) -> str:
    """Across the values of `vary`, a tuned agent goes by one name, whatever its settings."""
    varied = case.experiment.tunes and case.experiment.varied
    return f"*{text(case.entrants[agent].group_label)}*" if varied else case.name(agent)


def _where(cases: list[Results]) -> str:
    values = [case.experiment.varied for case in cases]
    if len(values[0]) > 1:
        return text(listed((f"({describe(each)})" for each in values), most=4))
    (key,) = values[0]
    return text(f"{key} = {listed(show(each[key]) for each in values)}")


def _keys(results: Results) -> str:
    return text(listed(results.experiment.varied))


def _measure(metric: str) -> str:
    title = METRICS[metric].title
    return text(("share of " if METRICS[metric].is_share else "") + title[0].lower() + title[1:])


def _best(metric: str) -> str:
    least = "fewest" if METRICS[metric].unit == "length" else "lowest"
    return f"the {'highest' if METRICS[metric].sign > 0 else least} {_measure(metric)}"


def _capital(words: str) -> str:
    return words[0].upper() + words[1:]
