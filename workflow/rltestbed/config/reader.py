"""Reads YAML without guessing types: `no` and `1.10` stay as typed until a setting asks for a number."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from rltestbed.core.errors import StudyError
from rltestbed.core.limits import LIMITS, check_limit
from rltestbed.core.settings import Plain


class Mapping(dict):
    """A mapping that remembers the line of each key."""

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}


def read_yaml(path: Path) -> dict:
    try:
        builder = _Builder(yaml.parse(path.read_bytes(), yaml.CBaseLoader))
        documents = [document for document in builder.documents() if document != ""]
    except OSError as error:
        raise StudyError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        raise StudyError(_syntax_message(path, error)) from None
    except yaml.YAMLError:
        raise StudyError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except StudyError as error:
        raise StudyError(f"{path}, line {builder.line}: {error}") from None
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise StudyError(f"{path}: expected one YAML document, with keys such as 'experiments'")
    return documents[0]


def line_of(data: Any, keys: tuple) -> int | None:
    """The line of the deepest of these keys that the file has."""
    line = None
    for key in keys:
        if isinstance(data, dict) and key in data:
            line = getattr(data, "lines", {}).get(key, line)
        elif not (isinstance(data, list) and isinstance(key, int) and key < len(data)):
            break
        data = data[key]
    return line


def _syntax_message(path: Path, error: yaml.MarkedYAMLError) -> str:
    if "nesting depth" in str(error.problem):  # the parser's own limit, far beyond ours
        return f"{path}: too many levels of YAML nesting. The limit is {LIMITS['levels of YAML nesting']}"
    line = error.problem_mark.line if error.problem_mark else 0
    text = b"".join(path.read_bytes().splitlines()[line : line + 1])
    hint = "Indent with spaces, not tabs." if b"\t" in text else "Check the indentation, and quote text that has ': '."
    return f"{path}, line {line + 1}: this is not valid YAML ({error.problem}). {hint}"


class _Builder:
    """Values from the parser's events. It counts their size and depth with aliases expanded, to keep the limits."""

    def __init__(self, events: Iterator[yaml.Event]) -> None:
        self.events, self.line, self.size = events, 1, 0
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # each one's value, size and height
        self.deepest = 0

    def documents(self) -> Iterator[Any]:
        for event in self.events:
            if isinstance(event, yaml.NodeEvent):
                yield self._value(event, depth=1)

    def _value(self, event: Any, depth: int) -> Any:
        self.line = event.start_mark.line + 1
        size_before, deepest_before, self.deepest = self.size, self.deepest, depth
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise StudyError(f"*{event.anchor} is not defined before this point")
            value, size, height = self.anchors[event.anchor]
            self._grow(size, depth + height)
        else:
            self._grow(1, depth)
            value = self._new_value(event, depth)
            if event.anchor:
                self.anchors[event.anchor] = value, self.size - size_before, self.deepest - depth
        self.deepest = max(self.deepest, deepest_before)
        return value

    def _grow(self, size: int, depth: int) -> None:
        self.size, self.deepest = self.size + size, max(self.deepest, depth)
        check_limit("levels of YAML nesting", depth)
        check_limit("YAML values, with aliases expanded", self.size)

    def _new_value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            return event.value if event.style or event.tag else Plain(event.value)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._value(child, depth + 1) for child in self._children()]
        return self._mapping(depth)

    def _children(self) -> Iterator[yaml.Event]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> Mapping:
        mapping, written = Mapping(), set()
        for event in self._children():
            key, line = self._value(event, depth + 1), self.line
            if not isinstance(key, str):
                raise StudyError("a key must be text")
            if key in written:
                raise StudyError(f"the key '{key}' is given twice, first on line {mapping.lines[key]}")
            value = self._value(next(self.events), depth + 1)
            if isinstance(key, Plain) and key == "<<":
                self._merge(mapping, value if isinstance(value, list) else [value])
            else:
                mapping[str(key)], mapping.lines[key] = value, line
                written.add(key)
        return mapping

    def _merge(self, mapping: Mapping, sources: list) -> None:
        for source in sources:
            if not isinstance(source, Mapping):
                raise StudyError("<< merges mappings only")
            for key in source:
                if key not in mapping:
                    mapping[key], mapping.lines[key] = source[key], source.lines[key]
