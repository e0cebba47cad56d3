"""A gridworld's values, greedy moves and greedy path."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from rltestbed.environments.kinds.gridworld import MOVES
from rltestbed.figures import style
from rltestbed.figures.style import INK, Sheet, styled

TERRAIN = {"C": ("Cliff", "#4d4d4d"), "#": ("Wall", "#000000"), "G": ("Goal", "#F0E442")}
PATH: dict = {"color": style.COLOURS[1], "linewidth": 2.5, "alpha": 0.85}
ARROWS_UP_TO = 1600


@styled
def plot_grid(grid: pd.DataFrame, agents: pd.DataFrame | None = None) -> Figure:
    """The exact solution, and beside it each agent's mean values over runs."""
    looks = style.looks_of(grid[grid.agent != ""], agents)
    titles = [("", "Exact solution"), *((agent, look.label) for agent, look in looks.items())]
    shape = grid.row.max() + 1, grid.column.max() + 1
    columns = min(len(titles), 2 if shape[1] > 2 * shape[0] or len(titles) == 4 else 3)
    sheet = Sheet(left=0.6)
    terrain = [
        Patch(color=colour, label=name) for symbol, (name, colour) in TERRAIN.items() if symbol in set(grid.symbol)
    ]
    moves = Line2D([], [], color=INK, marker=">", linewidth=0.8, label="Greedy move")
    sheet.legend([Line2D([], [], label="Greedy path", **PATH), moves, *terrain])
    height = float(np.clip((8.4 / columns - 0.5) * shape[0] / shape[1], 0.6, 3.8))
    scale = Normalize(*grid.value.clip(-1e290, 1e290).agg(["min", "max"]))
    for first in range(0, len(titles), columns):
        row = titles[first : first + columns]
        panels = sheet.row(len(row), height, gap=0.5, columns=columns, above=0.3, beside=0.8)
        for panel, (agent, title) in zip(panels, row, strict=True):
            image = _draw(panel, grid[grid.agent == agent], shape, scale)
            panel.set(title=style.wrapped(title, 36), xlabel="Column", ylabel="Row" if panel is panels[0] else "")
        if first == 0:
            sheet.figure.colorbar(image, panel.inset_axes((1.04, 0, 0.04, 1)), label="Value", format=style.tick_label)
    return sheet.finish()


def _draw(panel: Axes, cells: pd.DataFrame, shape: tuple[int, int], scale: Normalize) -> AxesImage:
    pale = ListedColormap(colormaps["Blues"](np.linspace(0.15, 0.7, 128)))
    image = panel.imshow(cells.value.to_numpy().reshape(shape), cmap=pale, norm=scale, interpolation="nearest")
    kinds = cells.symbol.map({symbol: i for i, symbol in enumerate(TERRAIN)}).to_numpy(float).reshape(shape)
    panel.imshow(
        kinds, cmap=ListedColormap([colour for _, colour in TERRAIN.values()]), vmin=0, vmax=2, interpolation="nearest"
    )
    path = cells.dropna(subset="path").sort_values("path")
    goals = cells[cells.symbol == "G"]
    if cells.path_ends.iloc[0] and len(goals):
        distance = (goals.row - path.row.iloc[-1]).abs() + (goals.column - path.column.iloc[-1]).abs()
        path = pd.concat([path, goals.loc[[distance.idxmin()]]])
    panel.plot(path.column, path.row, **PATH)
    if len(cells) <= ARROWS_UP_TO:
        arrows = [(c.column, c.row, *MOVES[m][::-1]) for c in cells.itertuples() for m in c.moves.split() if m in MOVES]
        size: dict = {"scale_units": "xy", "scale": 2.6, "units": "xy", "width": 0.04, "headwidth": 5}
        panel.quiver(*np.reshape(arrows, (-1, 4)).T, angles="xy", color=INK, zorder=3, **size)
    for cell in cells[cells.symbol.isin(["S", "G"])][:20].itertuples():
        panel.text(cell.column - 0.42, cell.row + 0.42, cell.symbol, fontsize=8, fontweight="bold", va="bottom")
    for axis in panel.xaxis, panel.yaxis:
        axis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    panel.grid(False)
    return image
