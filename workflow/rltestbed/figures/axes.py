"""What the panels have in common: ticks that fit, scales, and means with their intervals."""

from collections.abc import Iterator
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis

from rltestbed.config.metrics import METRICS
from rltestbed.figures.looks import MARKERS, Look
from rltestbed.figures.style import EXACT, INK, RANDOM
from rltestbed.figures.text import text_width

WIDE = 10  # values that differ by this factor call for a log axis


class Ticks(ticker.Locator):
    """Round numbers, as many as there is room to label, on a linear or a log axis."""

    def __init__(self, whole: bool = False) -> None:
        self.whole = whole
        self.found: dict[tuple, np.ndarray] = {}  # each draw asks several times

    def __call__(self) -> Any:
        axis = self.axis
        assert isinstance(axis, Axis)
        low, high = sorted(axis.get_view_interval())
        box, across = axis.axes.bbox, isinstance(axis, XAxis)
        inches = (box.width if across else box.height) / axis.axes.figure.dpi
        if (key := (low, high, round(inches, 3))) not in self.found:
            scale = axis.get_transform().transform
            for ticks in self._choices(low, high):
                ticks = ticks[(low - 1e-9 * abs(low) <= ticks) & (ticks <= high + 1e-9 * abs(high))]
                gap = np.diff(scale(ticks)).min(initial=np.inf) * inches / np.ptp(scale(np.array([low, high])))
                labels = axis.get_major_formatter().format_ticks(list(ticks)) if across else []
                if gap >= max([text_width(label) + 0.12 for label in labels] + [2.7 * mpl.rcParams["font.size"] / 72]):
                    break
            self.found[key] = ticks
        return self.found[key]

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        log = isinstance(self.axis, Axis) and self.axis.get_scale() == "log"
        return (v0 / 2, v1 * 2) if log and 0 < v0 == v1 else self._plain(log).nonsingular(v0, v1)

    def _plain(self, log: bool) -> ticker.Locator:
        locator = ticker.LogLocator() if log else ticker.MaxNLocator()
        locator.set_axis(self.axis)
        return locator

    def _choices(self, low: float, high: float) -> Iterator[np.ndarray]:
        """Sets of ticks, the densest first."""
        assert isinstance(self.axis, Axis)
        scale, transform = self.axis.get_scale(), self.axis.get_transform()
        if scale == "linear" or (scale == "log" and high < 4 * low):
            for bins in 8, 6, 5, 4, 3, 2, 1:
                locator = ticker.MaxNLocator(bins, steps=[1, 2, 5, 10], integer=self.whole)
                yield np.asarray(locator.tick_values(low, high))
            return
        least = getattr(transform, "linthresh", low)
        powers = np.arange(np.floor(np.log10(least)), np.ceil(np.log10(max(high, -low, least))) + 1)
        sets = [np.outer(10**powers, each).ravel() for each in ([1, 2, 5], [1, 3]) if len(powers) <= 4]
        for ticks in sets + [10 ** powers[powers % stride == 0] for stride in (1, 2, 3, 5, 10, 30, 100)]:
            ticks = ticks[ticks >= least * (1 - 1e-9)]
            yield ticks if scale == "log" else np.concatenate([-ticks[::-1], [0], ticks])


def tick_label(value: float, position: object = None) -> str:
    plain = 1e-4 <= abs(value) < 1e6 or value == 0
    text = f"{value + 0.0:,.8g}" if plain else np.format_float_scientific(value, 3, trim="-", exp_digits=1)
    return text.replace("+", "").replace("-", "−")


def percent_label(value: float, position: object = None) -> str:
    return f"{100 * value + 0.0:.4g}%"


def set_scale(panel: Axes, which: str, scale: str, whole: bool = False, **options: Any) -> None:
    """Matplotlib resets an axis's ticks and labels with its scale, so all three are set here."""
    axis = getattr(panel, f"{which}axis")
    formatter = axis.get_major_formatter()
    if scale != axis.get_scale():
        getattr(panel, f"set_{which}scale")(scale, **options)
    axis.set_major_locator(Ticks(whole))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(formatter if isinstance(formatter, ticker.FuncFormatter) else tick_label)


