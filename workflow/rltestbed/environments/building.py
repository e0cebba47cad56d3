"""From a list of outcomes, or from an MDP's own code, to a checked `Table`."""

import dataclasses
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from rltestbed.core.errors import StudyError
from rltestbed.core.limits import check_limit
from rltestbed.environments.table import END, Outcome, Table

SUMS_TO_ONE_WITHIN = 1e-5


class Rows(NamedTuple):
    """A row for each outcome, in any order. `state`, `action` and `to` are places in the lists of names."""

    states: list[str]
    actions: list[str]
    state: np.ndarray
    action: np.ndarray
    to: np.ndarray  # or END
    probability: np.ndarray
    reward: np.ndarray
    noise: np.ndarray


def assemble(rows: Rows, start: np.ndarray, source: Callable[[int], str] = lambda row: "") -> Table:
    """Everything is sorted, so that the order in which it was listed changes no run. `source` locates a row.

    A state that has no rows is left out, and so nothing may lead to it or start in it.
    """
    state_order, action_order = in_natural_order(rows.states), in_natural_order(rows.actions)
    counts = np.bincount(rows.state, minlength=len(rows.states))
    _check(rows, counts, start, source)
    state_order = state_order[counts[state_order] > 0]
    place = np.full(len(rows.states) + 1, END)
    place[state_order] = np.arange(len(state_order))
    pair = place[rows.state] * len(rows.actions) + action_order.argsort()[rows.action]
    pairs, pair = np.unique(pair, return_inverse=True)
    totals = np.bincount(pair, rows.probability)
    if (wrong := np.abs(totals - 1)[pair] > SUMS_TO_ONE_WITHIN).any():
        row = int(wrong.argmax())
        raise StudyError(f"{source(row)}{_where(rows, row)}: the probabilities sum to {totals[pair[row]]:.8g}, not 1")
    pair, to, probability, reward, noise = _merged(pair, place[rows.to], rows.probability, rows.reward, rows.noise)
    state, action = np.divmod(pairs, len(rows.actions))
    action_counts = np.bincount(state)
    check_limit("states", len(state_order))
    check_limit("states × most actions in a state", len(state_order) * int(action_counts.max()))
    start = start[state_order]
    return Table(
        states=[rows.states[each] for each in state_order.tolist()],
        actions=[rows.actions[each] for each in action_order[action].tolist()],
        start=start / (start.sum() or 1),
        first_pair=np.append(0, np.cumsum(action_counts)),
        first_outcome=np.append(0, np.cumsum(np.bincount(pair))),
        to=to,
        probability=probability / np.bincount(pair, probability)[pair],
        reward=reward + 0.0,  # -0.0 becomes 0.0
        noise=noise + 0.0,
    )


def _check(rows: Rows, counts: np.ndarray, start: np.ndarray, source: Callable[[int], str]) -> None:
    if not len(rows.state):
        raise StudyError("no state offers an action")
    chance, dead_end = rows.probability, np.append(counts == 0, False)[rows.to]
    faults: list[tuple[np.ndarray, Callable[[int], str]]] = [
        (~((chance >= 0) & (chance <= 1 + 1e-9)), lambda row: _not_a_chance(chance[row])),
        (~np.isfinite(rows.reward), lambda row: f"rewards must be finite, not {rows.reward[row]}"),
        (~(np.isfinite(rows.noise) & (rows.noise >= 0)), lambda row: "noise must be finite and not negative"),
        (dead_end & (chance > 0), lambda row: _no_action(rows.states[rows.to[row]])),
    ]
    for wrong, why in faults:
        if wrong.any():
            row = int(wrong.argmax())
            raise StudyError(f"{source(row)}{_where(rows, row)}: {why(row)}")
    if (wrong := ~((start >= 0) & (start <= 1 + 1e-9))).any():
        raise StudyError(f"start: {_not_a_chance(start[wrong][0])}")
    if start.any() and abs(start.sum() - 1) > SUMS_TO_ONE_WITHIN:
        raise StudyError(f"start: the probabilities sum to {start.sum():.8g}, not 1")
    if (stuck := (start > 0) & (counts == 0)).any():
        raise StudyError(f"start: {_no_action(rows.states[stuck.argmax()])}")


def _where(rows: Rows, row: int) -> str:
    return f"state '{rows.states[rows.state[row]]}', action '{rows.actions[rows.action[row]]}'"


