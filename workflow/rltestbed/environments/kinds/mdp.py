from collections.abc import Callable, Iterator
from functools import cached_property
from os import PathLike
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, WrapValidator, model_validator

from rltestbed.core.errors import StudyError, suggest, under
from rltestbed.core.settings import Name, Settings, canonical, one_or_many
from rltestbed.environments.building import Rows, assemble
from rltestbed.environments.environment import Mdp
from rltestbed.environments.outcome_arrays import array_outcomes, read_npz
from rltestbed.environments.table import END, Table


class WrittenOutcome(Settings):
    model_config = ConfigDict(allow_inf_nan=True)  # refused later, by state and action
    to: Name | None
    probability: float = 1.0
    reward: float = 0.0
    noise: float = 0.0


def _written_or_data(transitions: Any, validate: Callable) -> Any:
    is_data = isinstance(transitions, str | PathLike) or hasattr(transitions, "columns")
    return transitions if is_data else validate(transitions)


def _by_state(start: Any) -> Any:
    """One state, a chance for each numbered state, or a mapping."""
    start = start.tolist() if isinstance(start, np.ndarray | np.generic) else start
    if isinstance(start, list):
        return dict(enumerate(start))
    return start if isinstance(start, dict) else {start: 1.0}


def _state_list(states: Any) -> Any:
    """Names, or a mask of numbered states."""
    if isinstance(states, list | np.ndarray) and len(states) and all(isinstance(s, bool | np.bool_) for s in states):
        states = np.flatnonzero(states)
    return one_or_many(states.tolist() if isinstance(states, np.ndarray) else states)


Outcomes = Annotated[list[WrittenOutcome], BeforeValidator(one_or_many, json_schema_input_type=Any)]
Actions = Annotated[dict[Name, Outcomes], BeforeValidator(lambda actions: actions or {})]
Transitions = Annotated[dict[Name, Actions], WrapValidator(_written_or_data, json_schema_input_type=dict | str)]


class StartAndTerminal(Settings):
    start: Annotated[dict[Name, float], BeforeValidator(_by_state, json_schema_input_type=Any)] = Field(
        {}, validate_default=False
    )
    terminal: Annotated[list[Name], BeforeValidator(_state_list, json_schema_input_type=Any)] = Field([])


class Loaded(NamedTuple):
    table: Table
    terminal: list[str]
    listed: tuple[list[str], list[str]]  # the states and the actions, in the user's order


class WrittenMdp(Mdp, StartAndTerminal):
    """An MDP given outcome by outcome: in the config, a CSV file or a DataFrame, or as arrays."""

    name = "mdp"
    no_start = "'start' is required"
    transitions: Transitions | None = Field(None, exclude=True)
    probabilities: Any = Field(None, exclude=True)
    rewards: Any = Field(None, exclude=True)
    file: Annotated[Name | None, BeforeValidator(lambda f: str(f) if isinstance(f, PathLike) else f)] = None
    axes: Annotated[Literal["action_first", "state_first"], BeforeValidator(canonical)] | None = None

    @model_validator(mode="after")
    def _load_now(self) -> Self:
        given = [key for key in ("transitions", "probabilities", "file") if getattr(self, key) is not None]
        if len(given) != 1:
            raise StudyError("give one of: transitions; probabilities and rewards; an .npz file")
        if (self.rewards is None) == (given == ["probabilities"]):
            raise StudyError("'probabilities' and 'rewards' go together")
        if self.axes and given == ["transitions"]:
            raise StudyError("applies to arrays only", "axes")
        if self.file and not self.file.lower().endswith(".npz"):
            raise StudyError("must be an .npz file. Name a CSV file under 'transitions'.", "file")
        _ = self._loaded  # files are found only while the study is being read
        return self

    @cached_property
    def _loaded(self) -> Loaded:
        ends: StartAndTerminal = self
        source: Callable[[int], str] = lambda row: ""  # noqa: E731
        if isinstance(self.transitions, dict):
            rows = _written_outcomes(self.transitions, self.terminal)
        elif self.transitions is not None:
            from rltestbed.environments.outcome_sheet import read_outcomes  # it imports PyArrow

            with under("transitions"):
                rows, sheet = read_outcomes(self.transitions, self.terminal, self.start)
            source = sheet.where
        else:
            arrays = read_npz(self.file) if self.file else dict(self)
            ends = StartAndTerminal.parse({key: getattr(self, key) or arrays.get(key) for key in ("start", "terminal")})
            rows = array_outcomes(arrays["probabilities"], arrays["rewards"], self.axes, ends.terminal)
        table = assemble(rows, _start(ends, rows.states), source)
        return Loaded(table, ends.terminal, (rows.states, rows.actions))

    @property
    def whole_table(self) -> Table:
        return self._loaded.table

    def terminal_states(self) -> list[str]:
        return self._loaded.terminal

    def listing(self) -> Iterator[tuple[str, str]]:
        if isinstance(self.transitions, dict):
            return ((state, action) for state, actions in self.transitions.items() for action in actions)
        states, actions = ({name: i for i, name in enumerate(names)} for names in self._loaded.listed)
        return iter(sorted(self.whole_table.pair_names, key=lambda pair: (states[pair[0]], actions[pair[1]])))

    def recorded(self) -> dict[str, Any]:
        given = self.transitions
        if isinstance(given, str | PathLike):
            return super().recorded() | {"transitions": str(given)}
        if isinstance(given, dict) and len(self.whole_table.to) <= 1000:
            written = {s: {a: list(map(dict, row)) for a, row in actions.items()} for s, actions in given.items()}
            return super().recorded() | {"transitions": written}
        return super().recorded()

    def describe(self) -> str:
        if isinstance(self.transitions, dict):
            return "An MDP written in the config"
        file = self.transitions if isinstance(self.transitions, str | PathLike) else self.file
        return f"An MDP from {file or ('arrays' if self.transitions is None else 'a table')}"


def _written_outcomes(transitions: dict[str, dict[str, list[WrittenOutcome]]], terminal: list[str]) -> Rows:
    if listed := [state for state in terminal if transitions.get(state)]:
        raise StudyError(f"state '{listed[0]}' is terminal, so it cannot have transitions")
    number: dict[str | None, int] = {"": END, None: END} | {state: i for i, state in enumerate(transitions)}
    number |= dict.fromkeys(terminal, END)
    actions: dict[str, int] = {}
    found = []
    for state, offered in transitions.items():
        for action, outcomes in offered.items():
            pair = number[state], actions.setdefault(action, len(actions))
            for each in outcomes or [WrittenOutcome(to=None, probability=0)]:
                if each.to not in number:
                    raise _unknown(each.to, f"state '{state}', action '{action}'", [*transitions, *terminal])
                found.append((*pair, number[each.to], each.probability, each.reward, each.noise))
    columns = np.array(found, float).reshape(-1, 6).T
    return Rows(list(transitions), list(actions), *columns[:3].astype(np.int64), *columns[3:])


def _start(ends: StartAndTerminal, states: list[str]) -> np.ndarray:
    known, terminal = set(states), set(ends.terminal)
    for state, chance in ends.start.items():
        if state in terminal and chance:
            raise StudyError(f"start: state '{state}' is terminal")
        if state not in known and state not in terminal:
            raise _unknown(state, "start", states[:10_000])
    if ends.start and not any(ends.start.values()):
        raise StudyError("start: the probabilities sum to 0, not 1")
    return np.array([ends.start.get(state, 0.0) for state in states])


def _unknown(state: object, where: str, known: list[str]) -> StudyError:
    return StudyError(f"{where}: state '{state}' has no transitions and is not terminal. {suggest(state, known)}")
