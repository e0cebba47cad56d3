"""What a check found, and how that reads."""

import html
import re
import textwrap
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

LEARNERS = {"sarsa": "SARSA", "q_learning": "Q-learning", "expected_sarsa": "Expected SARSA"}
MEASURES = {
    "step_size": "step size",
    "discount": "discount",
    "first_values": "first values",
    "exploration": "exploration",
}
WIDTH = 100
Level = Literal["fault", "caution", "untested"]


@dataclass(frozen=True)
class Line:
    """A line of the user's code, with the columns to underline."""

    file: str
    number: int
    text: str
    span: tuple[int, int] | None = None

    def __str__(self) -> str:
        code = self.text.strip()
        indent = len(self.text) - len(self.text.lstrip())
        lines = [f"    --> {self.file}:{self.number}", f"{self.number:>4} | {code}"]
        if self.span:
            lines.append(f"     | {' ' * (self.span[0] - indent)}{'^' * (self.span[1] - self.span[0])}")
        return "\n".join(lines)


@dataclass
class Finding:
    """A fault, a caution, or the reason why the check cannot tell."""

    level: Level
    name: str
    title: str
    evidence: str = ""
    expected: str = ""
    found: str = ""
    effect: str = ""
    fix: str = ""
    line: Line | None = None

    @property
    def place(self) -> str:
        return f" at {Path(self.line.file).name}:{self.line.number}" if self.line else ""

    @property
    def summary(self) -> str:
        values = [re.match(r"(Q\[.*?\]) = (?:.* = )?([^, ]+)", text) for text in (self.expected, self.found)]
        proof = f" ({values[0][1]} should become {values[0][2]}, not {values[1][2]})" if values[0] and values[1] else ""
        return f"{self.name}{self.place}: {self.title}{proof}"

    def __str__(self) -> str:
        lines = [f"{self.level}[{self.name}]: {self.title}", *([str(self.line)] if self.line else [])]
        for label in "evidence", "expected", "found", "effect", "fix":
            for number, text in enumerate(getattr(self, label).splitlines()):
                start = " " * 17 if number else f"     = {label + ':':<10}"
                wrapped = textwrap.fill(text, WIDTH, initial_indent=start, subsequent_indent=" " * 17)
                lines.append(start + text if label == "fix" else wrapped)  # code must stay on one line
        return "\n".join(lines)


@dataclass(repr=False)
class Result:
    """True only if the learner passes, so that `assert rltestbed.check(...)` is a test."""

    learner: str
    findings: list[Finding]
    measured: dict[str, float | None] = field(default_factory=lambda: dict.fromkeys(MEASURES))
    updates: int = 0  # how many were judged
    saw_choices: bool = True  # its actions were seen to depend on its table

    @property
    def faults(self) -> list[str]:
        return self._names("fault")

    @property
    def cautions(self) -> list[str]:
        return self._names("caution")

    @property
    def verdict(self) -> str:
        return "fails" if self.faults else "untested" if self._names("untested") else "passes"

    @property
    def summary(self) -> str:
        """One line, which does not repeat the verdict."""
        if self.verdict == "passes":
            cautions = f" (caution: {', '.join(self.cautions)})" if self.cautions else ""
            caveat = "" if self.saw_choices else ", but it acts too nearly at random to show how it chooses"
            return f"all {self.updates:,} updates that were judged are {LEARNERS[self.learner]}'s{caveat}{cautions}"
        if self.verdict == "fails":
            return "; ".join(each.summary for each in self.findings if each.level == "fault")
        return next(each.summary for each in self.findings if each.level == "untested")

    def __bool__(self) -> bool:
        return self.verdict == "passes"

    def __str__(self) -> str:
        name = LEARNERS[self.learner]
        last = {
            "passes": self.summary,
            "fails": f"this is not {name} ({', '.join(self.faults)})",
            "untested": f"cannot tell whether this is {name}",
        }
        known = [
            f"{label} {'about ' * (key == 'exploration')}{value:g}"
            for key, label in MEASURES.items()
            if (value := self.measured[key]) is not None
        ]
        unknown = [label for key, label in MEASURES.items() if self.measured[key] is None]
        rest = f"; not constant or not found: {', '.join(unknown)}" if unknown else ""
        measured = f"measured: {', '.join(known)}{rest}\n" if known else ""
        return "\n\n".join([*map(str, self.findings), f"{measured}{self.verdict}: {last[self.verdict]}"])

    def __repr__(self) -> str:
        """Short, as pytest cuts it at 240 characters."""
        found = [each for each in self.findings if each.level != "caution"]
        if not found:
            return f"<passes: {self.summary}>"
        names = ", ".join(f"{each.name}{each.place}" for each in found)
        fix = "".join(f"; fix: {line}" for line in found[0].fix.splitlines()[:1])
        return f"<{self.verdict}: {names}: {found[0].title}{fix}>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        colour = {"passes": "#009e73", "fails": "#d55e00", "untested": "#999999"}[self.verdict]
        style = f"border-left: 4px solid {colour}; padding-left: 1em; white-space: pre-wrap"
        return f'<pre style="{style}">{html.escape(str(self))}</pre>'

    def _names(self, level: str) -> list[str]:
        return list(dict.fromkeys(each.name for each in self.findings if each.level == level))
