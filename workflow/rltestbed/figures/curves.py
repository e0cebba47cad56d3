"""Learning curves, and the spread across runs."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rltestbed.config.metrics import METRICS
from rltestbed.figures import style
from rltestbed.figures.style import EXACT, INK, OWN_LIMIT, RANDOM, Look, Sheet, styled

WINDOWS = 150
LOG_TIME_BEYOND = 20_000


@styled
def plot_curves(
    curves: pd.DataFrame,
    agents: pd.DataFrame | None = None,
    reference_curves: pd.DataFrame | None = None,
    metrics: list[str] | None = None,
    until: int | None = None,
) -> Figure:
    """Means with 95% bands: a column for each metric (by default the first three), and up to six agents a row."""
    time = "Episode" if (curves.metric == "return").any() else "Step"
    metrics = metrics or list(curves.metric.unique()[:3])
    looks, curves = style.looks_of(curves, agents), curves[curves.t <= until] if until else curves
    shown = curves[curves.agent.isin(list(looks)) & curves.metric.isin(metrics)]
    lines = {key: _windowed(rows) for key, rows in shown.groupby(["agent", "metric"], sort=False)}
    scales = {metric: _scale(metric, [lines[agent, metric] for agent in looks]) for metric in metrics}
    sheet = Sheet(max(3.4 * len(metrics), 7))
    for facet in style.by_facet(looks):
        drawn = {metric: _on_scale(reference_curves, metric, facet, scales[metric]) for metric in metrics}
        keys = {key["label"]: key for each in drawn.values() for key, _ in each}
        exact = [Line2D([], [], **key | ({"color": INK} if "own" in label else {})) for label, key in keys.items()]
        sheet.legend([*(each.handle() for each in facet.values()), *exact])
        for panel, metric in zip(sheet.row(len(metrics)), metrics, strict=True):
            for agent, look in facet.items():
                style.band(panel, lines[agent, metric].t, lines[agent, metric], look)
            for key, rows in drawn[metric]:
                panel.plot(rows.t, rows.value, **key)
            _frame(panel, metric, time, curves.t.max(), scales[metric], [rows.value for _, rows in drawn[metric]])
    return sheet.finish()


def reference_key(name: str, own_colour: str | None) -> dict[str, Any]:
    if own_colour:
        return OWN_LIMIT | {"color": own_colour, "label": "Agent's own limit"}
    if name.startswith("random"):
        return RANDOM | {"label": "Random play"}
    if name.startswith("lai_robbins"):
        return RANDOM | {"color": INK, "label": "Lai-Robbins rate"}
    return EXACT | {"label": "Best possible mean"}


def _scale(metric: str, lines: list[pd.DataFrame]) -> tuple[float, float, bool]:
    """The range to show, and whether it leaves out a start so poor that it would flatten all the rest."""
    rows = pd.concat(lines)
    rows = rows[np.isfinite(rows["mean"])]
    if rows.empty:
        return 0.0, 1.0, False
    low, high, later = (rows["mean"].min(), rows["mean"].max(), rows["mean"][rows.t > 0.08 * rows.t.max()].min())
    if metric == "return" and high - low > 5 * (high - later) > 0:
        return later - 0.3 * (high - later), high, True
    return low, high, False


def _on_scale(references: pd.DataFrame | None, metric: str, looks: dict[str, Look], scale: tuple) -> list[tuple]:
    if references is None or references.empty:
        return []
    low, high, _ = scale
    wanted = references[(references.metric == metric) & references.agent.isin(["", *looks])]
    colours = style.limit_colours(dict(wanted[wanted.agent != ""].groupby("agent").value.last()), looks)
    return [
        (reference_key(name, colours.get(agent)), _windowed(rows))
        for (name, agent), rows in wanted.groupby(["name", "agent"], sort=False)
        if low - (high - low) / 2 <= rows.value.iloc[-1] <= high + (high - low)
    ]


def _windowed(rows: pd.DataFrame) -> pd.DataFrame:
    """Means over short windows, where single times would be too many to see. The first times stay as they are.

    The mean of the bands is wider than a window's own interval, so it errs on the safe side.
    """
    t = rows.t.to_numpy()
    starts = (np.geomspace if t[-1] > LOG_TIME_BEYOND else np.linspace)(1, t[-1], WINDOWS, endpoint=False).round()
    starts = np.union1d(np.arange(min(len(t), 20)), np.searchsorted(t, starts))
    sizes = np.diff(starts, append=len(t))
    return pd.DataFrame(
        {key: np.add.reduceat(rows[key].to_numpy(float), starts) / sizes for key in rows.select_dtypes("number")}
    )


def _frame(panel: Axes, metric: str, time: str, horizon: int, scale: tuple, references: list[pd.Series]) -> None:
    low, high, clipped = scale
    low, high = (min([low, *(each.min() for each in references)]), max([high, *(each.max() for each in references)]))
    if METRICS[metric].is_share:
        low, high = 0, 1 if high > 0.6 else high
        style.as_percent(panel.yaxis)
    margin = 0.05 * (high - low) or 0.05 * abs(high) or 0.05
    panel.set(xlabel=time, ylabel=METRICS[metric].curve_title + (" (start cut off)" if clipped else ""))
    if abs(margin) < 1e290:
        panel.set_ylim(low - margin, high + margin)
    if horizon > LOG_TIME_BEYOND:
        style.log_x(panel)


@styled
def plot_spread(
    summary: pd.DataFrame,
    agents: pd.DataFrame | None = None,
    references: pd.DataFrame | None = None,
    metrics: list[str] | None = None,
) -> Figure:
    """How much runs differ (pale bars) apart from how well their mean is known (dark marks)."""
    metrics, looks = metrics or list(summary.metric.unique()[:2]), style.looks_of(summary, agents)
    sheet = Sheet(left=style.text_width(each.label for each in looks.values()) + 0.3)
    exact = [] if references is None else [row for row in references.itertuples() if not row.agent]
    scales = {metric: summary[(summary.metric == metric) & summary.agent.isin(list(looks))] for metric in metrics}
    exact = [row for row in exact if row.metric in scales and _is_near(row.value, scales[row.metric])]
    keys = {key["label"]: key for key in (reference_key(row.name, None) for row in exact)}
    sheet.legend(
        [
            Line2D([], [], color=INK, marker="o", label="Mean, with its 95% interval"),
            Line2D([], [], color=INK, linestyle="", marker="|", markersize=10, label="Median"),
            Line2D([], [], color="#888888", linewidth=9, alpha=0.6, solid_capstyle="butt", label="Middle half of runs"),
            Line2D([], [], color="#888888", linewidth=9, alpha=0.25, solid_capstyle="butt", label="Middle 90% of runs"),
            *(Line2D([], [], **key) for key in keys.values()),
        ]
    )
    panels, y = sheet.row(len(metrics), height=0.3 * len(looks) + 0.2, gap=0.35), np.arange(len(looks))
    for panel, metric in zip(panels, metrics, strict=True):
        rows = scales[metric].set_index("agent").loc[list(looks)].select_dtypes("number")
        rows, colours = rows.where(rows.abs() < 1e290), [each.colour for each in looks.values()]
        panel.hlines(y, rows.q05, rows.q95, colors=colours, linewidth=11, alpha=0.25)
        panel.hlines(y, rows.q25, rows.q75, colors=colours, linewidth=11, alpha=0.5)
        panel.hlines(y, rows.ci_low, rows.ci_high, colors=INK)
        panel.plot(rows["mean"], y, "o", color=INK, markersize=3.5)
        panel.plot(rows["median"], y, "|", color=INK, markersize=11)
        for row in y[rows["mean"].isna()]:
            infinite = rows.infinite.iloc[row]
            cause = f"not finite in {infinite:,.0f} of {rows.runs.iloc[row]:,.0f} runs" if infinite else "overflowed"
            panel.text(0.5, row, cause, transform=panel.get_yaxis_transform(), ha="center", va="center", fontsize=8)
        for reference in (row for row in exact if row.metric == metric):
            panel.axvline(reference.value, **reference_key(reference.name, None))
        panel.set_yticks(y, [each.label for each in looks.values()]) if panel is panels[0] else panel.set_yticks([])
        panel.set(xlabel=METRICS[metric].title, ylim=(len(looks) - 0.4, -0.6))
        panel.grid(False, axis="y")
        if METRICS[metric].is_share:
            style.as_percent(panel.xaxis)
    return sheet.finish()


def _is_near(value: float, rows: pd.DataFrame) -> bool:
    values = rows[["q05", "mean", "q95"]].to_numpy(float)
    values = values[np.isfinite(values)]
    return bool(len(values)) and abs(value - np.clip(value, values.min(), values.max())) <= np.ptp(values) + 1e-9
