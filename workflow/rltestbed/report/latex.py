"""summary.tex: an experiment's scores as a `tabular` that needs no package."""

import re
import unicodedata
from itertools import groupby

from rltestbed.analysis.tables import Tables
from rltestbed.config.agents import show
from rltestbed.config.experiment import Experiment
from rltestbed.report.results import cases_of
from rltestbed.report.scores import Winning, ranking, shown_metrics

TEXT = {
    **{sign: f"\\{sign}" for sign in "%&_#${}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # which the \\ of the row before would take for its own
    **{sign: rf"\texttt{{\char{ord(sign)}}}" for sign in '"~^'},
    **{"\\": r"\textbackslash{}", "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\`{}"},
    **{"“": r"\textquotedblleft{}", "”": r"\textquotedblright{}", "‘": "{`}", "’": "{'}", "…": r"\dots{}"},
    **{"–": r"\textendash{}", "—": r"\textemdash{}", "†": r"\dag{}", "ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}"},
    **{"ł": r"\l{}", "Ł": r"\L{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}"},
}
MATH = {
    **{"±": r"\pm", "×": r"\times", "·": r"\cdot", "÷": r"\div", "−": "-", "√": r"\surd", "∞": r"\infty", "′": "'"},
    **{"≤": r"\leq", "≥": r"\geq", "≠": r"\neq", "≈": r"\approx", "∝": r"\propto", "∈": r"\in", "∑": r"\Sigma"},
    **{"→": r"\to", "←": r"\leftarrow", "∇": r"\nabla", "∂": r"\partial", "°": r"^\circ", "⁄": "/", "ℓ": r"\ell"},
    **{"ε": r"\varepsilon", "ϵ": r"\epsilon", "λ": r"\lambda", "Λ": r"\Lambda", "ς": r"\varsigma", "ο": "o"},
    **{letter: "\\" + unicodedata.name(letter).split()[-1].lower() for letter in "αβγδζηθικμνξπρστυφχψω"},
    **{letter: "\\" + unicodedata.name(letter).split()[-1].title() for letter in "ΓΔΘΞΠΣΥΦΨΩ"},
}
COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
ACCENTS = dict(zip(COMBINING, "`'^~=u.\"rHvc", strict=True))
SCRIPTS = {"<sub>": r"\textsubscript", "<super>": r"\textsuperscript"}
PREAMBLE = r"""% pdfLaTeX gets the code points of text that it has no glyphs for. Define \unicodetext to change that.
\providecommand{\unicodetext}[2]{\ifdefined\Umathchar#1\else#2\fi}%
"""


def write_latex(experiment: Experiment, tables: Tables) -> str:
    """Every contender, best first. With `vary`, a block of rows for each case."""
    cases = cases_of(experiment, tables)
    keys, metrics = list(cases[0].experiment.varied), shown_metrics(cases[0])
    lines = []
    for case in cases:
        scores = ranking(case, metrics, for_a_paper=True)
        values = [show(value) for value in case.experiment.varied.values()]
        for place, row in enumerate(scores.rows):
            lines.append(_row([*([""] * len(keys) if place else values), *row], names=len(keys) + 1))
        lines.append(r"\hline")
    columns, header = "l" * (len(keys) + 1) + "r" * len(metrics), [*keys, *scores.header]
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", _row(header, len(header)), r"\hline", *lines]
    tabular = "\n".join([*lines, r"\end{tabular}", ""])
    legend = "% Means over runs, with 95% intervals. An agent in bold clearly beats every other.\n"
    return legend + (PREAMBLE if r"\unicodetext" in tabular else "") + tabular


def latex(users_text: str) -> str:
    """Text that is set as it was typed."""
    words = unicodedata.normalize("NFC", " ".join(users_text.split()))
    pieces = []
    for known, run in groupby(words, lambda character: _character(character) is not None):
        characters = "".join(run)
        if known:
            pieces += [_character(character) or "" for character in characters]
        else:
            points = " ".join(f"U+{ord(character):04X}" for character in characters)
            pieces.append(rf"\unicodetext{{{characters}}}{{[{points}]}}")
    return re.sub("-(?=-)", "-{}", "".join(pieces))  # two hyphens would be set as one dash


def _character(character: str) -> str | None:
    """None where pdfLaTeX's own fonts have no such glyph."""
    if character in MATH:
        return rf"\ensuremath{{{MATH[character]}}}"
    if character in TEXT:
        return TEXT[character]
    if character.isascii():
        return character if character.isprintable() else ""
    parts = unicodedata.normalize("NFKD", character)
    if parts[0].isascii() and parts[1:] in ACCENTS:
        return f"\\{ACCENTS[parts[1:]]}{{{parts[0]}}}"
    if parts == character or None in (pieces := [_character(part) for part in parts]):
        return None
    script, inner = SCRIPTS.get(unicodedata.decomposition(character).split(" ")[0]), "".join(map(str, pieces))
    return f"{script}{{{inner}}}" if script else inner


def _row(cells: list[str], names: int) -> str:
    return " & ".join([*map(latex, cells[:names]), *map(_score, cells[names:])]) + r" \\"


def _score(cell: str) -> str:
    written = latex(re.sub(r"-(?=[\d∞])", "−", cell))
    return rf"\textbf{{{written}}}" if isinstance(cell, Winning) else written
