from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BeforeValidator, Field, model_validator

from rltestbed.core.limits import check_limit
from rltestbed.core.settings import Probability, Whole
from rltestbed.environments.environment import Mdp
from rltestbed.environments.table import Outcome

MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}


class Cell(NamedTuple):
    row: int
    column: int

    def __str__(self) -> str:
        return f"{self.row},{self.column}"


def _rows(value: Any) -> Any:
    if isinstance(value, str):  # YAML folds the lines of a `>` block, or of plain text, into spaces
        folded = "\n" not in value.strip() and any(len(word) > 1 for word in value.split())
        value = value.split() if folded else value.strip().splitlines()
    return ["".join(str(row).split()) for row in value] if isinstance(value, list) else value


def _numbers(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Gridworld(Mdp):
    """A text map: S start, G goal, C cliff, # wall, . floor."""

    name = "gridworld"
    map: Annotated[list[str], BeforeValidator(_rows, json_schema_input_type=str | list[str])]
    wind: Annotated[list[Whole], BeforeValidator(_numbers, json_schema_input_type=str | list[int])] = Field([])
    slip: Probability = 0.0
    step_reward: float = -1.0
    goal_reward: float | None = None
    cliff_reward: float = -100.0

    @model_validator(mode="after")
    def _check_map(self) -> Self:
        symbols = "".join(self.map)
        check_limit("states", len(symbols))
        if strange := set(symbols) - set("SGC#."):
            raise ValueError(f"the map has a '{min(strange)}', but only S, G, C, # and . have a meaning")
        if "S" not in symbols:
            raise ValueError("the map has no start, S. (In YAML, a row that begins with # needs quotes.)")
        for number, row in enumerate(self.map, 1):
            if len(row) != len(self.map[0]):
                raise ValueError(f"row {number} of the map has {len(row)} cells, and row 1 has {len(self.map[0])}")
        if self.wind and len(self.wind) != len(self.map[0]):
            raise ValueError(f"wind has {len(self.wind)} numbers for {len(self.map[0])} columns")
        for key, symbol in ("goal_reward", "G"), ("cliff_reward", "C"):
            if getattr(self, key) != type(self).model_fields[key].default and symbol not in symbols:
                raise ValueError(f"{key} does not apply to a map with no {symbol}")
        return self

    def starts(self) -> dict[object, float]:
        cells = [Cell(r, c) for r, row in enumerate(self.map) if "S" in row for c in range(len(row)) if row[c] == "S"]
        return dict.fromkeys(cells, 1 / len(cells))

    def actions(self, state: Any) -> dict[object, list[Outcome]]:
        landings = {move: self._land(self._move(state, move)) for move in MOVES}
        return {
            action: [
                Outcome(to, chance * share, reward)
                for move, chance in self._slips(action)
                for to, share, reward, _ in landings[move]
            ]
            for action in MOVES
        }

    def _slips(self, action: str) -> list[tuple[str, float]]:
        """A slip goes to one side or the other, at right angles to the intended move."""
        sides = ("left", "right") if action in ("up", "down") else ("up", "down")
        return [(action, 1 - self.slip), *((side, self.slip / 2) for side in sides if self.slip)]

    def _move(self, cell: Cell, move: str) -> Cell:
        """The move, then the wind of the column just left. The edges clip their sum, and walls stop each."""
        down, right = MOVES[move]
        if self._symbol(cell.row + down, cell.column + right) == "#":
            down = right = 0
        row, column = cell.row + down, min(max(cell.column + right, 0), len(self.map[0]) - 1)
        wind = self.wind[cell.column] if self.wind else 0
        for _ in range(min(abs(wind), len(self.map) + 1)):
            if self._symbol(blown := row - (1 if wind > 0 else -1), column) != "#":
                row = blown
        return Cell(min(max(row, 0), len(self.map) - 1), column)

    def _symbol(self, row: int, column: int) -> str:
        return self.map[row][column] if 0 <= row < len(self.map) and 0 <= column < len(self.map[0]) else ""

    def _land(self, cell: Cell) -> list[Outcome]:
        if self._symbol(*cell) == "G":
            return [Outcome(None, 1.0, self.step_reward if self.goal_reward is None else self.goal_reward)]
        if self._symbol(*cell) == "C":
            return [Outcome(start, chance, self.cliff_reward) for start, chance in self.starts().items()]
        return [Outcome(cell, 1.0, self.step_reward)]

    def listing(self) -> Iterator[tuple[str, str]]:
        return ((state, move) for state in self.table.states for move in MOVES)

    def picture(self) -> list[str] | None:
        return self.map

    def describe(self) -> str:
        wind = f", with upward wind {' '.join(map(str, self.wind))}" if self.wind else ""
        slip = f", where a move slips sideways with chance {self.slip:g}" if self.slip else ""
        goal = f", the goal {self.goal_reward:g}" if self.goal_reward is not None else ""
        cliff = f", a fall {self.cliff_reward:g}" if "C" in "".join(self.map) else ""
        size = f"{len(self.map)} × {len(self.map[0])}"
        return f"A {size} grid{wind}{slip} (a step pays {self.step_reward:g}{goal}{cliff})"
