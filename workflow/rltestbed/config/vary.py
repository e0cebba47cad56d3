"""`vary`: from lists of values to the cases of an experiment."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

from rltestbed.core.errors import StudyError, under
from rltestbed.core.settings import is_null

EXPERIMENT_KEYS = "steps", "episodes", "horizon", "discount"
LONGEST_NAME, MOST_CASES = 40, 1_000

Value = int | float | bool | str  # as the tables show it


class Axis:
    """One varied key: the settings that it takes, by the values that stand for them in tables."""

    def __init__(self, key: str, given: object) -> None:
        if not isinstance(given, list | tuple | dict) or not given:
            raise StudyError("must be a list of values, such as [6, 10, 14], or a mapping that names them")
        self.key, self.given = key, list(given.values() if isinstance(given, dict) else given)
        self.values = _typed([_text(each) or f"#{place}" for place, each in enumerate(given, 1)])
        if twice := [value for value, count in Counter(self.values).items() if count > 1]:
            raise StudyError(f"lists {twice[0]} twice")

    def value_of(self, word: Any) -> Value:
        """The value that a claim means, however it is spelled."""
        text = word if isinstance(word, str) else _text(word)
        for value in self.values:
            if text and _typed([str(value)]) == _typed([text]):
                return value
        raise StudyError(f"'{text}' is not one of its values: {', '.join(map(str, self.values))}", self.key)


def axes_of(vary: dict[str, Any]) -> dict[str, Axis]:
    axes = {}
    for key, given in vary.items():
        with under("vary", key):
            axes[key] = Axis(key, given)
    if (count := math.prod(len(axis.values) for axis in axes.values())) > MOST_CASES:
        raise StudyError(f"too many combinations of values: {count:,}, and the limit is {MOST_CASES:,}", "vary")
    return axes


def cases_of(entry: dict, axes: dict[str, Axis]) -> Iterator[tuple[dict[str, Value], dict]]:
    """For each combination: its values, and the entry as it would be written for that case alone."""
    for point in itertools.product(*(zip(axis.values, axis.given, strict=True) for axis in axes.values())):
        case = {key: value for key, value in entry.items() if key != "vary"}
        for key, (_, given) in zip(axes, point, strict=True):
            case = with_value(case, path_of(key), given)
        yield {key: value for key, (value, _) in zip(axes, point, strict=True)}, case


def path_of(key: str) -> tuple[str, ...]:
    """Where a varied key lies in the experiment. Dots lead into mappings, as in `options.map_name`."""
    return (key,) if key in EXPERIMENT_KEYS else ("environment", *key.removeprefix("environment.").split("."))


def describe(varied: dict[str, Value]) -> str:
    return ", ".join(f"{key} = {_text(value)}" for key, value in varied.items())


def with_value(mapping: object, path: tuple[str, ...], value: object) -> dict:
    """A copy of these nested mappings, with a value at this path."""
    base = mapping if isinstance(mapping, dict) else {}
    return {**base, path[0]: with_value(base.get(path[0]), path[1:], value) if path[1:] else value}


def _text(value: object) -> str:
    """A setting in one short line, or nothing for one that has no such form, as a map or an array."""
    if isinstance(value, list | tuple | dict):
        if len(value) > LONGEST_NAME:
            return ""
        parts = [_text(item) for item in (value.values() if isinstance(value, dict) else value)]
        named = [f"{key}: {part}" for key, part in zip(value, parts, strict=True)] if isinstance(value, dict) else []
        text = "{" + ", ".join(named) + "}" if named else f"[{', '.join(parts)}]"
        return text if all(parts) and len(text) <= LONGEST_NAME else ""
    if is_null(value):
        return "default"
    if isinstance(value, bool):
        return str(value).lower()
    return str(value).strip() if isinstance(value, int | float | str) and "\n" not in str(value).strip() else ""


def _typed(texts: list[str]) -> list[Value]:
    """One type for the whole column, such that it reads back from a CSV file as it was written."""
    if {text.lower() for text in texts} <= {"true", "false"}:
        return [text.lower() == "true" for text in texts]
    try:
        numbers = [float(text) for text in texts]
    except ValueError:
        return list(texts)
    whole = all(number.is_integer() and abs(number) < 2**53 for number in numbers)
    return [int(number) if whole else float(f"{number:.9g}") for number in numbers]
