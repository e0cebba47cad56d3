"""How a metric depends on swept settings."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rltestbed.config.agents import SYMBOLS, show
from rltestbed.config.metrics import METRICS
from rltestbed.figures import style
from rltestbed.figures.style import INK, OWN_LIMIT, Sheet, styled

MOST_TICKS = 12


@styled
def plot_sensitivity(
    summary: pd.DataFrame, agents: pd.DataFrame, tuning: pd.DataFrame | None = None, metric: str | None = None
) -> Figure:
    """A curve for each agent with one swept setting, and a heat map for each with more."""
    metric = metric or summary.metric.iloc[0]
    points = agents.merge(summary.loc[summary.metric == metric, ["agent", "mean", "ci_low", "ci_high"]], on="agent")
    keys = {key for swept in points.swept for key in swept.split()}
    points = points.assign(**{key: points[key].map(show) for key in keys})  # as text, however they were read
    points["chosen"] = points.agent.isin([] if tuning is None or tuning.empty else tuning.agent)
    groups = [rows for _, rows in points[points.swept != ""].groupby("group", sort=False)]
    numeric = [rows for rows in groups if any(_numbers(rows[key]).notna().any() for key in rows.swept.iloc[0].split())]
    groups = numeric or groups  # a sweep over learners alone is no curve
    curves = [rows for rows in groups if " " not in rows.swept.iloc[0]]
    levels = {row.mean: style.look(row.label, row.look) for row in points[points.swept == ""][:6].itertuples()}
    legend = [Line2D([], [], color=look.colour, label=look.label, **OWN_LIMIT) for look in levels.values() if curves]
    if points.chosen.any():
        legend.append(Line2D([], [], linestyle="", label="Chosen on the even seeds", **_RING, markersize=11))
    sheet = Sheet(10 if len(curves) > 1 else 7, left=0.75 if len(curves) == len(groups) else 1.6, right=0.3)
    if legend:
        sheet.legend(legend)
    panels: list[Axes] = []
    for first in range(0, len(curves), 4):
        panels += sheet.row(len(curves[first : first + 4]), columns=min(len(curves), 4), gap=0.25, above=0.35)
        panels[first].set_ylabel(METRICS[metric].title)
    for number, (panel, rows) in enumerate(zip(panels, curves, strict=True)):
        _curve(panel, rows)
        for level, look in levels.items():
            panel.axhline(level, color=look.colour, **OWN_LIMIT)
        if number:
            panel.sharey(panels[0])
        panel.tick_params(labelleft=number % 4 == 0)
        if METRICS[metric].is_share:
            style.as_percent(panel.yaxis)
    if panels:
        panels[0].autoscale(axis="y")
    for rows in groups:
        if " " in rows.swept.iloc[0]:
            _heat_map(sheet, rows, metric)
    return sheet.finish()


_RING: dict = {"marker": "o", "markerfacecolor": "none", "markeredgecolor": INK}


def _curve(panel: Axes, rows: pd.DataFrame) -> None:
    key = rows.swept.iloc[0]
    x = _numbers(rows[key])
    if x.isna().any() or (x.min() <= 0 and np.ptp(np.diff(np.sort(x)).round(9)) > 0):
        rows = rows if x.isna().any() else rows.iloc[np.argsort(x)]
        x = pd.Series(range(len(rows)), rows.index)  # categories, or an uneven grid that has no logarithm
        panel.set_xticks(x, list(rows[key]))
    elif x.min() > 0 and x.max() >= 8 * x.min():
        style.log_x(panel)
        step, chosen = -(-len(x) // 4), rows.chosen.to_numpy()[np.argsort(x)].argmax()
        marked = np.sort(x)[chosen % step :: step]
        panel.set_xticks(marked, [style.tick_label(float(f"{value:.3g}")) for value in marked])
    x = x.sort_values()
    rows, look = rows.loc[x.index], style.look("", rows.look.iloc[0])
    style.band(panel, x, rows, look if rows.chosen.any() else look._replace(colour=INK), markevery=1, markersize=5)
    panel.plot(x[rows.chosen], rows["mean"][rows.chosen], linestyle="", **_RING, markersize=11)
    panel.margins(0.08)
    panel.set(title=style.wrapped(rows.group_label.iloc[0], 30), xlabel=_axis_title(key))


def _heat_map(sheet: Sheet, rows: pd.DataFrame, metric: str) -> None:
    """The setting with the most values runs across; each combination of the others is a row."""
    across, *others = sorted(rows.swept.iloc[0].split(), key=lambda key: -rows[key].nunique())
    rows = rows.sort_values([*others, across], key=_numbers, kind="stable")
    x, columns = pd.factorize(rows[across])
    y, lines = pd.factorize(rows[others].agg(", ".join, axis=1))
    values = np.full((len(lines), len(columns)), np.nan)
    values[y, x] = rows["mean"].where(np.isfinite(rows["mean"]))
    (panel,) = sheet.row(1, height=min(0.4 * len(lines) + 0.6, 5), above=0.4, beside=1.0)
    image = panel.imshow(
        values, aspect="auto", origin="lower", cmap="viridis" if METRICS[metric].sign > 0 else "viridis_r"
    )
    sheet.figure.colorbar(image, panel.inset_axes((1.03, 0, 0.03, 1)), label=METRICS[metric].title)
    for axis, labels in (panel.xaxis, columns), (panel.yaxis, lines):
        step = -(-len(labels) // MOST_TICKS)
        axis.set_ticks(range(0, len(labels), step), list(labels[::step]))
    if max(len(columns), len(lines)) <= MOST_TICKS:
        for column, line in zip(x, y, strict=True):
            bright = np.mean(image.cmap(image.norm(values[line, column]))[:3]) > 0.45
            text = style.tick_label(float(f"{values[line, column]:.3g}"))
            panel.text(column, line, text, ha="center", va="center", fontsize=8, color=INK if bright else "white")
    panel.plot(x[rows.chosen], y[rows.chosen], linestyle="", **_RING, markersize=28)
    panel.set(title=style.wrapped(rows.group_label.iloc[0]), xlabel=_axis_title(across))
    panel.set_ylabel(", ".join(map(_axis_title, others)))
    panel.grid(False)


def _numbers(values: pd.Series) -> pd.Series:
    return pd.to_numeric(values, errors="coerce")


def _axis_title(key: str) -> str:
    return f"{key} ({SYMBOLS[key]})" if key in SYMBOLS else key
