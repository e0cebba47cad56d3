from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from rltestbed.core.errors import StudyError
from rltestbed.core.limits import check_limit
from rltestbed.core.settings import Name, Probability, Settings, Whole
from rltestbed.environments.building import Rows, assemble
from rltestbed.environments.environment import MOVES, Mdp
from rltestbed.environments.table import END, Table


def map_rows(value: Any) -> Any:
    """The rows of a map, from a list or from a block of text."""
    if isinstance(value, str):  # YAML folds the lines of a `>` block, or of plain text, into spaces
        folded = "\n" not in value.strip() and any(len(word) > 1 for word in value.split())
        value = value.split() if folded else value.strip().splitlines()
    if not isinstance(value, list):
        return value
    return ["".join(map(str, row) if isinstance(row, list) else str(row).split()) for row in value]


def _numbers(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Mark(Settings):
    reward: float | None = None
    ends: bool | None = None


class Gridworld(Mdp):
    """A text map: S start, G goal, H hole, C cliff, # wall, . or F floor, and the marks that `cells` defines."""

    name = "gridworld"
    no_start = "the map has no start, S. (In YAML, a row that begins with # needs quotes.)"
    map: Annotated[list[str], BeforeValidator(map_rows, json_schema_input_type=str | list[str])]
    cells: dict[Name, Mark] = Field({})
    moves: Whole = 4
    wind: Annotated[list[Whole], BeforeValidator(_numbers, json_schema_input_type=str | list[int])] = Field([])
    slip: Probability = 0.0
    step_reward: float = -1.0
    goal_reward: float | None = None
    cliff_reward: float = -100.0

    @model_validator(mode="after")
    def _check_map(self) -> Self:
        symbols = "".join(self.map)
        check_limit("states", len(symbols))
        if self.moves not in (4, 8, 9):
            raise StudyError(f"must be 4, 8 or 9, not {self.moves}", "moves")
        for mark in self.cells:
            if len(mark) != 1 or mark in "S#C" or (mark == "G" and self.goal_reward is not None):
                raise StudyError("a mark is one character: not S, # or C, nor G beside goal_reward", "cells", mark)
        if unknown := set(symbols) - {*"SGHC#.F", *self.cells}:
            raise ValueError(f"the map has a '{min(unknown)}', which is not S, G, H, C, #, . or F. Define it in cells.")
        if not symbols or ("C" in symbols and "S" not in symbols):
            raise ValueError(self.no_start)
        for number, row in enumerate(self.map, 1):
            if len(row) != len(self.map[0]):
                raise ValueError(f"row {number} of the map has {len(row)} cells, and row 1 has {len(self.map[0])}")
        if self.wind and len(self.wind) != len(self.map[0]):
            raise ValueError(f"wind has {len(self.wind)} numbers for {len(self.map[0])} columns")
        for key, symbol in ("goal_reward", "G"), ("cliff_reward", "C"):
            if getattr(self, key) != type(self).model_fields[key].default and symbol not in symbols:
                raise ValueError(f"{key} does not apply to a map with no {symbol}")
        return self

    def marks(self) -> dict[str, tuple[float, bool]]:
        goal = self.step_reward if self.goal_reward is None else self.goal_reward
        marks = {"G": (goal, True), "H": (self.step_reward, True), "C": (self.cliff_reward, False)}
        for mark, cell in self.cells.items():
            reward, ends = marks.get(mark, (self.step_reward, False))
            marks[mark] = reward if cell.reward is None else cell.reward, ends if cell.ends is None else cell.ends
        return {mark: meaning for mark, meaning in marks.items() if mark in "".join(self.map)}

    @cached_property
    def whole_table(self) -> Table:
        grid = np.array([list(row) for row in self.map])
        symbol = grid.ravel()
        reward, ends = np.full(grid.size, self.step_reward), np.zeros(grid.size, bool)
        for mark, meaning in self.marks().items():
            reward[symbol == mark], ends[symbol == mark] = meaning
        cells, starts = np.flatnonzero(~ends & (symbol != "#") & (symbol != "C")), np.flatnonzero(symbol == "S")
        parts = []
        for action, aim in enumerate(list(MOVES.values())[: self.moves]):
            for move, chance in self._slips(*aim):
                landing = self._landing(grid == "#", cells, *move)
                falls = symbol[landing] == "C"
                ways = np.where(falls, len(starts), 1)  # a fall leads to each of the starts
                check_limit("outcomes or observations", int(ways.sum()))
                state, landing, falls, ways = (each.repeat(ways) for each in (cells, landing, falls, ways))
                to = np.where(ends[landing], END, landing)
                to[falls] = np.resize(starts, falls.sum())
                parts.append((state, np.full(len(to), action), to, chance / ways, reward[landing], np.zeros(len(to))))
        names = [f"{row},{column}" for row, column in np.ndindex(grid.shape)]
        rows = Rows(names, list(MOVES), *map(np.concatenate, zip(*parts, strict=True)))
        return assemble(rows, (symbol == "S") / max(len(starts), 1))

    def _slips(self, down: int, right: int) -> list[tuple[tuple[int, int], float]]:
        """A slip goes to one side or the other, at right angles to the intended move."""
        sides = [(right, -down), (-right, down)] if self.slip else []
        return [((down, right), 1 - self.slip), *((side, self.slip / 2) for side in sides)]

    def _landing(self, walls: np.ndarray, cells: np.ndarray, down: int, right: int) -> np.ndarray:
        """The move, then the wind of the column just left. The edges clip their sum, and walls stop each."""
        height, width = walls.shape
        row, column = np.divmod(cells, width)
        wind = np.array([min(max(push, -height - 1), height + 1) for push in self.wind or [0] * width])[column]
        free = ~walls[(row + down).clip(0, height - 1), (column + right).clip(0, width - 1)]
        row, column = row + down * free, (column + right * free).clip(0, width - 1)
        for gust in range(np.abs(wind).max(initial=0)):
            blown = row - np.sign(wind) * (np.abs(wind) > gust)
            row = np.where(walls[blown.clip(0, height - 1), column], row, blown)
        return row.clip(0, height - 1) * width + column

    def terminal_states(self) -> list[str]:
        exits = {mark for mark, (_, ends) in self.marks().items() if ends}
        return [f"{r},{c}" for r, row in enumerate(self.map) for c, mark in enumerate(row) if mark in exits]

    def listing(self) -> Iterator[tuple[str, str]]:
        return ((state, move) for state in self.whole_table.states for move in list(MOVES)[: self.moves])

    def picture(self) -> list[str] | None:
        return self.map

    def winds(self) -> list[int]:
        return self.wind

    def describe(self) -> str:
        moves = {4: "", 8: " with diagonal moves", 9: " with diagonal moves and staying put"}[self.moves]
        wind = f", with upward wind {' '.join(map(str, self.wind))}" if self.wind else ""
        slip = f", where a move slips sideways with chance {self.slip:g}" if self.slip else ""
        names = {"G": "the goal", "H": "a hole", "C": "a fall"}
        special = {mark: reward for mark, (reward, _) in self.marks().items() if reward != self.step_reward}
        pays = "".join(f", {names.get(mark, mark)} {reward:g}" for mark, reward in special.items())
        return (
            f"A {len(self.map)} × {len(self.map[0])} grid{moves}{wind}{slip} (a step pays {self.step_reward:g}{pays})"
        )
