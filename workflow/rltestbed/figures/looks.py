"""How each agent is drawn: its label, colour, marker and dash."""

from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from rltestbed.config.looks import LINES_PER_PANEL
from rltestbed.core.errors import StudyError
from rltestbed.figures.style import OWN_LIMIT

# The first six are Okabe and Ito's colour-blind-safe set.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#666666", "#5B2C8D", "#8C510A", "#999933")
MARKERS = "osD^vPX<>p"
DASHES = ("-", (0, (4, 1.2)), (0, (1, 1)), (0, (4, 1, 1, 1)))


class Look(NamedTuple):
    label: str
    colour: Any
    marker: str
    dash: Any = "-"
    facet: str = ""

    def line(self) -> dict[str, Any]:
        size = {"o": 5, "s": 4.6, "D": 4.4}.get(self.marker, 6.2)  # for about the same area
        marks = {"marker": self.marker, "markeredgecolor": "white", "markeredgewidth": 0.4, "markersize": size}
        return marks | {"color": self.colour, "linestyle": self.dash, "label": self.label}

    def handle(self) -> Line2D:
        return Line2D([], [], **self.line())


def look(label: str, number: int, colour: str = "", facet: str = "") -> Look:
    rounds, place = divmod(number, len(COLOURS))
    return Look(label, colour or COLOURS[place], MARKERS[place], DASHES[rounds % len(DASHES)], facet)


def looks_of(data: pd.DataFrame, agents: pd.DataFrame | None) -> dict[str, Look]:
    """The looks of the agents to draw: those that `agents` marks as shown, or without it all those in the data."""
    present = list(data.agent.unique())
    if agents is None:
        return {name: look(name, i, facet=str(i // LINES_PER_PANEL)) for i, name in enumerate(present)}
    looks = {}
    shown = agents[agents.shown & agents.agent.isin(present)]
    for facet, rows in shown.groupby("facet", sort=False):
        for row, number in zip(rows.itertuples(), distinct(rows.look), strict=True):
            looks[row.agent] = look(row.label, number, row.color, facet)
            if row.color:  # a sweep's points share the colour that it was given
                dash = DASHES[list(rows.agent[rows.color == row.color]).index(row.agent) % len(DASHES)]
                looks[row.agent] = looks[row.agent]._replace(dash=dash)
    return {agent: looks[agent] for agent in shown.agent}


def distinct(numbers: Iterable[int]) -> list[int]:
    """The same looks, but that a free one replaces any that comes again."""
    numbers = list(numbers)
    free = (number for number in count() if number not in numbers)
    return [next(free) if number in numbers[:i] else number for i, number in enumerate(numbers)]


def avoiding_given_colours(agents: pd.DataFrame) -> pd.DataFrame:
    """An agent whose colour the user gave to another takes a free look."""
    if "color" not in agents:
        raise StudyError("these tables are from an earlier release. Run the study again, and then load them.")
    given = {to_hex(colour).upper() for colour in agents.color.unique() if colour}
    taken, used = [i for i, colour in enumerate(COLOURS) if colour in given], {*agents.look, *agents.group_look}
    moved = dict(zip(taken, (number for number in count() if number not in {*used, *taken}), strict=False))
    return agents.assign(**{key: agents[key].replace(moved) for key in ("look", "group_look")})


def by_facet(looks: dict[str, Look]) -> list[dict[str, Look]]:
    facets = sorted({each.facet for each in looks.values()}, key=lambda facet: (len(facet), facet))
    return [{agent: each for agent, each in looks.items() if each.facet == facet} for facet in facets]


def limit_lines(limits: dict[str, float], looks: dict[str, Look]) -> dict[str, dict[str, Any]]:
    """A dotted line in each agent's colour. Lines that would hide each other take turns, dot by dot."""
    lines, (_, (dot, gap)) = {}, OWN_LIMIT["linestyle"]
    for agent, limit in limits.items():
        sharing = [other for other in limits if other == agent or np.isclose(limits[other], limit, rtol=0.01)]
        dashes = (dot + gap) * sharing.index(agent), (dot, (dot + gap) * len(sharing) - dot)
        lines[agent] = OWN_LIMIT | {"color": looks[agent].colour, "linestyle": dashes}
    return lines
