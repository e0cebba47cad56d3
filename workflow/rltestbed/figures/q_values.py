"""Learned Q-values against the exact ones."""

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from rltestbed.core.errors import StudyError
from rltestbed.figures.arguments import plot
from rltestbed.figures.axes import band, drawable, set_scale
from rltestbed.figures.looks import COLOURS, by_facet, limit_lines, looks_of
from rltestbed.figures.sheet import Sheet
from rltestbed.figures.style import EXACT, INK, OWN_LIMIT

VERDICTS = {"matches": (COLOURS[0], "o"), "differs": (COLOURS[1], "D"), "under-visited": ("#999999", "x")}
NO_VERDICT = (COLOURS[3], "s"), (COLOURS[4], "+"), (COLOURS[2], "^")


@plot
def plot_q_curves(
    sheet: Sheet,
    q_curves: pd.DataFrame,
    q_values: pd.DataFrame | None = None,
    agents: pd.DataFrame | None = None,
    time: str | None = None,
    pairs: list[tuple[str, str]] | None = None,
) -> None:
    """Each Q-value of a small MDP over time, with Q* and any other fixed point. `pairs` picks (state, action)s."""
    if q_values is None:
        raise StudyError("plot_q_curves needs the `q_values` table, which holds the exact values")
    lines = dict(iter(q_curves.groupby(["agent", "state", "action"], sort=False)))
    exact = q_values.set_index(["agent", "state", "action"]).sort_index()
    known = list(dict.fromkeys((state, action) for _, state, action in lines))
    pairs = [(str(state), str(action)) for state, action in pairs] if pairs else known
    if unknown := [pair for pair in pairs if pair not in known]:
        raise StudyError(f"{unknown[0]} is not a pair of this MDP, such as {known[0]}", "pairs")
    elsewhere = ~np.isclose(exact.fixed_point, exact.optimal) & exact.fixed_point.notna()
    for facet in by_facet(_looks(q_curves, agents)):
        handles = [*(look.handle() for look in facet.values()), Line2D([], [], label="Q*", **EXACT)]
        panels = sheet.panels(
            len(pairs), narrowest=1.7 if len(pairs) > 2 else 2.8, aspect=1.2 if 2 < len(pairs) <= 4 else 0
        )
        panels[0].set_ylabel("Q-value")
        for panel, (state, action) in zip(panels, pairs, strict=True):
            set_scale(panel, "x", "log")
            apart = [agent for agent in facet if elsewhere[agent, state, action]]
            limits = {agent: exact.fixed_point[agent, state, action] for agent in apart}
            dotted = limit_lines(limits, facet)
            for agent, look in facet.items():
                rows = lines[agent, state, action]
                band(panel, rows.t, rows, look, sparse=True)
                if agent in limits:
                    panel.axhline(limits[agent], **dotted[agent])
                    handles.append(Line2D([], [], color=INK, label="Fixed point, in the agent's colour", **OWN_LIMIT))
            panel.axhline(exact.optimal[agent, state, action], **EXACT)
            panel.set_title(f"Q({state}, {action})", loc="left")
            panel.set_xlabel(time or ("Episode" if agents is not None and agents.episodic.iloc[0] else "Step"))
        sheet.legend(handles)


@plot
def plot_q_values(sheet: Sheet, q_values: pd.DataFrame, agents: pd.DataFrame | None = None) -> None:
    """Each pair's final mean against the agent's fixed point (Q* if it has none), marked by verdict."""
    looks = _looks(q_values, agents)
    q_values = q_values[q_values.agent.isin(list(looks))]
    found = sorted(q_values.verdict.unique())
    marks = {verdict: VERDICTS[verdict] for verdict in VERDICTS if verdict in found}
    marks |= {v: NO_VERDICT[i % len(NO_VERDICT)] for i, v in enumerate(v for v in found if v not in VERDICTS)}
    panels = sheet.panels(len(looks), narrowest=1.6)
    panels[0].set_ylabel("Learned Q-value")
    handles = []
    for panel, (agent, look) in zip(panels, looks.items(), strict=True):
        rows = q_values[q_values.agent == agent]
        known = rows.fixed_point.notna().all()
        x, y = drawable(rows.fixed_point if known else rows.optimal), drawable(rows["mean"])
        for verdict, (colour, marker) in marks.items():
            marked = (rows.verdict == verdict).to_numpy()
            dots: dict = {"color": colour, "marker": marker, "markersize": 3.5, "rasterized": len(rows) > 5000}
            handles += panel.plot(x[marked], y[marked], linestyle="", alpha=0.8, label=verdict.capitalize(), **dots)
        ends = np.fmin.reduce(x), np.fmax.reduce(x)
        handles += panel.plot(ends, ends, label="Exact", **EXACT)
        panel.set_title(look.label, loc="left")
        panel.set_xlabel("Its own fixed point" if known and not np.allclose(x, rows.optimal) else "Q*")
    sheet.legend(handles)


def _looks(table: pd.DataFrame, agents: pd.DataFrame | None) -> dict:
    if not (looks := looks_of(table, agents)):
        raise StudyError("none of these agents has Q-values to draw")
    return looks
