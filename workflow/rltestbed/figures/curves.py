"""Learning curves."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from rltestbed.config.figure_kinds import curve_of
from rltestbed.config.metrics import METRICS
from rltestbed.core.errors import StudyError
from rltestbed.figures.arguments import chosen_metrics, plot, ranking_metric
from rltestbed.figures.axes import band, drawable, is_near, label_metric, reference_line, set_scale, tick_label
from rltestbed.figures.looks import Look, by_facet, limit_lines, looks_of
from rltestbed.figures.sheet import Sheet
from rltestbed.figures.style import GREY, INK, OWN_LIMIT

FEWEST_POINTS, MOST_POINTS, MOST_SPIKES, LOG_TIME_BEYOND = 25, 200, 100, 20_000


@plot
def plot_curves(
    sheet: Sheet,
    curves: pd.DataFrame,
    agents: pd.DataFrame | None = None,
    reference_curves: pd.DataFrame | None = None,
    metrics: list[str] | None = None,
    until: int | None = None,
) -> None:
    """Means over time with 95% bands: a panel for each metric, by default the one that ranks the agents."""
    known = list(curves.metric.unique())
    time, leading = "Episode" if "return" in known else "Step", curve_of(ranking_metric(curves, agents), known)
    metrics = [metrics] if isinstance(metrics, str) else metrics or [leading or known[0]]
    metrics = chosen_metrics([each if each in known else curve_of(each, known) or each for each in metrics], curves, [])
    looks = looks_of(curves, agents)
    shown = curves[curves.agent.isin(list(looks)) & curves.metric.isin(metrics) & (curves.t <= (until or np.inf))]
    if shown.empty:
        raise StudyError(f"none of these agents has a curve of {' or '.join(metrics)}")
    facets = by_facet({agent: look for agent, look in looks.items() if agent in set(shown.agent.unique())})
    for facet in facets:
        handles = [look.handle() for look in facet.values()]
        for panel, metric in zip(sheet.panels(len(metrics)), metrics, strict=True):
            rows = shown[shown.metric == metric]  # all facets share their limits
            references = _references(reference_curves, metric, facet, rows)
            rate = len(metrics) == 1 and any("Robbins" in line["label"] for line, _ in references)
            log_time = (sheet.scales["x"] or "log" * bool(rate or rows.t.max() > LOG_TIME_BEYOND)) == "log"
            set_scale(panel, "x", "log" if log_time else "linear", whole=True)
            count = _point_count(rows)
            for agent, own in rows[rows.agent.isin(list(facet))].groupby("agent", sort=False):
                own = _thinned(own, count, log_time)
                band(panel, own.t, own, facet[agent], sparse=True)
            for line, own in references:
                own = own.iloc[_spaced_rows(own.t.to_numpy(), MOST_POINTS, log_time)]
                panel.plot(own.t, own.value, **line)
                in_legend: dict[str, Any] = OWN_LIMIT | {"color": INK} if own.agent.iloc[0] else {}
                handles.append(Line2D([], [], **line | in_legend))
            panel.set_xlabel(time)
            if len(rows) and rows.t.max() > 1:
                first = max(rows.t.max() / 100, 1) if rate and not sheet.scales["x"] else 1  # the rate is a late slope
                panel.set_xlim(first if log_time else -0.01 * rows.t.max(), 1.01 * rows.t.max())
                rows = rows[rows.t >= first]
            _set_y_axis(panel, metric, rows, [own.value.max() for _, own in references], sheet.scales["y"])
        sheet.legend(handles)


def _thinned(rows: pd.DataFrame, count: int, log_time: bool) -> pd.DataFrame:
    """Some of the recorded times. Nothing is smoothed, as the tables hold no interval for a smoothed curve.

    A spike or a jump that is far beyond the noise is kept, wherever it falls.
    """
    t, mean, width = rows.t.to_numpy(), drawable(rows["mean"]), drawable(rows.ci_high - rows.ci_low)
    places = _spaced_rows(t, count, log_time)
    visible = np.fmax(1.5 * np.maximum(width, np.median(width)), 0.03 * _range(mean))
    for _ in range(MOST_SPIKES):
        missed = np.nan_to_num(np.abs(mean - np.interp(t, t[places], mean[places])) - visible)
        if missed.max() <= 0:
            break
        places = np.union1d(places, [missed.argmax()])
    return rows.iloc[places]


def _spaced_rows(t: np.ndarray, count: int, log_time: bool) -> np.ndarray:
    """Evenly spaced along the axis, with more near the start, where learning is quick."""
    even = np.geomspace(1, t[-1], 2 * count) if log_time else np.linspace(1, t[-1], count)
    early = np.geomspace(1, max(2 * t[-1] / count, 1), count // 5)
    return np.unique(np.searchsorted(t, np.concatenate([even, early]).round()).clip(max=len(t) - 1))


def _point_count(rows: pd.DataFrame) -> int:
    """The more that neighbouring times jump about, the fewer can be drawn before the lines turn into a smear."""
    later = rows[rows.t > 0.05 * rows.t.max()]
    jumps = [np.median(np.abs(np.diff(drawable(own), 2))) for _, own in later.groupby("agent")["mean"] if len(own) > 2]
    noise = np.fmax.reduce([0.0, *jumps]) / (_range(drawable(later["mean"])) or 1)
    return int(np.clip(np.nan_to_num(2 / noise if noise else MOST_POINTS), FEWEST_POINTS, MOST_POINTS))


def _range(values: np.ndarray) -> float:
    return float(np.nan_to_num(np.fmax.reduce(values, initial=np.nan) - np.fmin.reduce(values, initial=np.nan)))


def _references(
    references: pd.DataFrame | None, metric: str, looks: dict[str, Look], curves: pd.DataFrame
) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    """The exact lines that are near enough to the curves to share their axis."""
    if references is None or curves.empty:
        return []
    wanted = references[(references.metric == metric) & references.agent.isin(["", *looks])]
    dotted = limit_lines(dict(wanted[wanted.agent != ""].groupby("agent").value.last()), looks)
    lines = []
    for (name, agent), rows in wanted.groupby(["name", "agent"], sort=False):
        rows = rows if len(rows) <= 2 else rows[rows.t <= curves.t.max()]
        if is_near(rows.value.iloc[-1], _means_in_view(metric, curves)):
            label = f"{'Ceiling' if name.endswith('ceiling') else 'Limit'}, in the agent's colour"
            lines.append((dotted[agent] | {"label": label} if agent else reference_line(name), rows))
    return lines


def _means_in_view(metric: str, rows: pd.DataFrame) -> np.ndarray:
    """The means, less the first returns if those are so poor that they would flatten all the rest."""
    means = drawable(rows["mean"])
    later = means[(rows.t > 0.08 * rows.t.max()) & ~np.isnan(means)]
    if metric == "return" and len(later) and later.max() - np.nanmin(means) > 5 * np.ptp(later) > 0:
        return means[means >= later.min() - 0.3 * np.ptp(later)]
    return means[~np.isnan(means)]


def _set_y_axis(panel: Axes, metric: str, rows: pd.DataFrame, references: list[float], scale: str | None) -> None:
    means, last = _means_in_view(metric, rows), drawable(rows["mean"][rows.t == rows.t.max()])
    label_metric(panel, metric, last if metric == "regret" else means, title=METRICS[metric].curve_title)
    if not len(means):
        panel.text(0.5, 0.5, "No finite values", transform=panel.transAxes, ha="center", color=GREY)
    elif scale == "linear" or (panel.get_yscale() == "linear" and not scale):
        set_scale(panel, "y", "linear")
        low, high = min([means.min(), *references]), max([means.max(), *references])
        slack = np.fmax((high - low) / 5, np.median(drawable(rows.ci_high - rows.ci_low)))  # wider bands are clipped
        edges = np.clip(drawable(rows[["ci_low", "ci_high"]]), low - slack, high + slack)
        low, high = np.fmin.reduce(edges, None, initial=low), np.fmax.reduce(edges, None, initial=high)
        if (first := np.nanmin(drawable(rows["mean"]))) < means.min():
            note = f"↓ starts as low as {tick_label(float(f'{first:.3g}'))}"
            panel.text(0.98, 0.02, note, transform=panel.transAxes, ha="right", va="bottom", color=GREY)
        if METRICS[metric].is_share:
            low, high = 0, 1 if high > 0.6 else high
        margin = 0.05 * (high - low) or 0.05 * abs(high) or 0.05
        panel.set_ylim(low - margin, high + margin)
    elif means.max() > 0:
        set_scale(panel, "y", "log")
        # Regret starts at 0, which a log axis cannot reach, so the axis starts somewhat below the lowest total.
        ends = last[last > 0] if metric == "regret" else np.empty(0)
        panel.set_ylim(max([means[means > 0].min() / 1.2, min(ends, default=0) / 30]), means.max() * 1.3)
