"""report.html: the Markdown report as one file, with its figures inside and a table of contents."""

import base64
import mimetypes
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token

from rltestbed.config.study import Study
from rltestbed.report.markdown import render

ANCHOR = re.compile(r'<a id="([^"]*)"></a>')
MAILABLE = 7_000_000  # bytes of figures, which grow to about 10 MB as text
PARSER = MarkdownIt("commonmark").enable("table")


class Heading(NamedTuple):
    id: str
    tag: str
    words: str


def write_page(study: Study, markdown: str, folder: Path) -> str:
    tokens = PARSER.parse(markdown)
    contents = _name_headings(tokens)
    _embed_figures(tokens, folder)
    for token in tokens:
        _unlink_files(token.children or [])
    body = PARSER.renderer.render(tokens, PARSER.options, {})
    return render("report.html", title=study.title, contents=contents, body=body)


def plain(markdown: str) -> str:
    """A line of Markdown as its reader sees it."""
    return _words(PARSER.parseInline(markdown)[0])


def _words(inline: Token) -> str:
    kinds = "text", "text_special", "code_inline"
    return "".join(child.content for child in inline.children or [] if child.type in kinds)


def _name_headings(tokens: list[Token]) -> list[Heading]:
    """Move each anchor onto the heading that follows it. Those headings make the table of contents."""
    headings = []
    for place, token in enumerate(tokens[:-3]):
        if token.type == "inline" and (found := ANCHOR.fullmatch(token.content)):
            opening, _, closing, heading, words = tokens[place - 1 : place + 4]
            if heading.type == "heading_open":
                opening.hidden, closing.hidden, token.children = True, True, []
                heading.attrSet("id", found[1])
                headings.append(Heading(found[1], heading.tag, _words(words)))
    return headings


def _embed_figures(tokens: list[Token], folder: Path) -> None:
    """Every figure in the open is embedded, and then the folded ones while the file stays fit to mail."""
    size = 0
    for is_folded, image in sorted(_images(tokens), key=lambda each: each[0]):
        name, words = unquote(str(image.attrs["src"])), _words(image)
        file, kind = folder / name, mimetypes.guess_type(name)[0] or ""
        if name.startswith("data:"):
            continue
        if kind.startswith("image/") and file.is_file() and not (is_folded and size + file.stat().st_size > MAILABLE):
            size += len(picture := file.read_bytes())
            image.attrSet("src", f"data:{kind};base64,{base64.b64encode(picture).decode()}")
            image.children = [Token("text", "", 0, content=words)]  # the renderer drops escaped characters from alt
        else:
            image.type, image.content = "text", f"{words} (not in this file: see {name})"


def _images(tokens: list[Token]) -> Iterator[tuple[bool, Token]]:
    """Each image, and whether it is in a fold."""
    depth = 0
    for token in tokens:
        if token.type == "html_block":
            depth += token.content.count("<details") - token.content.count("</details")
        yield from ((depth > 0, child) for child in token.children or [] if child.type == "image")


def _unlink_files(line: list[Token]) -> None:
    """A link to a file beside the report would be dead once the page is mailed, so only its words are kept."""
    to_file = False
    for token in line:
        if token.type == "link_open":
            target = urlsplit(str(token.attrs["href"]))
            to_file = bool(target.path) and not target.scheme
        if token.type in ("link_open", "link_close"):
            token.hidden = to_file
