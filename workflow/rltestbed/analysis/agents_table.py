"""The `agents` table: each agent's settings, and the place and look that it has in every figure."""

import pandas as pd

from rltestbed.agents.schedule import Schedule
from rltestbed.analysis.comparisons import Contest
from rltestbed.config.agents import show
from rltestbed.config.looks import line_label, panels_of


def agents_table(contest: Contest) -> pd.DataFrame:
    experiment, looks = contest.experiment, contest.experiment.looks
    facets = {line_label(experiment, each): str(i) for i, panel in enumerate(panels_of(experiment)) for each in panel}
    contenders, rows = set(contest.contenders), []
    for entrant in experiment.entrants:
        line, group_look = line_label(experiment, entrant), looks[entrant.group_label]
        names = {"agent": entrant.name, "label": entrant.label}
        names |= {"group": entrant.group, "group_label": entrant.group_label}
        settings = {key: _cell(value) for key, value in (entrant.agent.settings() | entrant.swept).items()}
        figures = {
            "swept": " ".join(entrant.swept),
            "shown": entrant in contenders and line in facets,
            "facet": facets.get(line, ""),
            "look": looks.get(line, group_look),
            "group_look": group_look,
            "color": entrant.color or "",
            "ranked_by": experiment.main_metric,
            "tuned": experiment.tunes,
            "episodic": experiment.protocol.episodic,
        }
        rows.append(settings | names | figures)
    table = pd.DataFrame(rows)
    for key in table.columns[table.dtypes == "object"]:  # a number for only some agents, so text for all
        table[key] = table[key].map(show, na_action="ignore")
    return table[list(dict.fromkeys([*names, *table.columns]))]


def _cell(value: object) -> object:
    if isinstance(value, Schedule) and not value.varies:
        return value.start
    return value if type(value) in (int, float) else show(value)
