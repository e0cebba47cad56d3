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
from rltestbed.figures.style import PLAIN_TEXT, PRINT_DPI, SCREEN_DPI, STYLE, StyledFigure, styled
from rltestbed.figures.text import (
    fit_title,
    fit_x_labels,
    fit_y_labels,
    overhang,
    text_height,
    text_width,
    tick_width,
    wrapped,
)

# In inches:
WIDTH, WIDER = 6.5, 9.0  # of a figure: usually, and with many small panels
EDGE, GAP, BAR = 0.06, 0.1, 0.1  # the margin, the space between parts, and a colour bar's width
LEAST_HEIGHT, TALLEST = 0.4, 3.6  # of a panel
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


@dataclass
class Row:
    """One row of a block, with the heights of its parts from the top down."""

    block: Block
    panels: list[Axes]
    bar: Axes | None
    legend: Any
    legend_height: float
    above: float
    height: float
    below: float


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
        self.width, self.height, self.dpi = width or WIDTH, height, PRINT_DPI if width else SCREEN_DPI
        self.may_widen = not width
        self.scales, self.limits = {"x": xscale, "y": yscale}, {"x": xlim, "y": ylim}
        self.blocks: list[Block] = []
        self.title = ""
        self.figure = self.given[0].figure if self.given else StyledFigure(dpi=self.dpi, facecolor="white")
        if not self.given:
            self.figure.set_layout_engine("none")

    def style(self, fonts: list[str]) -> dict[Any, Any]:
        """The user's axes keep the user's style."""
        if self.given:
            return PLAIN_TEXT | {"font.family": [*mpl.rcParams["font.family"], *fonts[1:]]}
        self.figure.style = STYLE | PLAIN_TEXT | {"font.family": fonts, "font.size": 9 if self.width >= 5 else 8}
        return self.figure.style

    def panels(self, count: int = 1, narrowest: float = 2.8, aspect: float = 0.0, height: float = 0.0) -> list[Axes]:
        """A new block, in the columns that fit. A panel's height is `aspect` times its width, up to `height`."""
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
        if panel.get_yscale() == "log" and panel.get_ylabel():  # or steady growth would seem to level off
            panel.set_ylabel(f"{panel.get_ylabel()} (log scale)")

    def _lay_out(self) -> None:
        """Heights come first, as they decide the ticks, whose labels decide the margins."""
        rows = [self._row(block, panels) for block in self.blocks for panels in block.rows()]
        text = sum(row.legend_height + row.above + row.below for row in rows) + EDGE
        stretch = (self.height - text) / sum(row.height for row in rows) if self.height else 1
        for row in rows:
            row.height = max(row.height * stretch, LEAST_HEIGHT)
        self.figure.set_size_inches(self.width, round(text + sum(row.height for row in rows), 2))
        margins: dict[int, np.ndarray] = {}  # rows with as many columns share them, so that they line up
        for row in rows:
            margins[row.block.columns] = np.maximum(self._margins(row), margins.get(row.block.columns, 0))
        top = EDGE
        for row in rows:
            if row.legend:
                row.legend.set_bbox_to_anchor((0.5, 1 - (top + GAP / 2) / self.figure.get_figheight()))
            top += row.legend_height + row.above
            *lefts, right = margins[row.block.columns]
            width = (self.width - sum(lefts) - right) / row.block.columns
            spare = max(width - row.height / row.block.aspect, 0) if row.panels[0].get_aspect() == 1 else 0
            width, indent = width - spare, spare * row.block.columns / 2  # square cells may not fill the width
            for column, panel in enumerate(row.panels):
                self._place(panel, indent + sum(lefts[: column + 1]) + column * width, top, width, row.height)
            if row.bar:
                self._place(row.bar, self.width - indent - right + GAP, top, BAR, row.height)
            top += row.height + row.below

    def _row(self, block: Block, panels: list[Axes]) -> Row:
        room, first = self._room(block), panels[0] is block.panels[0]
        panels[0].set_ylabel(panels[0].get_ylabel() or block.panels[0].get_ylabel())
        above, below = (max(fit(panel, room) for panel in panels) for fit in (fit_title, fit_x_labels))
        legend, legend_height = self._legend(block.handles if first else [])
        bar = block.bar if first else None
        return Row(block, panels, bar, legend, legend_height, above, _height(block, room), below)

    def _margins(self, row: Row) -> np.ndarray:
        """The room that text needs to the left of each column, and to the right of the last."""
        margins = np.zeros(row.block.columns + 1)
        for column, panel in enumerate(row.panels):
            self._place(panel, 0, 0, self._room(row.block), row.height)
            margins[column] = fit_y_labels(panel, row.height) + (max(overhang(panel), GAP) if column else EDGE)
        margins[-1] = overhang(row.panels[-1]) + EDGE
        if row.bar:
            self._place(row.bar, 0, 0, BAR, row.height)
            margins[-1] = GAP + BAR + fit_y_labels(row.bar, row.height + row.above) + EDGE
        return margins

    def _place(self, panel: Axes, left: float, top: float, width: float, height: float) -> None:
        across, down = self.figure.get_size_inches()
        panel.set_position((left / across, 1 - (top + height) / down, width / across, height / down))

    def _room(self, block: Block) -> float:
        """About the width that a panel will have."""
        bare = not block.panels[0].get_ylabel() and not len(block.panels[0].get_yticks())
        names = isinstance(block.panels[0].yaxis.get_major_locator(), ticker.FixedLocator) and not bare
        left = tick_width(block.panels[0]) if names else 0.0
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
        return legend, max(sum(text_height(label) + 0.2 * em for label in column) for column in columns) + GAP


def notice(text: str, width: float | None) -> Figure:
    """A figure that only says why there is none."""
    sheet = Sheet(width=width)
    with styled(sheet.style([DEFAULT])):
        text = wrapped(text, sheet.width - 2 * EDGE, most_lines=8)
        sheet.figure.set_size_inches(sheet.width, text_height(text) + 0.3)
        sheet.figure.text(0.5, 0.5, text, ha="center", va="center")
    return sheet.figure


def _height(block: Block, width: float) -> float:
    usual = min(max(0.72 * width, 1.3), 2.8)
    return max(min(block.aspect * width, block.height or TALLEST) or block.height or usual, LEAST_HEIGHT)
