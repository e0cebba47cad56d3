from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from rltestbed.core.settings import from_yaml, is_null
from rltestbed.environments.environment import MOVES, Mdp
from rltestbed.environments.kinds.gridworld import map_rows
from rltestbed.environments.table import Outcome


def _options(options: Any) -> Any:
    if isinstance(options, dict) and not is_null(options.get("desc")):
        options = options | {"desc": map_rows(options["desc"])}
    return from_yaml(options)


class Source(NamedTuple):
    transitions: dict  # state -> action -> [(chance, next state, reward, ends)]
    start: list[float]
    limit: int | None
    picture: list[str] | None
    moves: list[str]


class GymnasiumTable(Mdp):
    """Any Gymnasium environment that exposes its transition table."""

    name = "gymnasium"
    id: str
    options: Annotated[dict[str, Any], BeforeValidator(_options)] = Field({})

    @cached_property
    def _source(self) -> Source:
        from gymnasium.envs.toy_text import CliffWalkingEnv, FrozenLakeEnv

        from rltestbed.environments.gymnasium_models import checked_environment

        env, limit = checked_environment(self.id, self.options)
        picture, moves = None, []
        if isinstance(env, FrozenLakeEnv):  # it takes any other letter for ice
            picture = ["".join(mark if mark in "SGH" else "F" for mark in row) for row in np.array(env.desc, str)]
            moves = ["left", "down", "right", "up"]
        elif isinstance(env, CliffWalkingEnv) and env.shape == (4, 12):
            picture, moves = ["." * 12] * 3 + ["S" + "C" * 10 + "G"], ["up", "right", "down", "left"]
        return Source(env.P, np.nan_to_num(env.initial_state_distrib).tolist(), limit, picture, moves)

    def starts(self) -> dict[object, float]:
        return dict(enumerate(self._source.start))

    def actions(self, state: Any) -> dict[object, list[Outcome]]:
        return {
            int(action): [Outcome(None if ends else int(to), chance, reward) for chance, to, reward, ends in row]
            for action, row in self._source.transitions[state].items()
        }

    @cached_property
    def _exits(self) -> dict[int, float]:
        """The states on which an episode ends, and what it pays to get there."""
        rows = [(state, row) for state, actions in self._source.transitions.items() for row in actions.values()]
        endings = [(state == to, int(to), reward) for state, row in rows for _, to, reward, ends in row if ends]
        return {to: float(reward) for _, to, reward in sorted(endings, reverse=True)}

    def every_state(self) -> list[int]:
        return [state for state, actions in self._source.transitions.items() if actions and state not in self._exits]

    def terminal_states(self) -> list[int]:
        return sorted(self._exits)

    def episode_limit(self) -> int:
        return self._source.limit or super().episode_limit()

    def picture(self) -> list[str] | None:
        return self._source.picture

    def cell_of(self, state: str) -> tuple[int, int] | None:
        if not (picture := self.picture()):
            return None
        row, column = divmod(int(state), len(picture[0]))
        return None if picture[row][column] == "C" else (row, column)  # `P` lists the cliff, but no agent stands on it

    def move_of(self, action: str) -> tuple[int, int] | None:
        moves = self._source.moves
        return MOVES[moves[int(action)]] if int(action) < len(moves) else None

    def marks(self) -> dict[str, tuple[float, bool]]:
        symbols = "".join(self.picture() or [])
        exits = {symbols[state]: (reward, True) for state, reward in self._exits.items() if state < len(symbols)}
        return exits | ({"C": (-100.0, False)} if "C" in symbols else {})

    def describe(self) -> str:
        options = ", ".join(f"{key} = {value}" for key, value in sorted(self.options.items()))
        return f"Gymnasium's {self.id}" + (f" ({options})" if options else "")
