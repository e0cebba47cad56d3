"""An MDP from a CSV file or DataFrame that has a row for each outcome."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from rltestbed.core.errors import StudyError, suggest
from rltestbed.environments.building import Rows
from rltestbed.environments.sheets import Sheet, heading, normalised, read_sheet
from rltestbed.environments.table import END

HEADINGS = {
    "state": ["from", "from_state", "s"],
    "action": ["a"],
    "to": ["next_state", "to_state", "next", "s'"],
    "probability": ["prob", "p", "chance"],
    "reward": ["r"],
    "noise": [],
    "ends": ["done", "terminated"],
}
MEANING = {spelling: name for name, others in HEADINGS.items() for spelling in (name, *others)}
REQUIRED = "state", "action", "to"
DEFAULTS = {"probability": 1.0, "reward": 0.0, "noise": 0.0, "ends": 0.0}


def read_outcomes(data: Any, terminal: list[str], start: Iterable[str]) -> tuple[Rows, Sheet]:
    sheet = read_sheet(data, lambda row: {MEANING.get(heading(cell)) for cell in row} >= {*REQUIRED})
    column = _columns(sheet)
    states, state = sheet.names(column["state"])
    actions, action = sheet.names(column["action"])
    values = {name: np.full(len(state), default) for name, default in DEFAULTS.items()}
    if given := [name for name in DEFAULTS if name in column]:
        for name, numbers in zip(given, sheet.numbers([column[name] for name in given]), strict=True):
            values[name] = np.where(np.isnan(numbers), DEFAULTS[name], numbers)
    if (wrong := ~np.isin(ends := values.pop("ends"), (0, 1))).any():
        raise sheet.fault(wrong.argmax(), f"its '{column['ends']}' must be true or false")
    number = {name: i for i, name in enumerate(states)}
    if listed := [name for name in terminal if name in number]:
        row = (state == number[listed[0]]).argmax()
        raise sheet.fault(row, f"state '{listed[0]}' is terminal, so it cannot have transitions")
    to = _next_states(sheet, column["to"], number | dict.fromkeys(["", *terminal], END), ends > 0)
    _check_spelling(sheet, states, state, np.append(to, [number.get(name, END) for name in start]).astype(int))
    return Rows(states, actions, state, action, to, **values), sheet


def _columns(sheet: Sheet) -> dict[str, str]:
    """Notes may stand beside the outcomes. An unknown column of numbers is more likely a misspelt one."""
    found: dict[str, str] = {}
    for title in sheet.columns:
        if (name := MEANING.get(heading(title))) and found.setdefault(name, title) != title:
            raise StudyError(f"{sheet.source}: the columns '{found[name]}' and '{title}' mean the same")
    if missing := [name for name in REQUIRED if name not in found]:
        seen = ", ".join(f"'{title:.30}'" for title in list(sheet.columns)[:12])
        raise StudyError(f"{sheet.source} has no column '{missing[0]}'. Its header has: {seen}")
    for title in sheet.columns:
        expected = title in found.values() or heading(title) in ("", "id", "index", "row")
        if not expected and sheet.has_a_number(title):
            hint = suggest(title, [name for name in HEADINGS if name not in found])
            raise StudyError(f"{sheet.source}: the column '{title}' is not known. Remove or rename it. {hint}")
    return found


def _next_states(sheet: Sheet, column: str, number: dict[str, int], ends: np.ndarray) -> np.ndarray:
    names, codes = sheet.names(column, required=False)
    unknown = END - 1
    # pandas writes 3 as 3.0 in a column that has empty cells.
    places = [number[name] if name in number else number.get(re.sub(r"\.0+$", "", name), unknown) for name in names]
    to = np.where(ends, END, np.array(places)[codes])
    if (wrong := to == unknown).any():
        name = names[codes[row := wrong.argmax()]]
        hint = f"{suggest(name, list(filter(None, number))[:10_000])} To end there, list it under terminal."
        raise sheet.fault(row, f"state '{name}' has no transitions and is not terminal. {hint}")
    return to


def _check_spelling(sheet: Sheet, states: list[str], state: np.ndarray, to: np.ndarray) -> None:
    """A state that nothing leads to, and that is named almost as another is, is a typo."""
    entered = np.bincount(to[to != END], minlength=len(states)) > 0
    usual = {normalised(states[each]): states[each] for each in np.flatnonzero(entered).tolist()}
    for each in np.flatnonzero(~entered).tolist():
        if similar := usual.get(normalised(states[each])):
            message = f"nothing leads to state '{states[each]}'. Did you mean '{similar}'?"
            raise sheet.fault((state == each).argmax(), message)
