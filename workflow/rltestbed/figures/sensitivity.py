"""How a metric depends on swept settings."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from rltestbed.config.agents import SYMBOLS, show, show_setting
from rltestbed.config.metrics import METRICS
from rltestbed.core.errors import StudyError
from rltestbed.figures.arguments import chosen_metrics, plot, ranking_metric
from rltestbed.figures.axes import band, drawable, label_metric, name_ticks, scale_x_for
from rltestbed.figures.looks import DASHES, MARKERS, Look, distinct, look
from rltestbed.figures.sheet import Sheet
from rltestbed.figures.style import INK, OWN_LIMIT

MOST_LINES, MOST_UNSWEPT = 12, 6
RING: dict[str, Any] = {"linestyle": "", "marker": "o", "markersize": 10, "markerfacecolor": "none"}
RING |= {"markeredgecolor": INK, "label": "Chosen on the even seeds"}


class Sweep(NamedTuple):
    """An agent's points. One setting runs along the axis, and each combination of the others is a line."""

    rows: pd.DataFrame  # with the place on the axis as `x`
    across: str
    others: list[str]
    title: str  # of the axis

    def lines(self) -> list[pd.DataFrame]:
        return [rows for _, rows in self.rows.groupby(self.others, sort=False)] if self.others else [self.rows]


@plot
def plot_sensitivity(
    sheet: Sheet,
    summary: pd.DataFrame,
    agents: pd.DataFrame | None = None,
    tuning: pd.DataFrame | None = None,
    metrics: list[str] | str | None = None,
) -> None:
    """A metric against the swept settings, all on one axis. An agent with no sweep is a horizontal line."""
    if agents is None:
        raise StudyError("plot_sensitivity needs the `agents` table, which holds the settings")
    for metric in chosen_metrics(metrics, summary, [ranking_metric(summary, agents)]):
        _draw(sheet, summary, agents, tuning, metric)


def _draw(sheet: Sheet, summary: pd.DataFrame, agents: pd.DataFrame, tuning: pd.DataFrame | None, metric: str) -> None:
    points = agents.merge(summary.loc[summary.metric == metric, ["agent", "mean", "ci_low", "ci_high"]], on="agent")
    points["chosen"] = points.agent.isin([] if tuning is None else tuning.agent)
    sweeps = [sweep for _, rows in points.groupby("group", sort=False) if (sweep := _sweep(rows))]
    if not sweeps:
        raise StudyError("no agent sweeps a number, so there is nothing to draw. Give a setting a list of values.")
    if len({sweep.across for sweep in sweeps}) > 1:
        sweeps = [_as_rate(sweep) if sweep.across == "window" else sweep for sweep in sweeps]
    unswept = points[~points.group.isin([sweep.rows.group.iloc[0] for sweep in sweeps]) & points["mean"].notna()]
    together = len(sweeps) > 1 and sum(len(sweep.lines()) for sweep in sweeps) <= MOST_LINES
    for part in [sweeps] if together or len(sheet.given) == 1 else [[sweep] for sweep in sweeps]:
        if len(part) == 1 and len(part[0].lines()) > MOST_LINES:
            _heat_map(sheet, part[0], metric)
        else:
            _lines(sheet, part, unswept[:MOST_UNSWEPT], metric)


def _sweep(rows: pd.DataFrame) -> Sweep | None:
    keys = rows.swept.iloc[0].split()
    rows = rows.assign(**{key: rows[key].map(show) for key in keys})  # as text, however they were read
    if not (numeric := [key for key in keys if _numbers(rows[key]).nunique() > 1]):
        return None
    sizes = {key: rows[key].nunique() for key in numeric}
    across = (
        "step_size" if sizes.get("step_size", 0) >= min(max(sizes.values()), 4) else max(sizes, key=sizes.__getitem__)
    )
    x, title = _numbers(rows[across]), SYMBOLS.get(across, across.replace("_", " "))
    if 0.8 <= x.min() < x.max() <= 1 and across not in ("step_size", "epsilon"):  # such as 0.9, 0.99, 0.999
        x, title = 1 - x, f"1 − {title}"
    others = [key for key in keys if key != across and rows[key].nunique() > 1]
    rows = rows.assign(x=x).sort_values([*others, "x"], key=_numbers, kind="stable")
    return Sweep(rows, across, others, title)


def _as_rate(sweep: Sweep) -> Sweep:
    """A window forgets about as fast as a step size of 1 / window, so this puts the two side by side."""
    return sweep._replace(rows=sweep.rows.assign(x=1 / sweep.rows.x), title="1 / window")


