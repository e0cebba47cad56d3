"""Values, greedy moves and the greedy path, cell by cell."""

import numpy as np
import pandas as pd

from rltestbed.environments.table import END, Table
from rltestbed.exact.model import model_of


def grid_cells(table: Table, picture: list[str], q: np.ndarray) -> pd.DataFrame:
    """`path` numbers the cells that greedy moves visit from the start, by each move's likeliest way out."""
    model, q = model_of(table), np.nan_to_num(q)
    values = model.best(q)
    greedy = model.ties_for_best(q)
    best_pair, index = model.a_best_pair(q), {name: state for state, name in enumerate(table.states)}
    path: dict[int, int] = {}
    state = int(table.start.argmax())
    while state != END and state not in path:
        path[state] = len(path)
        first, last = table.first_outcome[best_pair[state] : best_pair[state] + 2]
        leaving = table.probability[first:last] * (table.to[first:last] != state)
        state = int(table.to[first + leaving.argmax()])
    cells = []
    for row, text in enumerate(picture):
        for column, symbol in enumerate(text):
            cell: dict[str, object] = {"row": row, "column": column, "symbol": symbol, "value": np.nan, "moves": ""}
            if (s := index.get(f"{row},{column}")) is not None:
                moves = [table.actions[pair] for pair in range(*table.first_pair[s : s + 2]) if greedy[pair]]
                cell |= {"value": values[s], "moves": " ".join(moves), "path": path.get(s, np.nan)}
            cells.append(cell)
    return pd.DataFrame(cells).assign(path_ends=state == END)
