"""Which agents share a panel, and the look that each keeps in all of a study's figures.

A look is a number, which `figures.looks` turns into a colour, a marker and a dash. It belongs to a label.
"""

import math
from collections import Counter
from collections.abc import Iterable
from itertools import count
from typing import TYPE_CHECKING

from rltestbed.agents.agent import Agent
from rltestbed.config.agents import Entrant

if TYPE_CHECKING:
    from rltestbed.config.experiment import Experiment

LINES_PER_PANEL, MOST_SHOWN = 8, 24
# The look that a method takes if it is free, so that separate studies mostly agree too.
USUAL = {"epsilon_greedy": 0, "ucb": 1, "optimistic": 2, "softmax": 3, "gradient": 3, "greedy": 6, "uniform": 7}
USUAL |= {"thompson": 4, "beta_thompson": 4, "kl_ucb": 5, "psrl": 4, "ucbvi": 1, "optimistic_q": 2}
USUAL |= {"sarsa": 0, "q_learning": 1, "expected_sarsa": 2, "double_q_learning": 4}


def line_label(experiment: "Experiment", entrant: Entrant) -> str:
    """A tuned agent has one line, and one look, whatever its setting."""
    return entrant.group_label if experiment.tunes else entrant.label


def panels_of(experiment: "Experiment") -> list[list[Entrant]]:
    """Too many lines for one panel are split by learner, or else by sweep, and then into even parts."""
    lines = [points[-1] for points in experiment.groups.values()] if experiment.tunes else experiment.entrants
    if len(lines) <= LINES_PER_PANEL:
        return [lines]
    size = min(len(lines), MOST_SHOWN)
    lines = [lines[i * (len(lines) - 1) // (size - 1)] for i in range(size)]
    by_learner = len(set(map(_learner, lines))) > 1
    families: dict[str, list[Entrant]] = {}
    for entrant in lines:
        sweep = entrant.group if entrant.swept else ""
        families.setdefault(_learner(entrant) if by_learner else sweep, []).append(entrant)
    panels = []
    for members in families.values() if len(families) <= 4 else [lines]:
        parts = math.ceil(len(members) / LINES_PER_PANEL)
        panels += [members[i * len(members) // parts : (i + 1) * len(members) // parts] for i in range(parts)]
    return panels


def shared_looks(experiments: Iterable["Experiment"]) -> list[dict[str, int]]:
    """Each experiment's looks, by label. A label has one look throughout, and no other in the same panel has it."""
    neighbours: dict[str, set[str]] = {}
    usual: dict[str, int] = {}
    labels_of = []
    for experiment in experiments:
        panels = [{line_label(experiment, each): each for each in panel} for panel in panels_of(experiment)]
        panels.append({points[0].group_label: points[-1] for points in experiment.groups.values()})
        for panel in panels:
            by_learner = len({_method(each) for each in panel.values()}) == 1 < len(set(map(_learner, panel.values())))
            for label, entrant in panel.items():
                neighbours.setdefault(label, set()).update(panel)
                if (method := _learner(entrant) if by_learner else _method(entrant)) in USUAL:
                    usual.setdefault(label, USUAL[method])
        labels_of.append(list(dict.fromkeys(label for panel in panels for label in panel)))
    uses = Counter(label for labels in labels_of for label in labels)
    looks: dict[str, int] = {}
    for label, _ in uses.most_common():
        if label in usual and usual[label] not in map(looks.get, neighbours[label]):
            looks[label] = usual[label]
    for label, _ in uses.most_common():
        if label not in looks:
            looks[label] = next(look for look in count() if look not in map(looks.get, neighbours[label]))
    return [{label: looks[label] for label in labels} for labels in labels_of]


def _learner(entrant: Entrant) -> str:
    return entrant.agent.learner.name if isinstance(entrant.agent, Agent) and entrant.agent.learner else ""


def _method(entrant: Entrant) -> str:
    agent = entrant.agent
    if not isinstance(agent, Agent):
        return agent.name
    if agent.rule.name == "epsilon_greedy" and not agent.settings()["epsilon"].start:
        return "optimistic" if agent.estimator.initial_value > 0 else "greedy"
    return agent.rule.name