def _lines(sheet: Sheet, sweeps: list[Sweep], unswept: pd.DataFrame, metric: str) -> None:
    (panel,), titles = sheet.panels(), list(dict.fromkeys(sweep.title for sweep in sweeps))
    numbers = iter(distinct([*(sweep.rows.group_look.iloc[0] for sweep in sweeps), *unswept.look]))
    handles = []
    for sweep in sweeps:
        own = look(sweep.rows.group_label.iloc[0], next(numbers), sweep.rows.color.iloc[0])
        for rows, each in zip(sweep.lines(), _looks(sweep, own, alone=len(sweeps) == 1), strict=True):
            each = each._replace(label=each.label + f" ({sweep.title})" * (len(titles) > 1))
            band(panel, rows.x[rows.x.notna()], rows[rows.x.notna()], each)
            handles.append(each.handle())
            for row in rows[rows.x.isna()].itertuples():  # a word among the numbers, such as sample_average
                handles.append(_horizontal_line(panel, row, each._replace(label=row.label)))
        if len(sweeps) == 1 and sweep.others:
            panel.set_title(own.label, loc="left")
    handles += [_horizontal_line(panel, row, look(row.label, next(numbers), row.color)) for row in unswept.itertuples()]
    points = pd.concat([sweep.rows for sweep in sweeps])
    if len(chosen := points[points.chosen & points.x.notna()]):
        handles += panel.plot(chosen.x, drawable(chosen["mean"]), **RING)
    scale_x_for(panel, [sweep.rows.x.dropna().to_numpy(float) for sweep in sweeps])
    label_metric(panel, metric, [*points["mean"], *unswept["mean"]])
    panel.set_xlabel(_axis_title(sweeps[0]) if len(titles) == 1 else f"Setting: {', '.join(titles)}")
    sheet.legend(handles)


def _looks(sweep: Sweep, own: Look, alone: bool) -> list[Look]:
    """Beside other agents, a sweep's lines share its colour. On their own, they run from dark to light."""
    if not sweep.others:
        return [own]
    labels = [", ".join(_setting(key, rows.iloc[0]) for key in sweep.others) for rows in sweep.lines()]
    if not alone or sweep.rows.color.iloc[0]:
        return [
            Look(label if alone else f"{own.label}, {label}", own.colour, MARKERS[i % len(MARKERS)], DASHES[i % 4])
            for i, label in enumerate(labels)
        ]
    if len(sweep.others) > 1 or _numbers(sweep.rows[sweep.others[0]]).isna().any():
        return [look(label, i) for i, label in enumerate(labels)]
    colours = colormaps["viridis"](np.linspace(0, 0.85, len(labels)))
    return [Look(label, tuple(colours[i]), MARKERS[i % len(MARKERS)]) for i, label in enumerate(labels)]


def _setting(key: str, point: pd.Series) -> str:
    """A swept learner's title leads its points' labels."""
    titled = key == "learner" and not point.label.startswith(point.group_label)
    return point.label.partition(", ")[0] if titled else show_setting(key, point[key])


def _horizontal_line(panel: Axes, row: Any, own: Look) -> Line2D:
    if np.isfinite(drawable([row.ci_low, row.ci_high])).all():
        panel.axhspan(row.ci_low, row.ci_high, color=own.colour, alpha=0.15, linewidth=0)
    return panel.axhline(float(drawable(row.mean)), color=own.colour, label=own.label, **OWN_LIMIT)


def _heat_map(sheet: Sheet, sweep: Sweep, metric: str) -> None:
    """For a sweep with too many lines to tell apart."""
    rows = sweep.rows
    x, columns = pd.factorize(rows[sweep.across])
    y, lines = pd.factorize(rows[sweep.others].agg(", ".join, axis=1))
    values = np.full((len(lines), len(columns)), np.nan)
    values[y, x] = drawable(rows["mean"])
    (panel,) = sheet.panels()
    colours = "viridis" if METRICS[metric].sign > 0 else "viridis_r"
    sheet.colour_bar(panel.imshow(values, colours, aspect="auto", origin="lower"), METRICS[metric].title)
    name_ticks(panel, "x", list(columns), most=int(1.2 * sheet.width))
    name_ticks(panel, "y", list(lines), most=8)
    if rows.chosen.any():
        sheet.legend(panel.plot(x[rows.chosen], y[rows.chosen], **RING))
    panel.set_title(rows.group_label.iloc[0], loc="left")
    panel.set(xlabel=_name(sweep.across), ylabel=", ".join(map(_name, sweep.others)))
    panel.grid(False)


def _numbers(values: pd.Series) -> pd.Series:
    return pd.to_numeric(values, errors="coerce")


def _axis_title(sweep: Sweep) -> str:
    return sweep.title if sweep.title.startswith("1 ") else _name(sweep.across)


def _name(key: str) -> str:
    words = key.replace("_", " ")
    words = words.capitalize() if len(words) > 1 else words
    return f"{words} ({SYMBOLS[key]})" if key in SYMBOLS else words
