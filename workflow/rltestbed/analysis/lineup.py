"""The `agents` table: each agent's settings, and the place and look that it has in every figure."""

import numpy as np
import pandas as pd

from rltestbed.analysis.comparisons import Contest
from rltestbed.config.agents import Entrant, show

LINES_PER_PANEL, MOST_SHOWN = 6, 24


def lineup(contest: Contest) -> pd.DataFrame:
    contenders = contest.contenders
    shown = [contenders[i] for i in np.linspace(0, len(contenders) - 1, min(len(contenders), MOST_SHOWN), dtype=int)]
    places = _places(shown)
    if contest.chosen:  # a tuned agent has one look, whatever its setting
        looks = {entrant.group: look for entrant, (_, look) in places.items()}
        places = {each: ("", looks.get(each.group, 0)) for each in contest.experiment.entrants} | places
    rows = []
    for entrant in contest.experiment.entrants:
        names = {
            "agent": entrant.name,
            "label": entrant.label,
            "group": entrant.group,
            "group_label": entrant.group_label,
        }
        facet, look = places.get(entrant, ("", 0))
        figures = {"shown": entrant in shown, "facet": facet, "look": look, "swept": " ".join(entrant.swept)}
        settings = {key: show(value) for key, value in (entrant.agent.settings() | entrant.swept).items()}
        rows.append(settings | names | figures)
    table = pd.DataFrame(rows)
    return table[list(dict.fromkeys([*names, *table.columns]))]


def _places(shown: list[Entrant]) -> dict[Entrant, tuple[str, int]]:
    """Too many lines for one panel are split by learner, or else by sweep, and then into even parts."""
    learners = [entrant.agent.learner.name if entrant.agent.learner else "" for entrant in shown]
    keys = learners if len(set(learners)) > 1 else [entrant.group if entrant.swept else "" for entrant in shown]
    families: dict[str, list[Entrant]] = {}
    for entrant, key in zip(shown, keys, strict=True):
        families.setdefault(key if len(shown) > LINES_PER_PANEL else "", []).append(entrant)
    if len(families) > 4:
        families = {"": shown}
    panels = [
        [members[i] for i in part]
        for members in families.values()
        for part in np.array_split(np.arange(len(members)), -(-len(members) // LINES_PER_PANEL))
    ]
    return {entrant: (str(facet), look) for facet, panel in enumerate(panels) for look, entrant in enumerate(panel)}
