"""From an experiment's run files to all its tables."""

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rltestbed.analysis.bandits import BanditTables
from rltestbed.analysis.claims import Judgement, judge
from rltestbed.analysis.comparisons import Contest
from rltestbed.analysis.gather import gather, repeated
from rltestbed.analysis.lineup import lineup
from rltestbed.analysis.statistics import Moments
from rltestbed.analysis.tables import Tables
from rltestbed.config.agents import Entrant
from rltestbed.config.experiment import Experiment
from rltestbed.core.errors import StudyError
from rltestbed.core.plugins import blaming_plugins, load_plugin
from rltestbed.environments.environment import Bandit
from rltestbed.simulation.job import Job
from rltestbed.simulation.runfile import Columns, RunFile

if TYPE_CHECKING:
    from rltestbed.analysis.mdps import MdpTables

OpenRuns = Callable[[Entrant, Job], RunFile]
QUANTILES = {"q05": 0.05, "q25": 0.25, "q75": 0.75, "q95": 0.95}


@np.errstate(all="ignore")  # infinite and overflowed runs flow through to the tables
@blaming_plugins()
def summarise(experiment: Experiment, open_runs: OpenRuns) -> Tables:
    if not experiment.keys.vary:
        return _summarise_case(experiment, open_runs)
    cases = [(case.varied, _summarise_case(case, open_runs)) for case in experiment.cases]
    for _, tables in cases:
        scores = tables.tuning.assign(agent=tables.tuning.group) if experiment.tunes else tables.summary
        tables.scaling = scores[["agent", "metric", "runs", "mean", "ci_low", "ci_high"]]
    return Tables.of_cases(cases)


def _summarise_case(experiment: Experiment, open_runs: OpenRuns) -> Tables:
    own_kind = _tables_by_kind(experiment)
    tables = _agent_by_agent(experiment, open_runs, own_kind)
    contest = Contest(experiment, tables.runs)
    tables.agents, tables.comparisons, tables.tuning = lineup(contest), contest.comparisons(), contest.tuning()
    own_kind.add_references(tables, shown=list(tables.agents.agent[tables.agents.shown]))
    judgements = [judge(claim, contest, tables) for claim in experiment.claims]
    if experiment.appendix and (more := getattr(load_plugin(experiment.appendix).module, "claims", None)):
        judgements += more(experiment, tables)
        if any(len(row) != 4 or row[3] not in ("holds", "fails", "undecided") for row in judgements):
            wanted = "(claim, expected, measured, verdict), with a verdict of holds, fails or undecided"
            raise StudyError(f"{experiment.appendix}: `claims` must yield rows of {wanted}")
    tables.claims = pd.DataFrame(judgements, columns=list(Judgement._fields))
    return tables


def _tables_by_kind(experiment: Experiment) -> "BanditTables | MdpTables":
    if isinstance(experiment.environment, Bandit):
        return BanditTables(experiment, experiment.environment)
    from rltestbed.analysis.mdps import MdpTables  # bandits need not wait for sparse SciPy

    return MdpTables(experiment)


def _agent_by_agent(experiment: Experiment, open_runs: OpenRuns, own_kind: "BanditTables | MdpTables") -> Tables:
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    runs: Columns = {}
    for row, (entrant, jobs) in enumerate(experiment.jobs.items()):
        found = gather(experiment, (open_runs(entrant, job) for job in jobs), own_kind.visitor(entrant))
        _store(runs, found.runs, row, experiment)
        own = found.tables | {"summary": _summary(experiment, found.runs)} | own_kind.tables(entrant, found.runs)
        for name, table in own.items():
            table.insert(0, "agent", entrant.name)
            parts[name].append(table)
    tables = Tables(**{name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()})
    tables.summary.insert(0, "experiment", experiment.name)
    names = repeated([each.name for each in experiment.entrants for _ in experiment.seeds], experiment.protocol.runs)
    tables.runs = pd.DataFrame({"agent": names} | {name: values.ravel() for name, values in runs.items()}, copy=False)
    return tables


def _store(runs: Columns, own: Columns, row: int, experiment: Experiment) -> None:
    """Fill one agent's row of each column, so that the largest table is never held twice."""
    counts = ["steps", "cut_offs"] if experiment.is_mdp else []
    for name in "seed", "run", *experiment.metrics, "overflowed", *counts:
        if name not in runs:
            runs[name] = np.empty((len(experiment.entrants), len(own[name])), own[name].dtype)
        runs[name][row] = own[name]


def _summary(experiment: Experiment, runs: Columns) -> pd.DataFrame:
    rows = []
    for metric in experiment.metrics:
        values = runs[metric]
        moments = Moments.of(values)
        quantiles = np.quantile(values, list(QUANTILES.values()), method="inverted_cdf")
        numbers = moments.interval() | {"sd": moments.sd, "median": np.median(values)}
        numbers |= dict(zip(QUANTILES, quantiles, strict=True))
        counts = {"infinite": int(np.isinf(values).sum()), "overflowed": int(runs["overflowed"].sum())}
        rows.append({"metric": metric, "runs": moments.count} | {key: float(x) for key, x in numbers.items()} | counts)
    return pd.DataFrame(rows)
