"""Which tables and figures an experiment has. They follow from its kind, never from its name."""

from rltestbed.config.experiment import Experiment
from rltestbed.environments.environment import Bandit, Mdp

OPENING_ROUNDS = 5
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
        "checks": any(entrant.agent.is_checked() for entrant in experiment.entrants),
    }
    for case in experiment.cases:
        wanted |= {table: True for table, applies in case.task.tables(case).items() if applies}
    return [*always, *(table for table, applies in wanted.items() if applies), "claims"]


def figures_of(experiment: Experiment) -> list[str]:
    swept = [value for entrant in experiment.entrants for value in entrant.swept.values()]
    wanted = {
        "curves": True,
        "opening": _starts_optimistic(experiment),
        "sensitivity": any(isinstance(value, int | float) and not isinstance(value, bool) for value in swept),
        "grid": _is_grid(experiment),
        "q_curves": _follows_q(experiment),
        "q_values": experiment.is_mdp and not _follows_q(experiment),
        "weights": _tracks_change(experiment),
        "single_runs": not experiment.is_mdp and experiment.protocol.record_runs > 0,
        "spread": True,
    }
    return [figure for figure, applies in wanted.items() if applies]


def _follows_q(experiment: Experiment) -> bool:
    return experiment.is_mdp and bool(experiment.protocol.path_times(experiment.environment.estimates()))


def _starts_optimistic(experiment: Experiment) -> bool:
    """An optimist with a constant step size goes round the arms, which shows only in a close-up."""
    bandit, estimators = experiment.environment, [entrant.agent.estimator for entrant in experiment.entrants]
    if (
        not isinstance(bandit, Bandit)
        or experiment.tunes
        or experiment.protocol.length <= OPENING_ROUNDS * bandit.estimates()
    ):
        return False
    return any(each.initial_value > max(bandit.opening().centers) and not each.step_size.decays for each in estimators)


def _is_grid(experiment: Experiment) -> bool:
    return isinstance(experiment.environment, Mdp) and experiment.environment.picture() is not None


def _tracks_change(experiment: Experiment) -> bool:
    bandit, rules = experiment.environment, [entrant.agent.rule for entrant in experiment.entrants]
    return (
        isinstance(bandit, Bandit)
        and not bandit.stationary()
        and any(rule.takes_estimator and rule.reads_estimates for rule in rules)
    )
