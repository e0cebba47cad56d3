"""Markdown's syntax, and the templates that use it."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
SPECIAL = re.compile(r"[\\`*\[\]|$#~<>&]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is inert
OPENS_A_BLOCK = re.compile(r"^(\d+(?=[.)]( |$))|(?=[-+]( |$)|[-=]+( |$)))")  # as a list, or a rule


def text(users_text: object) -> str:
    """Text that renders as it was typed, on one line, wherever in a line it stands."""
    escaped = SPECIAL.sub(lambda found: ENTITIES.get(found[0], "\\" + found[0]), " ".join(str(users_text).split()))
    return OPENS_A_BLOCK.sub(r"\1\\", escaped)


def sentence(words: str) -> str:
    return words if words.rstrip("\"”')").endswith(tuple(".!?…。！？")) else f"{words}."


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """The first `left` columns are aligned left, and the others, which hold numbers, right."""
    rule = ["---" if column < left else "--:" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))


def listed(items: Iterable[str], most: int = 6) -> str:
    items = list(items)
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1:,} others"]
    comma = "; " if any(", " in item for item in items) else ", "
    return " and ".join(filter(None, [comma.join(items[:-1]), *items[-1:]]))


def blocks(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def folded(heading: str, *parts: str) -> str:
    """Blocks that show only on a click, or nothing if there are none. The heading is HTML."""
    return blocks(f"<details><summary>{heading}</summary>", *parts, "</details>") if any(parts) else ""


def anchor(experiment: str) -> str:
    """An experiment's id in the page. The report's own ids are `findings`, or start with a colon, as no name does."""
    return experiment.replace(" ", ":") + (":" if experiment == "findings" else "")


def link(words: str, target: str) -> str:
    return f"[{text(words)}]({quote(target, safe='/#:')})"


@cache
def _templates() -> Environment:
    loader = PackageLoader("rltestbed.report")
    templates = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    templates.filters.update(text=text, anchor=anchor)
    return templates


def render(template: str, **values: object) -> str:
    return _templates().get_template(f"{template}.jinja").render(**values)
