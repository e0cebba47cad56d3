"""Markdown goes to standard output, and everything else to standard error."""

import sys
import textwrap
from collections.abc import Iterable

import numpy as np

FAULTS: list[str] = []
STANDARD_ERRORS = 4.5  # by which peers may differ
Row = dict[str, str]


def paragraph(text: str) -> None:
    print(textwrap.fill(text, 120), end="\n\n", flush=True)


def table(title: str, note: str, rows: Iterable[Row]) -> None:
    """Rows are shown as progress while they are being measured."""
    kept = []
    for row in rows:
        progress(" | ".join(row.values()))
        kept.append(row)
    if kept:
        columns = list(dict.fromkeys(column for row in kept for column in row))
        lines = [columns, ["---"] + ["--:"] * (len(columns) - 1)]
        lines += [[row.get(column, "") for column in columns] for row in kept]
        print(f"### {title}\n")
        paragraph(note)
        print(*(f"| {' | '.join(line)} |" for line in lines), sep="\n", end="\n\n", flush=True)


def number(value: float) -> str:
    return f"{value:,.{0 if value >= 20 else 1 if value >= 2 else 2}f}"


def times(ratio: float) -> str:
    return f"{number(ratio)}×"


def progress(text: str) -> None:
    print(f"  {text}", file=sys.stderr, flush=True)


def fault(text: str) -> None:
    progress(text)
    FAULTS.append(text)


def check_agreement(name: str, ours: np.ndarray, theirs: np.ndarray) -> None:
    """Each array has one result for each run."""
    error = np.sqrt(np.var(ours, ddof=1) / len(ours) + np.var(theirs, ddof=1) / len(theirs))
    if not np.isclose(np.mean(ours), np.mean(theirs), rtol=1e-5, atol=STANDARD_ERRORS * error):  # sums in float32
        fault(f"{name} disagrees: {np.mean(theirs):.6g} against our {np.mean(ours):.6g} ± {error:.2g}")
