"""Lays panels and legends out at an exact width. Measuring the text first spares Matplotlib's layout passes."""

from dataclasses import dataclass, field
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from rltestbed.core.errors import StudyError
from rltestbed.figures.axes import Ticks, set_scale, tick_label
from rltestbed.figures.fonts import DEFAULT
from rltestbed.figures.style import PLAIN_TEXT, STYLE, StyledFigure, styled, text_width, wrapped

WIDTH, WIDER, EDGE, GAP, TICK, BAR, LEAST_HEIGHT, TALLEST = 6.5, 9.0, 0.06, 0.1, 0.1, 0.2, 0.4, 3.6  # inches
LEGEND: dict[str, Any] = {"borderpad": 0, "borderaxespad": 0, "columnspacing": 1.2, "handletextpad": 0.5}
LEGEND |= {"handlelength": 2, "labelspacing": 0.35}


@dataclass(eq=False)
class Block:
    """Rows of panels under one legend."""

    panels: list[Axes]
    columns: int
    aspect: float
    height: float
    handles: list[Any] = field(default_factory=list)
    bar: Axes | None = None

    def rows(self) -> list[list[Axes]]:
        return [self.panels[i : i + self.columns] for i in range(0, len(self.panels), self.columns)]


class Sheet:
    """A new figure, or the user's own axes, with the options that every plot takes."""

    def __init__(
        self,
        ax: Any = None,
        width: float | None = None,
        height: float | None = None,
        xscale: str | None = None,
        yscale: str | None = None,
        xlim: Any = None,
        ylim: Any = None,
    ) -> None:
        self.ax, self.given = ax, [] if ax is None else list(np.ravel(ax))
        self.width, self.height, self.dpi = width or WIDTH, height, 300 if width else 150
        self.may_widen = not width
        self.scales, self.limits = {"x": xscale, "y": yscale}, {"x": xlim, "y": ylim}
        self.blocks: list[Block] = []
        self.title = ""
        self.figure = self.given[0].figure if self.given else StyledFigure(dpi=self.dpi, layout="none")

    def style(self, fonts: list[str]) -> dict[Any, Any]:
        """The user's axes keep the user's style."""
        if self.given:
            return PLAIN_TEXT | {"font.family": [*mpl.rcParams["font.family"], *fonts[1:]]}
        self.figure.style = STYLE | PLAIN_TEXT | {"font.family": fonts, "font.size": 9 if self.width >= 5 else 8}
        return self.figure.style

    def panels(self, count: int = 1, narrowest: float = 2.8, aspect: float = 0.0, height: float = 0.0) -> list[Axes]:
        """A new block, in as many columns as fit. A panel is `height` inches tall, or `aspect` times its width."""
        used = sum(len(block.panels) for block in self.blocks)
        if self.given and used + count > len(self.given):
            raise StudyError(
                f"this plot needs at least {used + count} panels, and `ax` has {len(self.given)}. "
                "Pass more axes, or ask for fewer metrics, agents or pairs."
            )
        panels = self.given[used : used + count] or [self.figure.add_axes((0, 0, 1, 1)) for _ in range(count)]
        for panel in panels:
            set_scale(panel, "x", panel.get_xscale())
            set_scale(panel, "y", panel.get_yscale())
        if self.may_widen and count * narrowest > WIDTH and narrowest < WIDER / 3:
            self.width = WIDER
        rows = -(-count // max(int(self.width / narrowest), 1))
        self.blocks.append(Block(panels, -(-count // rows), aspect, height))
        return panels

    def legend(self, handles: list[Any]) -> None:
        """For the latest block. A label is listed once."""
        self.blocks[-1].handles = list({handle.get_label(): handle for handle in handles}.values())

    def colour_bar(self, image: ScalarMappable, label: str) -> None:
        block = self.blocks[-1]
        if self.given:
            self.figure.colorbar(image, ax=block.panels, label=label)
            return
        block.bar = self.figure.add_axes((0, 0, 1, 1))
        self.figure.colorbar(image, block.bar, label=label, ticks=Ticks(), format=ticker.FuncFormatter(tick_label))

    def finish(self) -> Figure | Any:
        """The figure, or the axes that were given: a notebook would show their figure a second time."""
        first = self.blocks[0].panels[0]
        if self.title:
            first.set_title(", ".join(filter(None, [first.get_title("left"), self.title])), loc="left")
        for block in self.blocks:
            for panel in block.panels:
                self._apply_options(panel)
            if self.given and block.handles:
                block.panels[0].legend(block.handles, [each.get_label() for each in block.handles], fontsize="small")
        if self.given:
            return self.ax
        self._lay_out()
        return self.figure

    def _apply_options(self, panel: Axes) -> None:
        for which, scale in self.scales.items():
            axis = getattr(panel, f"{which}axis")
            if scale and scale != axis.get_scale() and isinstance(axis.get_major_locator(), Ticks):
                set_scale(panel, which, "symlog" if scale == "log" and axis.get_data_interval()[1] <= 0 else scale)
                panel.autoscale(axis=which)  # type: ignore[arg-type]
            if self.limits[which] is not None:
                panel.set(**{f"{which}lim": self.limits[which]})

    def _lay_out(self) -> None:
        """Heights come first, as they decide the ticks, whose labels decide the margins."""
        legends = [self._legend(block.handles) for block in self.blocks]
        rows = [(block, row) for block in self.blocks for row in block.rows()]
        rooms = [self._room(block) for block, _ in rows]
        above = [max(_fit_title(each, room) for each in row) for (_, row), room in zip(rows, rooms, strict=True)]
        below = [max(_fit_x_labels(each, room) for each in row) for (_, row), room in zip(rows, rooms, strict=True)]
        heights = np.array([_height(block, room) for (block, _), room in zip(rows, rooms, strict=True)])
        text = sum(above) + sum(below) + sum(height for _, height in legends) + EDGE
        if self.height:
            heights *= (self.height - text) / heights.sum()
            heights = np.maximum(heights, LEAST_HEIGHT)
        total = round(text + heights.sum(), 2)
        self.figure.set_size_inches(self.width, total)

        def place(panel: Axes, left: float, top: float, width: float, height: float) -> None:
            panel.set_position((left / self.width, 1 - (top + height) / total, width / self.width, height / total))

        margins: dict[tuple[int, int], float] = {}
        for (block, row), height in zip(rows, heights, strict=True):
            for column, panel in enumerate(row):
                place(panel, 0, 0, self._room(block), height)
                margin = _fit_y_labels(panel, height) + (0.12 if column else EDGE)
                margins[block.columns, column] = max(margin, margins.get((block.columns, column), 0))
        top = EDGE
        for (block, row), height, over, under in zip(rows, heights, above, below, strict=True):
            last = [each[-1] for other, each in rows if other.columns == block.columns]
            lefts, right = (
                [margins[block.columns, column] for column in range(block.columns)],
                max(map(_overhang, last)),
            )
            if block.bar:
                place(
                    block.bar, 0, 0, BAR / 2, height if row[0] is block.panels[0] else block.bar.bbox.height / self.dpi
                )
                right = BAR + _fit_y_labels(block.bar, 99) + EDGE
            width = (self.width - sum(lefts) - right) / block.columns
            if row[0] is block.panels[0]:
                legend, legend_height = legends[self.blocks.index(block)]
                if legend:
                    legend.set_bbox_to_anchor((0.5, 1 - (top + GAP / 2) / total))
                top += legend_height
                if block.bar:
                    place(block.bar, self.width - right + BAR / 2, top + over, BAR / 2, height)
            for column, panel in enumerate(row):
                place(panel, sum(lefts[: column + 1]) + column * width, top + over, width, height)
            top += over + height + under

    def _room(self, block: Block) -> float:
        """About the width that a panel will have."""
        bare = not block.panels[0].get_ylabel() and not len(block.panels[0].get_yticks())
        names = isinstance(block.panels[0].yaxis.get_major_locator(), ticker.FixedLocator) and not bare
        left = _tick_width(block.panels[0]) if names else 0.0
        return (self.width - left - (0.8 if block.bar else 0.3)) / block.columns - (0.1 if bare or names else 0.5)

    def _legend(self, handles: list[Any]) -> tuple[Any, float]:
        """A legend in as few rows as fit, and its height."""
        if not handles:
            return None, 0.0
        em, room = mpl.rcParams["font.size"] / 72, self.width - 2 * EDGE
        labels = [wrapped(handle.get_label(), room - 2.5 * em) for handle in handles]
        for rows in range(1, len(labels) + 1):
            columns = np.array_split(np.array(labels, object), -(-len(labels) // rows))
            if sum(max(map(text_width, column)) + 3.7 * em for column in columns) - 1.2 * em <= room:
                break
        legend = self.figure.legend(handles, labels, ncols=len(columns), loc="upper center", **LEGEND)
        return legend, max(sum(_text_height(label) + 0.2 * em for label in column) for column in columns) + GAP


def notice(text: str, width: float | None) -> Figure:
    """A figure that only says why there is none."""
    sheet = Sheet(width=width)
    with styled(sheet.style([DEFAULT])):
        text = wrapped(text, sheet.width - 2 * EDGE, most_lines=8)
        sheet.figure.set_size_inches(sheet.width, _text_height(text) + 0.3)
        sheet.figure.text(0.5, 0.5, text, ha="center", va="center")
    return sheet.figure


def _height(block: Block, width: float) -> float:
    usual = min(max(0.72 * width, 1.3), 2.8)
    return max(block.height or min(block.aspect * width, TALLEST) or usual, LEAST_HEIGHT)


def _text_height(text: str) -> float:
    return (text.count("\n") + 1) * 1.25 * mpl.rcParams["font.size"] / 72 if text else 0.0


def _tick_labels(axis: Any) -> list[str]:
    return axis.get_major_formatter().format_ticks(axis.get_majorticklocs())


def _tick_width(panel: Axes) -> float:
    return max(map(text_width, _tick_labels(panel.yaxis)), default=-TICK) + TICK


def _overhang(panel: Axes) -> float:
    """How far a label of the x axis may reach beyond its right end."""
    named = isinstance(panel.xaxis.get_major_locator(), ticker.FixedLocator)
    end = [] if named else panel.xaxis.get_major_formatter().format_ticks([float(f"{max(panel.get_xlim()):.2g}")])
    return max(map(text_width, [*_tick_labels(panel.xaxis)[-1:], *end]), default=0) / 2 + EDGE


def _fit_title(panel: Axes, width: float) -> float:
    panel.set_title(title := wrapped(panel.get_title("left"), width), loc="left")
    return _text_height(title) + 0.08


def _fit_x_labels(panel: Axes, width: float) -> float:
    ticks = ["0"]
    if isinstance(panel.xaxis.get_major_locator(), ticker.FixedLocator):
        places = panel.get_xticks()
        ticks = [wrapped(label, width / len(places) - 0.04) for label in _tick_labels(panel.xaxis)]
        panel.set_xticks(places, ticks)
    panel.xaxis.set_label_text(label := wrapped(panel.get_xlabel(), width))
    return max(map(_text_height, ticks), default=-TICK) + TICK + _text_height(label) + (0.1 if label else 0.04)


def _fit_y_labels(panel: Axes, height: float) -> float:
    panel.yaxis.set_label_text(label := wrapped(panel.get_ylabel(), height + 0.15))
    return _tick_width(panel) + (_text_height(label) + 0.05 if label else 0.0)
