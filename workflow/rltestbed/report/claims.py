"""An experiment's claims. Each is worded once: among the findings, or else in its section."""

from collections import Counter
from typing import Any, NamedTuple

from rltestbed.config.claims import Claim
from rltestbed.config.vary import describe
from rltestbed.report.markdown import folded, link, listed, sentence, table, text
from rltestbed.report.results import Results

MARKS = {"holds": "✓ holds", "fails": "**✗ fails**", "undecided": "? undecided"}
DOUBTS = {"fails": "**Not so:**", "undecided": "**Undecided:**"}
LEADING, MOST_DOUBTS = 2, 3  # how many claims of each verdict go among the findings
SHORT = 40  # characters of a measurement that goes there too


class Test(NamedTuple):
    row: Any  # of the table of claims
    where: str  # the values of `vary`


class Claims:
    def __init__(self, cases: list[Results], written: list[Claim]) -> None:
        self.tests: dict[str, list[Test]] = {}  # by the claim's words. Under `vary`, a test for each case
        self.worded = list(dict.fromkeys(claim.text for claim in written if claim.text))  # in the config's order
        for case in cases:
            for row in case.tables.claims.itertuples():
                self.tests.setdefault(row.claim, []).append(Test(row, describe(case.experiment.varied)))
        self.cases = len(cases)
        self.verdicts = {words: _overall(tests) for words, tests in self.tests.items()}

    def having(self, verdict: str) -> list[str]:
        return [words for words, each in self.verdicts.items() if each == verdict]

    def leading(self) -> list[str]:
        """The first claims with a text of their own, if they hold, say what was learned."""
        return [words for words in self.worded[:LEADING] if self.verdicts.get(words) == "holds"]

    def as_findings(self, claims: list[str]) -> str:
        """A claim that was tested in only some cases says which."""
        stated = []
        for words in claims:
            places = [test.where for test in self.tests[words]]
            confined = len(places) < self.cases and not all(place.split(" = ")[-1] in words for place in places)
            stated.append(f"{words.rstrip('.')} (at {listed(places, most=3)})" if confined else words)
        return " ".join(text(sentence(words)) for words in stated)

    def doubted(self) -> list[str]:
        return [words for verdict in DOUBTS for words in self.having(verdict)[:MOST_DOUBTS]]

    def doubts(self) -> list[str]:
        """A sentence for the claims that fail, and one for those that are undecided."""
        sentences = []
        for verdict, opening in DOUBTS.items():
            if claims := self.having(verdict):
                quoted = [self._quoted(words, verdict) for words in claims[:MOST_DOUBTS]]
                more = [f"{len(claims) - MOST_DOUBTS:,} more"] if len(claims) > MOST_DOUBTS else []
                sentences.append(f"{opening} {listed([*quoted, *more])}.")
        return sentences

    def evidence(self, among_findings: list[str]) -> str:
        rows = []
        for words, tests in self.tests.items():
            stated = link(f"Finding: {_opening_words(words)}", "#findings") if words in among_findings else text(words)
            for row, where in tests:
                test = "; ".join(filter(None, ["" if row.expected == words else row.expected, where]))
                rows.append([stated if row is tests[0].row else "", text(test), text(row.measured), MARKS[row.verdict]])
        header = ["Claim", "Test", "Measured", "Verdict"]
        return folded(f"Claims: {tally(Counter(self.verdicts.values()))}", table(header, rows, left=4)) if rows else ""

    def _quoted(self, words: str, verdict: str) -> str:
        tests = self.tests[words]
        places = [test.where for test in tests if test.row.verdict == verdict]
        if len(places) < len(tests):
            return text(f"“{words}” (at {listed(places, most=3)})")
        measured = tests[0].row.measured
        return text(f"“{words}”" + (f" (measured: {measured})" if len(tests) == 1 and len(measured) <= SHORT else ""))


def tally(counts: Counter) -> str:
    """As in “3 hold, 1 fails and 1 is undecided”."""
    verbs = {"holds": ("holds", "hold"), "fails": ("fails", "fail"), "undecided": ("is undecided", "are undecided")}
    return listed(f"{counts[each]:,} {verbs[each][counts[each] > 1]}" for each in verbs if counts[each])


def _overall(tests: list[Test]) -> str:
    verdicts = {test.row.verdict for test in tests}
    return next(verdict for verdict in ("fails", "undecided", "holds") if verdict in verdicts)


def _opening_words(words: str) -> str:
    """Enough to tell which finding is meant."""
    split = words.split()
    return words if len(split) <= 2 else " ".join(split[: min(4, len(split) - 1)]) + "…"
