"""A grid's values, moves, path and wind."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from rltestbed.environments.environment import MOVES
from rltestbed.figures.arguments import plot
from rltestbed.figures.axes import drawable, tick_label
from rltestbed.figures.looks import COLOURS, looks_of
from rltestbed.figures.sheet import TALLEST, Sheet
from rltestbed.figures.style import INK

TERRAIN = {"#": ("Wall", "#000000"), "C": ("Cliff", "#6b6b6b"), "H": ("Hole", "#3d3d3d"), "G": ("Goal", "#F0E442")}
OTHER_MARKS = "#E8A0A0", "#A8D8A0", "#F5C78A", "#CDB4E8", "#D8C8A8"
UNREACHABLE = "white"
PATH: dict = {"color": COLOURS[1], "linewidth": 2.5, "alpha": 0.85, "label": "Path"}
PALE_BLUES = ListedColormap(colormaps["Blues"](np.linspace(0.12, 0.65, 128)))
DETAIL_UP_TO, MOST_LETTERS = 1600, 40  # cells
LARGEST_CELL = 0.8  # inches


@plot
def plot_grid(sheet: Sheet, grid: pd.DataFrame, agents: pd.DataFrame | None = None) -> None:
    """The exact solution, and beside it each agent's mean values over runs. One `ax` gets one of them."""
    looks = looks_of(grid[grid.agent != ""], agents)
    titles = [("", "Exact solution"), *((agent, look.label) for agent, look in looks.items())]
    if looks and len(sheet.given) == len(looks):
        titles = titles[1:]
    draw_grids(sheet, [(title, grid[grid.agent == agent]) for agent, title in titles])


def draw_grids(sheet: Sheet, grids: list[tuple[str, pd.DataFrame]], numbers: bool = False) -> None:
    """Titled grids of one map, on one colour scale. With `numbers`, cells that have room show their values."""
    first, values = grids[0][1], drawable(pd.concat([cells.value for _, cells in grids]))
    rows, columns = first.row.max() + 1, first.column.max() + 1
    narrowest = 3 if len(grids) == 4 else float(np.clip(0.22 * columns, 1.5, 6))
    panels = sheet.panels(len(grids), narrowest, aspect=rows / columns, height=min(LARGEST_CELL * rows, TALLEST))
    known = values[~np.isnan(values)] if not np.isnan(values).all() else np.zeros(1)
    shades = ScalarMappable(Normalize(known.min(), known.max()), PALE_BLUES)
    terrain = _terrain(first)
    handles: list[Artist] = []
    has_room = min(sheet.width / len(grids) / (columns + 2), TALLEST / rows) > 0.42
    for panel, (title, cells) in zip(panels, grids, strict=True):
        _paint(panel, cells, shades, terrain)
        handles += _path(panel, cells) + _moves(panel, cells, small=numbers and has_room)
        for cell in cells[cells.value.notna()].itertuples() if numbers and has_room else []:
            text = tick_label(float(f"{cell.value:.3g}"))
            panel.text(cell.column + 0.46, cell.row + 0.46, text, ha="right", va="bottom", fontsize="small")
        panel.set_title(title, loc="left")
        panel.set(xticks=[], yticks=[])
        panel.spines[:].set_visible(False)
        panel.set_anchor("NW")
        _wind(panel, cells)
    handles += [Patch(color=colour, label=label) for label, colour in terrain.values()]
    if (first.value.isna() & ~first.symbol.isin(list(terrain))).any():
        handles.append(Patch(facecolor=UNREACHABLE, edgecolor="#cccccc", label="Unreachable"))
    sheet.legend(handles)
    sheet.colour_bar(shades, "Value")


def _terrain(cells: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """The legend's label, and the colour, of each mark on the map."""
    marks = cells[cells.reward.notna() | (cells.symbol == "#")].drop_duplicates("symbol")
    terrain: dict[str, tuple[str, str]] = {}
    for cell in marks.sort_values("symbol").itertuples():
        spare = OTHER_MARKS[sum(symbol not in TERRAIN for symbol in terrain) % len(OTHER_MARKS)]
        name, colour = TERRAIN.get(cell.symbol, (f"Exit {cell.symbol}" if cell.ends else cell.symbol, spare))
        terrain[cell.symbol] = name + ("" if np.isnan(cell.reward) else f" ({tick_label(cell.reward)})"), colour
    return terrain


def _paint(panel: Axes, cells: pd.DataFrame, shades: ScalarMappable, terrain: dict[str, tuple[str, str]]) -> None:
    colours = shades.to_rgba(drawable(cells.value))
    colours[cells.value.isna()] = to_rgba(UNREACHABLE)
    for symbol, (_, colour) in terrain.items():
        colours[cells.symbol == symbol] = to_rgba(colour)
    colours = colours.reshape(cells.row.max() + 1, -1, 4)
    if len(cells) > DETAIL_UP_TO:
        panel.imshow(colours, interpolation="nearest")
    else:
        x, y = (np.arange(size + 1) - 0.5 for size in colours.shape[1::-1])
        panel.pcolormesh(x, y, colours, edgecolors="white", linewidth=0.4)
        panel.set(aspect="equal", xlim=x[[0, -1]], ylim=y[[-1, 0]])
    for cell in cells[~cells.symbol.isin([*".F#CH"])][:MOST_LETTERS].itertuples():
        panel.text(cell.column - 0.45, cell.row - 0.42, cell.symbol, fontsize="small", va="top", zorder=4)
    panel.grid(False)


def _path(panel: Axes, cells: pd.DataFrame) -> list[Line2D]:
    path = cells.dropna(subset="path").sort_values("path")
    return panel.plot(path.column, path.row, **PATH) if len(path) > 1 else []


def _moves(panel: Axes, cells: pd.DataFrame, small: bool) -> list[Line2D]:
    moves = [(c.column, c.row, *MOVES[m][::-1]) for c in cells.itertuples() for m in c.moves.split()]
    if len(cells) > DETAIL_UP_TO or not moves:
        return []
    x, y, right, down = np.transpose(moves)
    length, handles = np.hypot(right, down), []
    if (go := length > 0).any():
        alone = np.repeat(counts := cells.moves.str.split().map(len).to_numpy(), counts)[go] == 1
        reach = np.where(alone, 0.55, 0.4) * (0.6 if small else 1)
        across, along = (reach * each[go] / length[go] for each in (right, down))
        size: dict = {
            "scale_units": "xy",
            "scale": 1,
            "units": "xy",
            "width": 0.025 if small else 0.045,
            "headwidth": 5,
        }
        panel.quiver(
            x[go] - alone * across / 2, y[go] - alone * along / 2, across, along, angles="xy", zorder=3, **size
        )
        handles.append(Line2D([], [], color=INK, marker=">", linewidth=0.8, label="Move"))
    if not go.all():
        handles += panel.plot(x[~go], y[~go], "o", color=INK, markersize=2.5, zorder=3, label="Stay")
    return handles


def _wind(panel: Axes, cells: pd.DataFrame) -> None:
    """Under each column, as in the book."""
    winds = cells.wind[cells.row == 0].to_numpy()
    if winds.any():
        labels = [f"{'↑' if wind > 0 else '↓'}{abs(wind)}" if wind else "" for wind in winds]
        step = -(-len(winds) // 16)
        panel.set_xticks(range(0, len(winds), step), labels[::step])
        panel.tick_params(axis="x", length=0, labelsize="small")
        panel.set_xlabel("Wind")
