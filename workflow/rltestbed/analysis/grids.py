"""Values, greedy moves and the greedy path, cell by cell."""

import numpy as np
import pandas as pd

from rltestbed.environments.environment import MOVES, Mdp
from rltestbed.environments.table import END, Table
from rltestbed.exact.model import model_of

Cell = tuple[int, int]
NAME_OF: dict[Cell | None, str] = {move: name for name, move in MOVES.items()}


def grid_table(environment: Mdp, table: Table, q_by_agent: dict[str, np.ndarray]) -> pd.DataFrame:
    """The cells of each agent's Q-values."""
    model, grids = model_of(table), {}
    for agent, q in q_by_agent.items():
        q = np.nan_to_num(q)
        grids[agent] = solution_cells(environment, table, model.best(q), model.ties_for_best(q))
    return pd.concat(grids, names=["agent"]).reset_index(0).reset_index(drop=True)


def solution_cells(environment: Mdp, table: Table, v: np.ndarray, policy: np.ndarray) -> pd.DataFrame | None:
    """A row for each cell of the environment's picture, if it has one. `v` is by state, and `policy` by pair."""
    if (picture := environment.picture()) is None:
        return None
    cells = [environment.cell_of(name) for name in table.states]
    state_in = {cell: state for state, cell in enumerate(cells)}
    marks, winds = environment.marks(), environment.winds() or [0] * len(picture[0])
    path: dict[Cell | None, int] = {}
    for cell in _path(environment, table, policy, cells):
        path.setdefault(cell, len(path))
    rows = []
    for row, text in enumerate(picture):
        for column, symbol in enumerate(text):
            reward, ends = marks.get(symbol, (np.nan, False))
            found = {"row": row, "column": column, "symbol": symbol, "value": np.nan, "moves": ""}
            if (state := state_in.get((row, column))) is not None and not ends:
                taken = [pair for pair in range(*table.first_pair[state : state + 2]) if policy[pair] > 0]
                moves = [NAME_OF.get(environment.move_of(table.actions[pair]), "") for pair in taken]
                found |= {"value": v[state], "moves": " ".join(filter(None, moves))}
            rows.append(found | {"path": path.get((row, column), np.nan), "reward": reward, "ends": ends})
    return pd.DataFrame(rows).assign(wind=np.tile(winds, len(picture)))


def _path(environment: Mdp, table: Table, policy: np.ndarray, cells: list[Cell | None]) -> list[Cell | None]:
    """The cells that the policy's moves lead through. There is no path if some move mostly leads elsewhere."""
    states, state = {}, int(table.start.argmax())
    if not table.start.any() or (policy > 0).all():
        return []
    while state != END and state not in states:
        first, last = table.first_pair[state : state + 2]
        states[state] = pair = first + int(policy[first:last].argmax())
        outcomes = slice(*table.first_outcome[pair : pair + 2])
        to, chances = table.to[outcomes], table.probability[outcomes]
        state = int(max(to, key=lambda each: chances[to == each].sum()))
        if chances[to == state].sum() <= 0.5:
            return []
    path = [cells[each] for each in states]
    return path + (_exit(environment, path[-1], table.actions[pair]) if state == END else [])


def _exit(environment: Mdp, cell: Cell | None, action: str) -> list[Cell | None]:
    """The table says only that an episode ends. This is the exit at which the move and the wind aim, if any."""
    picture, move = environment.picture(), environment.move_of(action)
    if not (picture and cell and move):
        return []
    column = min(max(cell[1] + move[1], 0), len(picture[0]) - 1)
    wind = environment.winds()[cell[1]] if environment.winds() else 0
    row = min(max(cell[0] + move[0] - wind, 0), len(picture) - 1)
    return [(row, column)] if environment.marks().get(picture[row][column], (0, False))[1] else []
