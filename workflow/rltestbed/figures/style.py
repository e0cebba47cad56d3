"""The look that all figures share, and the sheet on which their panels are laid out."""

import logging
import textwrap
import warnings
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from rltestbed.core.files import atomic
from rltestbed.figures.fonts import fonts_for

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9")  # Okabe and Ito's colour-blind-safe set
MARKERS = "osD^vP"
INK = "#222222"
EXACT: dict[str, Any] = {"color": INK, "linestyle": (0, (5, 2)), "linewidth": 1.0}
RANDOM: dict[str, Any] = {"color": "#888888", "linestyle": (0, (5, 2, 1, 2)), "linewidth": 1.0}
OWN_LIMIT: dict[str, Any] = {"linestyle": (0, (1, 1.5)), "linewidth": 1.3}

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "text.parse_math": False,  # a label is text, even with a $ in it
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#555555",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ececec",
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "pdf.fonttype": 42,
}
LEGEND_LINE = 0.2  # inches

Arguments = ParamSpec("Arguments")


class Look(NamedTuple):
    label: str
    colour: str
    marker: str
    facet: str

    def handle(self) -> Line2D:
        return Line2D([], [], color=self.colour, marker=self.marker, label=self.label)


def styled(plot: Callable[Arguments, Figure]) -> Callable[Arguments, Figure]:
    """Draw in the shared style, in fonts that cover the tables' text, and leave the user's style alone."""

    @wraps(plot)
    def wrapper(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Figure:
        tables = [table for table in (*args, *kwargs.values()) if isinstance(table, pd.DataFrame)]
        texts = [
            table[key].unique() for table in tables for key in ("agent", "label", "state", "action") if key in table
        ]
        families, _ = fonts_for("".join(sorted({letter for text in texts for letter in "".join(map(str, text))})))
        with mpl.rc_context(STYLE | {"font.family": families}), warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.filterwarnings("ignore", "Glyph")
            return plot(*args, **kwargs)

    return wrapper


def looks_of(data: pd.DataFrame, agents: pd.DataFrame | None) -> dict[str, Look]:
    """The looks of the agents to draw: those that `agents` marks as shown, or without it all those in the data."""
    present, size = list(data.agent.unique()), len(COLOURS)
    if agents is None:
        return {name: look(name, i, str(i // size)) for i, name in enumerate(present)}
    rows = agents[agents.shown & agents.agent.isin(present)]
    return {row.agent: look(row.label, row.look, row.facet) for row in rows.itertuples()}


def look(label: str, number: int, facet: str = "") -> Look:
    return Look(wrapped(label), COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)], facet)


def by_facet(looks: dict[str, Look]) -> list[dict[str, Look]]:
    facets = sorted({each.facet for each in looks.values()})
    return [{agent: each for agent, each in looks.items() if each.facet == facet} for facet in facets]


def wrapped(text: str, width: int = 48) -> str:
    return textwrap.fill(text, width, max_lines=2, placeholder="…")


def text_width(texts: Iterable[str]) -> float:
    """The widest line, in inches."""
    lines = [line for text in texts for line in text.splitlines()]
    sizes = [text_to_path.get_text_width_height_descent(line, FontProperties(), ismath=False) for line in lines]
    return max((width for width, _, _ in sizes), default=0) / 72


class Sheet:
    """Rows of panels, each under its own legend, measured in inches. Fixed margins spare a layout pass."""

    def __init__(self, width: float = 10.0, left: float = 0.75, right: float = 0.2) -> None:
        self.width, self.left, self.right = width, left, right
        self.figure, self.depth = Figure(), 0.1
        self.placed: list[tuple[Any, tuple[float, ...]]] = []

    def legend(self, handles: list[Any]) -> None:
        labels = [handle.get_label() for handle in handles]
        margin = min(self.left, 0.75)
        columns = max(min(int((self.width - margin) / (text_width(labels) + 0.6)), len(labels)), 1)
        if sum(text_width([label]) + 0.6 for label in labels) < self.width - margin:
            columns = len(labels)
        rows = -(-len(labels) // columns)
        options: dict = {"loc": "upper left", "borderpad": 0, "borderaxespad": 0, "columnspacing": 1.4}
        legend = self.figure.legend(handles, labels, ncols=-(-len(labels) // rows), **options)
        self.placed.append((legend, (margin, self.depth, 0, 0)))
        self.depth += LEGEND_LINE * rows * max(label.count("\n") + 1 for label in labels) + 0.08

    def row(
        self,
        count: int,
        height: float = 2.4,
        gap: float = 0.8,
        columns: int = 0,
        above: float = 0.05,
        below: float = 0.55,
        beside: float = 0.0,
    ) -> list[Axes]:
        """`count` panels, as wide as if there were `columns`, with room `beside` them for a colour bar."""
        columns, self.depth = columns or count, self.depth + above
        width = (self.width - self.left - self.right - beside - gap * (columns - 1)) / columns
        panels = [self.figure.add_axes((0, 0, 1, 1)) for _ in range(count)]
        for column, panel in enumerate(panels):
            self.placed.append((panel, (self.left + column * (width + gap), self.depth, width, height)))
            for axis, ticks in (panel.xaxis, 5 if width > 2.2 else 3), (panel.yaxis, 5):
                axis.set_major_locator(ticker.MaxNLocator(ticks, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
                axis.set_major_formatter(tick_label)
        self.depth += height + below
        return panels

    def finish(self) -> Figure:
        self.figure.set_size_inches(self.width, self.depth)
        for artist, (left, top, width, height) in self.placed:
            box = left / self.width, 1 - (top + height) / self.depth, width / self.width, height / self.depth
            artist.set_position(box) if isinstance(artist, Axes) else artist.set_bbox_to_anchor(box[:2])
        return self.figure


def tick_label(value: float, position: object = None) -> str:
    return f"{value:,.6g}".replace("-", "−") if abs(value) < 1e6 else f"{value:.3g}".replace("+0", "").replace("+", "")


def as_percent(axis: Axis) -> None:
    axis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")


def log_x(panel: Axes) -> None:
    panel.set_xscale("log")
    panel.xaxis.set_major_locator(ticker.LogLocator(numticks=4))
    panel.xaxis.set_minor_locator(ticker.NullLocator())
    panel.xaxis.set_major_formatter(tick_label)


def band(panel: Axes, x: Any, rows: pd.DataFrame, look: Look, **line: Any) -> None:
    """A mean with its interval. Sparse markers tell lines apart without colour."""
    mean, low, high = (rows[key].to_numpy(float) for key in ("mean", "ci_low", "ci_high"))
    x = np.asarray(x)
    panel.fill_between(x, low, high, color=look.colour, alpha=0.2, linewidth=0)
    every = max(len(x) // 5, 1)
    marks: dict = {
        "marker": look.marker,
        "markevery": slice(every * (7 + MARKERS.index(look.marker)) // 7 - 1, None, every),
    }
    marks |= {"markeredgecolor": "white", "markeredgewidth": 0.4, "markersize": 4.5} | line
    panel.plot(x, mean, color=look.colour, **marks)


def save(figure: Figure, paths: Iterable[Path]) -> None:
    """The files hold no date, so drawing the same figure again changes no byte."""
    logging.getLogger("fontTools").setLevel(logging.ERROR)
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # planning warns once, with the cure
        for path in paths:
            metadata = {"CreationDate": None} if path.suffix == ".pdf" else {"Software": None}
            with atomic(path) as temporary:
                figure.savefig(temporary, format=path.suffix[1:], dpi=130, metadata=metadata)


def limit_colours(limits: dict[str, float], looks: dict[str, Look]) -> dict[str, str]:
    """A limit takes its agent's colour. One that several share is black, as their lines would hide each other."""
    values = list(limits.values())
    return {a: INK if np.isclose(values, limit).sum() > 1 else looks[a].colour for a, limit in limits.items()}
