"""The whole report: findings, the scorecard of claims, and the sections."""

from collections import Counter

import pandas as pd

from rltestbed.config.study import Study
from rltestbed.core.numbers import counted
from rltestbed.report.markdown import render
from rltestbed.report.section import Section

MARKS = {"holds": "✓ holds", "fails": "**✗ fails**", "undecided": "? undecided"}


def write_report(study: Study, sections: dict[str, Section], claims: dict[str, pd.DataFrame]) -> str:
    experiments = study.experiments.values()
    runs = sum(len(each.entrants) * len(each.seeds) * each.protocol.runs for each in experiments)
    return render(
        "report",
        study=study,
        size=f"{counted(len(experiments), 'experiment')} and {counted(runs, 'run')}",
        sections=sections,
        claims={name: list(table.itertuples()) for name, table in claims.items() if len(table)},
        tally=Counter(verdict for table in claims.values() for verdict in table.verdict),
        marks=MARKS,
    )
