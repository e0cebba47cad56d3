"""Learned Q-values against the exact ones."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rltestbed.figures import style
from rltestbed.figures.style import COLOURS, EXACT, INK, OWN_LIMIT, Sheet, styled

VERDICTS = {"matches": (COLOURS[0], "o"), "under-visited": ("#999999", "x"), "differs": (COLOURS[1], "D")}
VERDICTS["undecided"] = COLOURS[3], "s"
COLUMNS = 4


@styled
def plot_q_curves(
    q_curves: pd.DataFrame, q_values: pd.DataFrame, agents: pd.DataFrame | None = None, time: str = "Step"
) -> Figure:
    """Each Q-value of a small MDP on a log time axis, with Q* and any other fixed point drawn in."""
    lines = dict(iter(q_curves.groupby(["agent", "state", "action"], sort=False)))
    exact = q_values.set_index(["agent", "state", "action"]).sort_index()
    pairs = list(dict.fromkeys(zip(q_curves.state, q_curves.action, strict=True)))
    elsewhere = ~np.isclose(exact.fixed_point, exact.optimal) & exact.fixed_point.notna()
    sheet = Sheet()
    for facet in style.by_facet(style.looks_of(q_curves, agents)):
        keys = [*(look.handle() for look in facet.values()), Line2D([], [], label="Q*", **EXACT)]
        if elsewhere[list(facet)].any():
            keys.append(Line2D([], [], color=INK, label="Agent's own fixed point", **OWN_LIMIT))
        sheet.legend(keys)
        for first in range(0, len(pairs), COLUMNS):
            row = pairs[first : first + COLUMNS]
            height = 2.1 if len(pairs) <= COLUMNS else 1.4
            panels = sheet.row(len(row), height, gap=0.55, columns=min(len(pairs), COLUMNS), above=0.22, below=0.5)
            panels[0].set_ylabel("Q-value")
            for panel, (state, action) in zip(panels, row, strict=True):
                limits = {agent: exact.fixed_point[agent, state, action] for agent in facet}
                colours = style.limit_colours(limits, facet)
                for agent, look in facet.items():
                    rows = lines[agent, state, action]
                    style.band(panel, rows.t, rows, look)
                    if elsewhere[agent, state, action]:
                        panel.axhline(limits[agent], color=colours[agent], **OWN_LIMIT)
                panel.axhline(exact.optimal[agent, state, action], **EXACT)
                panel.set(title=style.wrapped(f"Q({state}, {action})", 26), xlabel=time)
                style.log_x(panel)
    return sheet.finish()


@styled
def plot_q_values(q_values: pd.DataFrame, agents: pd.DataFrame | None = None) -> Figure:
    """Each pair's final mean against the agent's fixed point (Q* if it has none), marked by verdict."""
    looks = list(style.looks_of(q_values, agents).items())
    columns = min(len(looks), COLUMNS)
    sheet = Sheet(max(2.5 * columns, 7))
    keys = [Line2D([], [], linestyle="", color=c, marker=m, label=verdict) for verdict, (c, m) in VERDICTS.items()]
    sheet.legend([*keys, Line2D([], [], label="Exact", **EXACT)])
    for first in range(0, len(looks), COLUMNS):
        row = looks[first : first + COLUMNS]
        panels = sheet.row(len(row), 2.2, gap=0.6, columns=max(columns, 2), above=0.55)
        panels[0].set_ylabel("Learned Q-value")
        for panel, (agent, look) in zip(panels, row, strict=True):
            rows = q_values[q_values.agent == agent]
            known = rows.fixed_point.notna().all()
            x, matching = rows.fixed_point if known else rows.optimal, (rows.verdict == "matches").sum()
            for verdict, (colour, marker) in VERDICTS.items():
                marked = rows.verdict == verdict
                marks: dict = {"color": colour, "marker": marker, "markersize": 3, "rasterized": len(rows) > 5000}
                panel.plot(x[marked], rows["mean"][marked], linestyle="", alpha=0.8, **marks)
            panel.plot([x.min(), x.max()], [x.min(), x.max()], **EXACT)
            title = f"{style.wrapped(look.label, 28)}\n{matching:,} of {len(rows):,} match"
            panel.set(title=title, xlabel="Own fixed point" if known else "Q*")
    return sheet.finish()
