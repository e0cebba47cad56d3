"""Markdown's syntax, and the templates that use it."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
SPECIAL = re.compile(r"[\\`*\[\]|$#~<>&]|(?<![^\W_])_|_(?![^\W_])")  # an underscore inside a word is inert


def text(users_text: object) -> str:
    """Text that renders as it was typed, on one line."""
    return SPECIAL.sub(lambda found: ENTITIES.get(found[0], "\\" + found[0]), " ".join(str(users_text).split()))


def table(header: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1) -> str:
    """The first `left` columns are aligned left, and the others, which hold numbers, right."""
    rule = ["---" if column < left else "--:" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, rule, *rows))


def listed(items: Iterable[str], most: int = 6) -> str:
    items = list(items)
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} others"]
    comma = "; " if any("," in item for item in items) else ", "
    return " and ".join(filter(None, [comma.join(items[:-1]), *items[-1:]]))


@cache
def _templates() -> Environment:
    loader = PackageLoader("rltestbed.report")
    templates = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    templates.filters.update(text=text, url=quote)
    return templates


def render(template: str, **values: object) -> str:
    return _templates().get_template(f"{template}.md.jinja").render(**values)
