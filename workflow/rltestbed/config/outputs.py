"""Which tables an experiment has. They follow from its kind, never from its name."""

from rltestbed.config.experiment import Experiment

LONG_TABLES = {"runs", "curves", "reference_curves", "q_curves", "traces"}  # Parquet; the others are CSV


def table_file(table: str) -> str:
    return f"{table}.{'parquet' if table in LONG_TABLES else 'csv'}"


def tables_of(experiment: Experiment) -> list[str]:
    """Those of any case. `claims` is the last, so that its file shows that the others have been written."""
    always = ["agents", "summary", "runs", "curves", "references", "reference_curves", "comparisons"]
    wanted = {
        "scaling": bool(experiment.keys.vary),
        "tuning": experiment.tunes,
        "traces": experiment.protocol.record_runs > 0,
        "checks": any(experiment.task.checks(entrant.agent) for entrant in experiment.entrants),
    }
    for case in experiment.cases:
        wanted |= {table: True for table, applies in case.task.tables(case).items() if applies}
    return [*always, *(table for table, applies in wanted.items() if applies), "claims"]
