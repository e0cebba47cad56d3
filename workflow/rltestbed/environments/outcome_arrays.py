"""An MDP from arrays of probabilities and rewards, in the layouts that other libraries use."""

from os import PathLike
from typing import Any
from zipfile import BadZipFile

import numpy as np

from rltestbed.core.errors import StudyError, suggest
from rltestbed.core.files import beside_study
from rltestbed.core.limits import check_limit
from rltestbed.environments.building import Rows
from rltestbed.environments.table import END

NAMES_IN_A_FILE = {"probabilities": ("probabilities", "transitions", "P", "T"), "rewards": ("rewards", "R")}


def read_npz(name: str | PathLike) -> dict[str, np.ndarray]:
    """`probabilities` and `rewards`, and `start` and `terminal` if it has them."""
    if not (path := beside_study(name)).is_file():
        raise StudyError(f"there is no file {path}", "file")
    try:
        with np.load(path) as file:
            known = [*NAMES_IN_A_FILE["probabilities"], *NAMES_IN_A_FILE["rewards"], "start", "terminal"]
            held, arrays = list(file), {key: file[key] for key in known if key in file}
    except (ValueError, TypeError, EOFError, BadZipFile):
        raise StudyError(f"{name} is not an .npz file of plain arrays, as np.savez writes", "file") from None
    for key, spellings in NAMES_IN_A_FILE.items():
        if not (found := [spelling for spelling in spellings if spelling in arrays]):
            raise StudyError(f"{name} has no array '{key}' or '{spellings[-1]}'. It has: {', '.join(held)}", "file")
        arrays[key] = arrays[found[0]]
    return arrays


def array_outcomes(probabilities: Any, rewards: Any, axes: str | None, terminal: list[str]) -> Rows:
    """An action is not on offer where its probabilities are all 0, or its reward is -inf."""
    shape, where, chance = _entries(probabilities)
    action_first = _action_is_first(shape, axes)
    actions, states = shape[:2] if action_first else shape[1::-1]
    action, state = where[:2] if action_first else where[1::-1]
    check_limit("outcomes or observations", len(chance))
    names = [str(each) for each in range(states)]
    ends = np.isin(names, terminal)
    if unknown := sorted(set(terminal) - set(names)):
        raise StudyError(f"there is no state '{unknown[0]}'. {suggest(unknown[0], names)}", "terminal")
    rewards = _numbers(rewards, "rewards")
    if rewards.shape == shape:
        reward = rewards[where]
    else:
        by_pair = _by_pair(rewards, states, actions, shape)
        if (unpaid := ends & (np.isfinite(by_pair) & (by_pair != 0)).any(axis=1)).any():
            reason = "so its reward would never be paid. Pay it on the moves that lead there"
            raise StudyError(f"state '{unpaid.argmax()}' is terminal, {reason}", "rewards")
        reward = by_pair[state, action]
    kept = ~ends[state] & (reward != -np.inf)
    to = np.where(ends[where[2]], END, where[2])
    columns = [column[kept] for column in (state, action, to, chance, reward, np.zeros(len(chance)))]
    return Rows(names, [str(each) for each in range(actions)], *columns)


def _numbers(values: Any, key: str) -> np.ndarray:
    try:
        return np.asarray(values, float)
    except (ValueError, TypeError):
        raise StudyError("must be an array of numbers, with rows of equal length", key) from None


def _entries(probabilities: Any) -> tuple[tuple[int, ...], tuple[np.ndarray, ...], np.ndarray]:
    """The shape, and the places and values of what is not 0."""
    if isinstance(probabilities, list | tuple) and probabilities and all(hasattr(p, "tocoo") for p in probabilities):
        sparse = [matrix.tocoo() for matrix in probabilities]
        if len({matrix.shape for matrix in sparse}) > 1:
            raise StudyError("the matrices differ in shape", "probabilities")
        parts = [(np.full(matrix.nnz, i), matrix.row, matrix.col, matrix.data) for i, matrix in enumerate(sparse)]
        *where, chance = map(np.concatenate, zip(*parts, strict=True))
        return (len(sparse), *sparse[0].shape), tuple(each.astype(np.int64) for each in where), chance.astype(float)
    dense = _numbers(probabilities, "probabilities")
    if dense.ndim != 3:
        raise StudyError(
            f"must have three axes, the last for the next state, not the shape {dense.shape}", "probabilities"
        )
    return dense.shape, (found := np.nonzero(dense)), dense[found]


def _action_is_first(shape: tuple[int, ...], axes: str | None) -> bool:
    fits = {"action_first": shape[1] == shape[2], "state_first": shape[0] == shape[2]}
    layouts = "action_first is (actions, states, states), and state_first (states, actions, states)"
    if not (fits[axes] if axes else any(fits.values())):
        raise StudyError(f"the shape {shape} does not fit{f' {axes}' if axes else ''}: {layouts}", "probabilities")
    if not axes and all(fits.values()) and shape[2] > 1:
        raise StudyError(f"'axes' is required, as there are as many actions as states: {layouts}")
    return axes == "action_first" if axes else fits["action_first"]


def _by_pair(rewards: np.ndarray, states: int, actions: int, shape: tuple[int, ...]) -> np.ndarray:
    if rewards.shape in ((states,), (states, 1), (states, actions)):
        return np.broadcast_to(rewards.reshape(states, -1), (states, actions))
    if rewards.shape == (actions, states):
        return rewards.T
    allowed = f"({states},) by state, {states, actions} by state and action, or {shape} as the probabilities"
    raise StudyError(f"the shape is {rewards.shape}, and must be {allowed}", "rewards")