def _not_a_chance(chance: float) -> str:
    return f"a probability is {chance}, which is not between 0 and 1"


def _no_action(state: str) -> str:
    return f"state '{state}' offers no action, and is not terminal"


def _merged(
    pair: np.ndarray, to: np.ndarray, probability: np.ndarray, reward: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The possible outcomes in order, with those that cannot be told apart added up."""
    move = pair * (to.max() + 2) + to
    order = np.argsort(move)
    if not np.diff(move[order]).all():
        order = np.lexsort((probability, noise, reward, move))
    order = order[probability[order] > 0]
    differs = [column[order[1:]] != column[order[:-1]] for column in (move, reward, noise)]
    first = np.flatnonzero(np.append(True, np.any(differs, axis=0)))
    kept = order[first]
    return pair[kept], to[kept], np.add.reduceat(probability[order], first), reward[kept], noise[kept]


def tabulate(
    starts: dict[object, float], actions: Callable[[Any], dict[object, list[Outcome]]], others: Iterable[object] = ()
) -> Table:
    """Explore from the starts, and from any other states that are wanted."""
    if not isinstance(starts, dict):
        raise StudyError("starts() must return a dict of states and their chances")
    states = list(dict.fromkeys([*(state for state, chance in starts.items() if chance != 0), *others]))
    if None in states:
        raise StudyError("None stands for the end of an episode, and cannot be a start")
    number: dict[object, int] = {state: i for i, state in enumerate(states)} | {None: END}
    action_number: dict[str, int] = {}
    found = []
    for source, state in enumerate(states):  # the list grows on the way
        for action, outcomes in _offered(state, actions).items():
            taken = action_number.setdefault(action, len(action_number))
            for to, probability, reward, noise in outcomes:
                if probability != 0 and to not in number:
                    number[to] = len(states)
                    states.append(to)
                found.append((source, taken, number.get(to, END), probability, reward, noise))
        check_limit("states", len(states))
    names = [name_of(state) for state in states]
    if len(set(names)) < len(names):
        raise StudyError("two different states have the same name")
    try:
        columns = np.array(found, float).reshape(-1, 6).T
        start = np.array([starts.get(state, 0.0) for state in states], float)
    except (TypeError, ValueError):
        raise StudyError("probabilities, rewards and noise must be numbers") from None
    return assemble(Rows(names, list(action_number), *columns[:3].astype(np.int64), *columns[3:]), start)


def _offered(state: object, actions: Callable[[Any], dict]) -> dict[str, list[Outcome]]:
    if not (offered := actions(state)):
        raise StudyError(_no_action(name_of(state)))
    if not isinstance(offered, dict):
        raise StudyError("actions() must return a dict of actions and their outcomes")
    for action, outcomes in offered.items():
        if not (isinstance(outcomes, list | tuple) and all(isinstance(each, Outcome) for each in outcomes)):
            raise StudyError(f"state '{state}', action '{action}': expected a list of Outcome")
    named = {name_of(action): outcomes or [Outcome(probability=0)] for action, outcomes in offered.items()}
    if len(named) < len(offered):
        raise StudyError(f"state '{state}' has two different actions of the same name")
    return named


def name_of(value: object) -> str:
    """`str`, but the same in every process: sets are written in order."""
    name = str(value)
    if isinstance(value, str):
        return name
    if " object at 0x" in name:
        raise StudyError(f"{type(value).__name__} needs a __str__, as states and actions are known by their names")
    return _written(value) if "frozenset(" in name else name


def _written(value: Any) -> str:
    if isinstance(value, frozenset):
        return "{" + ", ".join(sorted(map(_written, value))) + "}"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(_written, value)) + ")"
    if dataclasses.is_dataclass(value):
        fields = [getattr(value, field.name) for field in dataclasses.fields(value)]
        return type(value).__name__ + _written(tuple(fields))
    return repr(value)


_DIGITS = re.compile(r"\d+")


def in_natural_order(names: list[str]) -> np.ndarray:
    """The places of these names, sorted so that 9 comes before 10."""
    keys = [
        f"{name.zfill(12) if name.isdecimal() else _DIGITS.sub(lambda digits: digits[0].zfill(12), name)}\0{name}"
        for name in names
    ]
    return np.array(sorted(range(len(names)), key=keys.__getitem__), np.int64)
