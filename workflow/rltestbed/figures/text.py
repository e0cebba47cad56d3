"""Measures text in inches, and wraps it to fit. Each `fit_` function returns the room that its text then needs."""

from functools import lru_cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

TICK = 0.1  # a tick, and the gap to its label


def text_width(text: str) -> float:
    """Of its widest line, in inches."""
    font = tuple(mpl.rcParams["font.family"]), mpl.rcParams["font.size"]
    return max(sum(_letter_width(letter, *font) for letter in line) for line in text.split("\n"))


@lru_cache(maxsize=4096)
def _letter_width(letter: str, families: tuple[str, ...], size: float) -> float:
    font = FontProperties(family=list(families), size=size)
    between, without = (text_to_path.get_text_width_height_descent(t, font, False)[0] for t in (f"|{letter}|", "||"))
    return 1.02 * (between - without) / 72  # hinting widens text a little


def wrapped(text: str, width: float, most_lines: int = 4) -> str:
    """Text in lines of at most this many inches. A line breaks at a space if it has one."""
    lines = []
    for rest in text.split("\n"):
        while text_width(rest) > width and len(rest) > 1:
            fitting = max(int(np.searchsorted(np.cumsum([text_width(letter) for letter in rest]), width)), 1)
            end = space if (space := rest.rfind(" ", 0, fitting + 1)) > 0 else fitting
            lines.append(rest[:end])
            rest = rest[end:].lstrip()
        lines.append(rest)
    return "\n".join(lines) if len(lines) <= most_lines else "\n".join(lines[:most_lines])[:-2] + "…"


def text_height(text: str) -> float:
    return (text.count("\n") + 1) * 1.25 * mpl.rcParams["font.size"] / 72 if text else 0.0


def _tick_labels(axis: Any) -> list[str]:
    return axis.get_major_formatter().format_ticks(axis.get_majorticklocs())


def tick_width(panel: Axes) -> float:
    return max(map(text_width, _tick_labels(panel.yaxis)), default=-TICK) + TICK


def overhang(panel: Axes) -> float:
    """How far a label of the x axis may reach beyond its right end."""
    named = isinstance(panel.xaxis.get_major_locator(), ticker.FixedLocator)
    end = [] if named else panel.xaxis.get_major_formatter().format_ticks([float(f"{max(panel.get_xlim()):.2g}")])
    return max(map(text_width, [*_tick_labels(panel.xaxis)[-1:], *end]), default=0) / 2


def fit_title(panel: Axes, width: float) -> float:
    panel.set_title(title := wrapped(panel.get_title("left"), width), loc="left")
    return text_height(title) + 0.08


def fit_x_labels(panel: Axes, width: float) -> float:
    ticks = ["0"]
    if isinstance(panel.xaxis.get_major_locator(), ticker.FixedLocator):
        places = panel.get_xticks()
        ticks = [wrapped(label, width / len(places) - 0.04) for label in _tick_labels(panel.xaxis)]
        panel.set_xticks(places, ticks)
    panel.xaxis.set_label_text(label := wrapped(panel.get_xlabel(), width))
    return max(map(text_height, ticks), default=-TICK) + TICK + text_height(label) + (0.1 if label else 0.08)


def fit_y_labels(panel: Axes, height: float) -> float:
    panel.yaxis.set_label_text(label := wrapped(panel.get_ylabel(), height + 0.15))
    return tick_width(panel) + (text_height(label) + 0.05 if label else 0.0)