def scale_x_for(panel: Axes, grids: list[np.ndarray]) -> None:
    """A log axis for settings that go up by factors, with a place for 0 if they have it."""
    values = np.unique(np.concatenate(grids))
    positive = values[values > 0]
    by_factors = any(_unevenness(np.log(grid[grid > 0])) <= _unevenness(grid) for grid in map(np.unique, grids))
    if values[0] < 0 or len(positive) < 2 or positive[-1] < 8 * positive[0]:
        set_scale(panel, "x", "linear", whole=bool((values % 1 == 0).all()))
    elif by_factors or positive[-1] > 1000 * positive[0]:
        zero = {"linthresh": 10 ** np.floor(np.log10(positive[0])), "linscale": 0.5} if values[0] == 0 else {}
        set_scale(panel, "x", "symlog" if zero else "log", **zero)


def _unevenness(values: np.ndarray) -> float:
    gaps = np.diff(values)
    return float(gaps.std() / gaps.mean()) if len(gaps) else 0.0


def label_metric(panel: Axes, metric: str, means: Any = (), which: str = "y", title: str = "") -> None:
    """Name an axis for a metric. A cost whose means differ widely gets a log scale."""
    axis, about, means = getattr(panel, f"{which}axis"), METRICS[metric], drawable(means)
    means = means[~np.isnan(means)]
    axis.set_label_text(title or about.title)
    if about.is_share:
        axis.set_major_formatter(percent_label)
    elif about.sign < 0 and len(means) and means.max() > WIDE * means.min() > 0:
        set_scale(panel, which, "log")


def drawable(values: Any) -> np.ndarray:
    """NaN in place of what is infinite, or so large that Matplotlib would overflow."""
    values = np.asarray(values, float)
    return np.where(np.abs(values) < 1e150, values, np.nan)


def band(panel: Axes, x: Any, rows: pd.DataFrame, look: Look, sparse: bool = False) -> None:
    """Means, each with its own interval. Markers tell lines apart without colour; `sparse` spaces a few out."""
    x, (mean, low, high) = np.asarray(x), (drawable(rows[key]) for key in ("mean", "ci_low", "ci_high"))
    panel.fill_between(x, low, high, color=look.colour, alpha=0.18, linewidth=0)
    marked = None
    if sparse and len(x) > 12:
        along = panel.xaxis.get_transform().transform(x.astype(float))
        shares = (np.arange(5) + 0.3 + 0.618 * MARKERS.index(look.marker) % 0.7) / 5  # staggered, as lines overlap
        marked = np.searchsorted(along, along[0] + shares * np.ptp(along)).clip(max=len(x) - 1).tolist()
    panel.plot(x, mean, markevery=marked, **look.line())


def dots(panel: Axes, x: Any, rows: pd.DataFrame, look: Look) -> None:
    """Means with their intervals, at places that have no order."""
    panel.vlines(x, drawable(rows.ci_low), drawable(rows.ci_high), colors=[look.colour])
    panel.plot(x, drawable(rows["mean"]), **look._replace(dash="").line())


def name_ticks(panel: Axes, which: str, names: list[str], most: int = 12) -> None:
    """Label the places 0, 1, ... of an axis, or some of them."""
    step = -(-len(names) // most)
    getattr(panel, f"{which}axis").set_ticks(range(0, len(names), step), names[::step])


def reference_line(name: str) -> dict[str, Any]:
    """How to draw an exact quantity that belongs to the problem."""
    if name.startswith("random"):
        return RANDOM | {"label": "Random play"}
    if name.startswith("lai_robbins"):
        return RANDOM | {"color": INK, "label": "Lai-Robbins rate"}
    return EXACT | {"label": "Best possible"}


def is_near(value: float, values: Any) -> bool:
    """Whether a reference can join these values on an axis, and not flatten them."""
    values = drawable(values)
    values = values[~np.isnan(values)]
    return bool(len(values)) and abs(value - np.clip(value, values.min(), values.max())) <= np.ptp(values) + 1e-9
