"""Sizes well above real use. Past them a study is refused at once, rather than left to exhaust the machine."""

from rltestbed.core.errors import StudyError

LIMITS = {
    "jobs": 200_000,
    "agents in one experiment, sweep points included": 1_000,
    "steps or episodes": 10**12,
    "runs for each seed": 10**7,
    "rows of runs.parquet": 5 * 10**7,
    "arms": 10**6,
    "states": 10**6,
    "states × most actions in a state": 10**7,
    "final Q-values in one job (runs × pairs)": 10**9,
    "recorded values in one experiment (record_runs)": 10**8,
    "bytes of memory for one run of this agent": 2 * 10**9,
    "outcomes or observations": 10**7,
    "values in a solution": 10**8,
    "levels of YAML nesting": 50,
    "YAML values, with aliases expanded": 10**7,
}


def check_limit(what: str, size: int) -> None:
    if size > LIMITS[what]:
        raise StudyError(f"too many {what}: {size:,}, and the limit is {LIMITS[what]:,}")
