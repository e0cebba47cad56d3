"""An exact solution: values and policy, on the grid or by state."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rltestbed.figures.arguments import fonts_of
from rltestbed.figures.axes import drawable, name_ticks, set_scale
from rltestbed.figures.grids import draw_grids
from rltestbed.figures.looks import COLOURS
from rltestbed.figures.sheet import Sheet
from rltestbed.figures.style import styled
from rltestbed.figures.text import wrapped

FEW = 12


def plot_solution(values: pd.Series, policy: pd.DataFrame, cells: pd.DataFrame | None = None, **options: Any) -> Any:
    """The grid's `cells` if there are any, or else values and policy by state. One `ax` gets only the values."""
    sheet = Sheet(**options)
    with styled(sheet.style(fonts_of(map(str, [*values.index, *policy.columns])))):
        if cells is None:
            _by_state(sheet, values, policy.reindex(values.index).fillna(0))
        else:
            draw_grids(sheet, [("", cells)], numbers=True)
        return sheet.finish()


def _by_state(sheet: Sheet, values: pd.Series, policy: pd.DataFrame) -> None:
    """Terminal states are left out, as they have no choice and their value is 0 by definition."""
    acts = (policy > 0).any(axis=1).to_numpy()
    values, policy = values[acts], policy[acts]
    side_by_side = len(values) <= 4 or _numbers(values.index) is not None
    panels = sheet.panels(1 if len(sheet.given) == 1 else 2, narrowest=2.8 if side_by_side else np.inf, height=1.9)
    x = _places(panels[0], "x", values.index, sheet.width)
    if len(values) <= FEW:
        panels[0].bar(x, drawable(values), 0.6 * np.diff(np.sort(x)).min(initial=1), color=COLOURS[0])
    else:
        panels[0].plot(x, drawable(values), ".", color=COLOURS[0], rasterized=len(x) > 5000)
    panels[0].set(xlabel="State", ylabel="Value")
    panels[0].set_title("Values", loc="left")
    for panel in panels[1:]:
        _places(panel, "x", values.index, sheet.width)
        y, chances = _places(panel, "y", policy.columns, sheet.width), policy.to_numpy(float)
        state, action = np.nonzero(chances > 0)
        sizes = (60 if len(values) <= FEW else 10) * chances[state, action] / chances.max(axis=1)[state]
        panel.scatter(x[state], y[action], sizes, COLOURS[1], linewidths=0, rasterized=len(state) > 5000)
        panel.set(xlabel="State", ylabel="Action", xlim=panels[0].get_xlim())
        panel.set_title("Policy" if len(state) == len(values) else "Policy (all its choices)", loc="left")


def _numbers(names: pd.Index) -> np.ndarray | None:
    numbers = pd.to_numeric(pd.Series(list(map(str, names))), errors="coerce").to_numpy(float)
    return numbers if np.isfinite(numbers).all() else None


def _places(panel: Axes, which: str, names: pd.Index, width: float) -> np.ndarray:
    """Names that are numbers lie where they say; others are spaced evenly."""
    if (numbers := _numbers(names)) is not None:
        set_scale(panel, which, "linear", whole=bool((numbers % 1 == 0).all()))
        return numbers
    labels = [wrapped(str(name), 0.3 * width, 2) for name in names]
    name_ticks(panel, which, labels, most=round(1.3 * width) if which == "x" else FEW)
    panel.set(**{f"{which}lim": (-0.5, len(names) - 0.5)})
    return np.arange(len(names), dtype=float)
