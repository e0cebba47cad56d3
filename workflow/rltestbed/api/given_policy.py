"""From a user's policy, in any of its forms, to the chance of each state-action pair."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from rltestbed.core.errors import StudyError, suggest
from rltestbed.environments.building import SUMS_TO_ONE_WITHIN, name_of
from rltestbed.environments.sheets import heading, read_sheet
from rltestbed.exact.model import Model


def policy_by_pair(policy: Any, model: Model, states: list[str], actions: list[str]) -> np.ndarray:
    """`states`, terminal ones included, and `actions` name the rows and columns of a policy that has no labels."""
    if isinstance(policy, str) and policy.lower() == "uniform":
        return model.uniform()
    table = model.table
    if isinstance(policy, str | PathLike):
        policy = _from_file(policy)
    elif not hasattr(policy, "items"):
        policy = _labelled(policy, states, set(table.states), actions)
    rows = policy.to_dict("index") if isinstance(policy, pd.DataFrame) else policy
    place, chances = {pair: i for i, pair in enumerate(table.pair_names)}, np.zeros(model.pairs)
    known, terminal = set(states), set(states) - set(table.states)
    for key, choice in rows.items():
        if (state := name_of(key)) not in known:
            raise StudyError(f"there is no state '{state}'. {suggest(state, states[:10_000])}")
        for action, chance in (choice if hasattr(choice, "items") else {choice: 1.0}).items():
            if state in terminal or pd.isna(chance) or chance == 0:
                continue
            if not (pd.api.types.is_number(chance) and 0 <= chance <= 1 + 1e-9):
                raise StudyError(f"state '{state}', action '{action}': {chance!r} is not a probability")
            if (pair := place.get((state, _action_name(action, actions)))) is None:
                offered = [each for own, each in place if own == state]
                raise StudyError(f"state '{state}' does not offer '{action}'. {suggest(action, offered)}")
            chances[pair] += chance
    totals = model.total(chances)
    if (wrong := np.abs(totals - 1) > SUMS_TO_ONE_WITHIN).any():
        state, total = table.states[wrong.argmax()], totals[wrong][0]
        raise StudyError(
            f"state '{state}': " + (f"the chances sum to {total:.8g}, not 1" if total else "no action is given")
        )
    return chances / totals[table.state_of_pair]


def _action_name(action: object, actions: list[str]) -> str:
    """An array of floats holds action 2 as 2.0."""
    name = name_of(action)
    return name.removesuffix(".0") if isinstance(action, float) and name not in actions else name


def _labelled(policy: Any, states: list[str], acting: set[str], actions: list[str]) -> pd.Series | pd.DataFrame:
    cells = np.array(policy, object)
    rows = states if cells.shape[:1] == (len(states),) else [state for state in states if state in acting]
    if cells.shape == (len(rows),):
        return pd.Series(cells, rows)
    if cells.shape == (len(rows), len(actions)):
        return pd.DataFrame(cells, rows, actions)
    shapes = f"({len(states)},) for an action in each state, or {len(states), len(actions)} for their chances"
    raise StudyError(f"must be 'uniform' or a table. The shape is {cells.shape}, and must be {shapes}")


def _from_file(name: str | PathLike) -> pd.Series | pd.DataFrame:
    """A column `state`, and then either a column `action` or a column of chances for each action."""
    sheet = read_sheet(name, lambda row: "state" in map(heading, row))
    titles = {heading(title): title for title in sheet.columns}
    others = [title for title in sheet.columns if heading(title) != "state"]
    if "state" not in titles or not others:
        raise StudyError(f"{name} needs a column 'state', and then 'action' or a column for each action")
    states, codes = sheet.names(titles["state"])
    if len(states) < len(codes):
        raise sheet.fault((codes != np.arange(len(codes))).argmax(), "its state is listed twice")
    if "action" not in titles:
        return pd.DataFrame(sheet.numbers(others).T, states, others)
    actions, codes = sheet.names(titles["action"], required=False)
    return pd.Series([actions[code] for code in codes], states)
