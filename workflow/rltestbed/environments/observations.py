"""The rewards that were observed for each arm, from a table with a column for each arm or from a log."""

import re
from typing import Any

import numpy as np

from rltestbed.core.errors import StudyError, suggest
from rltestbed.environments.building import in_natural_order
from rltestbed.environments.sheets import Sheet, heading, normalised, read_sheet, tidy

MISSING = "na", "n/a", "#n/a", "nan", "null", "none"
NOT_AN_ARM = re.compile(
    r"(.*_)?(id|index|row|step|round|trial|time|timestamp|date|day|week|year|user|visitor|total)|t|"
)
NOTE_COLUMN = re.compile(r"(note|remark|comment)s?|date|time|timestamp")  # as text, these are passed over
SUMMARY = re.compile(r"((grand |sub)?totals?|sum|average|avg|mean):?", re.IGNORECASE)
IS_SUMMARY = "is a summary, not an observation. Remove the row."
CHOOSE = "List the arms' columns under 'arms', or for a log name two columns under 'arm' and 'reward'."


def read_columns(data: Any, arms: list[str], complete: bool) -> dict[str, np.ndarray]:
    """An empty cell is no observation, and is refused if the rows must be `complete`."""
    if isinstance(data, list | np.ndarray):
        if (cells := np.array(data, object)).ndim != 2:
            raise StudyError("as an array it needs rows of equal length, with a column for each arm")
        data = {arm: column.tolist() for arm, column in enumerate(cells.T)}
    sheet = read_sheet(data, (lambda row: _has_all(row, arms)) if arms else None)
    titles = [_column(sheet, arm) for arm in arms] or _arm_columns(sheet)
    values = sheet.numbers(titles, MISSING)
    empty = np.isnan(values)
    for title, column, gaps in zip(titles, values, empty, strict=True):
        if gaps.all():
            raise StudyError(f"{sheet.source}: the column '{title}' has no numbers")
        if not arms and len(column) >= 20 and (np.diff(column) == 1).all():
            raise StudyError(f"{sheet.source}: the column '{title}' counts the rows, and is no arm. {CHOOSE}")
    if empty.any() and (complete or (values[~empty] == 1).all()):
        row, column = np.argwhere(empty.T)[0]
        raise sheet.fault(row, f"its '{titles[column]}' is empty. If it paid nothing, write 0.")
    _refuse_summaries(sheet, values)
    return {title: column[~gaps] for title, column, gaps in zip(titles, values, empty, strict=True)}


def read_log(data: Any, arm: str, reward: str, arms: list[str]) -> dict[str, np.ndarray]:
    sheet = read_sheet(data, lambda row: _has_all(row, [arm, reward]))
    names, codes = sheet.names(_column(sheet, arm))
    (values,) = sheet.numbers([title := _column(sheet, reward)])
    if (empty := np.isnan(values)).any():
        raise sheet.fault(empty.argmax(), f"its '{title}' is empty. If it paid nothing, write 0.")
    counts, seen = np.bincount(codes), dict[str, str]()
    for code, name in enumerate(names):
        if not arms and seen.setdefault(normalised(name), name) != name:
            message = f"arm '{name}' differs from '{seen[normalised(name)]}' only by case or punctuation"
            raise sheet.fault((codes == code).argmax(), f"{message}. If both are meant, list them under 'arms'.")
        if not arms and counts[code] == 1 and SUMMARY.fullmatch(name):
            raise sheet.fault((codes == code).argmax(), f"'{name}' {IS_SUMMARY}")
    by_arm = dict(zip(names, np.split(values[np.argsort(codes)], np.cumsum(counts)[:-1]), strict=True))
    if unknown := [name for name in arms if name not in by_arm]:
        raise StudyError(f"{sheet.source} has no arm '{unknown[0]}'. {suggest(unknown[0], names)}")
    return {name: by_arm[name] for name in arms or [names[i] for i in in_natural_order(names)]}


def _has_all(row: list[str], titles: list[str]) -> bool:
    return {heading(title) for title in titles} <= {heading(tidy(cell)) for cell in row}


def _column(sheet: Sheet, title: str) -> str:
    found = [title] if title in sheet.columns else [each for each in sheet.columns if heading(each) == heading(title)]
    if len(found) != 1:
        raise StudyError(f"{sheet.source} has no column '{title}'. {suggest(title, sheet.columns)}")
    return found[0]


def _arm_columns(sheet: Sheet) -> list[str]:
    """Every column, unless that would make an arm of what is plainly none."""
    titles = [
        title for title in sheet.columns if not NOTE_COLUMN.fullmatch(heading(title)) or sheet.has_a_number(title)
    ]
    if not titles:
        raise StudyError(f"{sheet.source} has no column of numbers")
    numbered = len(titles) > 2 and titles in ([str(i) for i in range(first, first + len(titles))] for first in (0, 1))
    if sheet.delimiter and not numbered and all(re.fullmatch(r"[-\d.,%]+", title) for title in titles):
        message = "its first row holds numbers. Add a header that names the arms, or list these names under 'arms'."
        raise StudyError(f"{sheet.source}: {message}")
    for title in titles:
        named_otherwise = NOT_AN_ARM.fullmatch(heading(title)) or SUMMARY.fullmatch(heading(title))
        if (named_otherwise and title != "T") or not sheet.has_a_number(title):
            raise StudyError(f"{sheet.source}: the column '{title}' does not look like an arm's rewards. {CHOOSE}")
    return titles


def _refuse_summaries(sheet: Sheet, values: np.ndarray) -> None:
    """A summary at the foot of the table shows by its label. A total with none shows by its numbers."""
    for row in range(len(sheet.rows))[-5:]:
        for label in sheet.labels[row].as_py(), str(sheet.rows[row]):
            if SUMMARY.fullmatch(label) and sheet.labels.to_pylist().count(label) <= 1:
                raise sheet.fault(row, f"'{label}' {IS_SUMMARY}")
    rest, last = np.nan_to_num(values[:, :-1]), values[:, -1]
    if rest.shape[1] > 3 and np.allclose(rest.sum(axis=1), last) and np.abs(last).max() > np.abs(rest).max():
        raise sheet.fault(values.shape[1] - 1, "it is the total of the rows above, not an observation. Remove it.")
