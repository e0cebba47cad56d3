"""From an experiment's run files to all its tables."""

from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from rltestbed.analysis.agents_table import agents_table
from rltestbed.analysis.bandits import BanditTables
from rltestbed.analysis.claims import Judgement, judge
from rltestbed.analysis.comparisons import Contest
from rltestbed.analysis.gather import gather
from rltestbed.analysis.measures import BanditMeasures, MdpMeasures, Measures
from rltestbed.analysis.tables import Tables
from rltestbed.config.agents import Entrant
from rltestbed.config.experiment import Experiment
from rltestbed.config.outputs import tables_of
from rltestbed.config.tasks import BanditTask, StepsTask
from rltestbed.core.errors import StudyError
from rltestbed.core.plugins import blaming_plugins, load_plugin
from rltestbed.simulation.job import Job
from rltestbed.simulation.runfile import Columns, RunFile

if TYPE_CHECKING:
    from rltestbed.analysis.mdps import MdpTables

OpenRuns = Callable[[Entrant, Job], RunFile]
INTERVAL = ["mean", "ci_low", "ci_high"]


@np.errstate(all="ignore")  # infinite and overflowed runs flow through to the tables
@blaming_plugins()
def summarise(experiment: Experiment, open_runs: OpenRuns) -> Tables:
    checks = _checks(experiment.cases[0])  # a learner is tested on problems of its own, so once will do
    if not experiment.keys.vary:
        return _summarise_case(experiment, open_runs, checks)
    cases = [(case.varied, _summarise_case(case, open_runs, checks)) for case in experiment.cases]
    for _, tables in cases:  # a tuned agent goes by one name, whatever setting each case chose for it
        scores = tables.tuning.assign(agent=tables.tuning.group) if experiment.tunes else tables.summary
        tables.scaling = scores[["agent", "metric", "runs", *INTERVAL]]
    return Tables.of_cases(cases)


def _checks(case: Experiment) -> pd.DataFrame:
    if "checks" not in tables_of(case):
        return pd.DataFrame()
    from rltestbed.analysis.learner_checks import checks_table

    return checks_table(case)


def _summarise_case(case: Experiment, open_runs: OpenRuns, checks: pd.DataFrame) -> Tables:
    measures, task_tables = _for_task(case)
    tables = _agent_by_agent(case, open_runs, measures, task_tables)
    contest = Contest(case, tables.runs, measures)
    tables.agents, tables.summary, tables.checks = agents_table(contest), contest.summary(), checks
    tables.comparisons, tables.tuning = contest.comparisons(), contest.tuning()
    task_tables.add_references(tables, shown=list(tables.agents.agent[tables.agents.shown]))
    for name in tables_of(case):
        if getattr(tables, name).columns.empty:  # as when no agent has a Q table. A file needs a header
            setattr(tables, name, pd.DataFrame(columns=["agent"]))
    judgements = [judge(claim, contest, tables) for claim in case.claims] + _appendix_claims(case, tables)
    tables.claims = pd.DataFrame(judgements, columns=list(Judgement._fields))
    return tables


def _for_task(case: Experiment) -> tuple[Measures, "BanditTables | MdpTables"]:
    if isinstance(case.task, BanditTask):
        return BanditMeasures(case, case.task.bandit), BanditTables(case, case.task)
    from rltestbed.analysis.mdps import MdpTables  # bandits need not wait for sparse SciPy

    assert isinstance(case.task, StepsTask)
    return MdpMeasures(case, case.task), MdpTables(case)


def _agent_by_agent(
    case: Experiment, open_runs: OpenRuns, measures: Measures, task_tables: "BanditTables | MdpTables"
) -> Tables:
    parts: dict[str, list[tuple[str, pd.DataFrame]]] = defaultdict(list)
    runs: Columns = {}
    curves: dict[tuple[str, str], Columns] = {}
    for row, (entrant, jobs) in enumerate(case.jobs.items()):
        found = gather(case, measures, (open_runs(entrant, job) for job in jobs), task_tables.batch_reader(entrant))
        _store(runs, found.runs, row, case)
        curves |= {(entrant.name, metric): curve for metric, curve in found.curves.items()}
        for name, table in [
            *task_tables.tables(entrant, found.runs).items(),
            *(("traces", each) for each in found.traces),
        ]:
            parts[name].append((entrant.name, table))
    tables = Tables(**{name: _stacked(named) for name, named in parts.items()})
    agents = _repeated([entrant.name for entrant in case.entrants], len(case.seeds) * case.protocol.runs)
    tables.runs = pd.DataFrame({"agent": agents} | {name: values.ravel() for name, values in runs.items()}, copy=False)
    tables.curves = _curves(curves, measures.times)
    return tables


def _store(runs: Columns, of_agent: Columns, row: int, case: Experiment) -> None:
    """Fill one agent's row of each column, so that the largest table is never held twice."""
    for name in "seed", "run", *case.metrics, "overflowed", *case.task.counts:
        if name not in runs:
            runs[name] = np.empty((len(case.entrants), len(of_agent[name])), of_agent[name].dtype)
        runs[name][row] = of_agent[name]


def _stacked(named: list[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
    named = [(agent, part) for agent, part in named if len(part)] or named
    table = pd.concat([part for _, part in named], ignore_index=True)
    table.insert(0, "agent", np.repeat([agent for agent, _ in named], [len(part) for _, part in named]))
    return table


def _curves(curves: dict[tuple[str, str], Columns], times: np.ndarray) -> pd.DataFrame:
    agents, metrics = (_repeated(list(names), len(times)) for names in zip(*curves, strict=True))
    numbers = {name: np.concatenate([curve.pop(name) for curve in curves.values()]) for name in INTERVAL}
    return pd.DataFrame({"agent": agents, "metric": metrics, "t": np.tile(times, len(curves))} | numbers, copy=False)


def _repeated(names: list[str], times: int) -> pd.Series:
    """Each name so many times over. Equal chunks share their memory."""
    chunks = {name: pa.repeat(pa.scalar(name, pa.large_string()), times) for name in set(names)}
    return pa.chunked_array([chunks[name] for name in names]).to_pandas()


def _appendix_claims(case: Experiment, tables: Tables) -> list:
    claims = getattr(load_plugin(case.appendix).module, "claims", None) if case.appendix else None
    rows = list(claims(case, tables)) if claims else []
    if any(len(row) != 4 or row[3] not in ("holds", "fails", "undecided") for row in rows):
        wanted = "(claim, expected, measured, verdict), with a verdict of holds, fails or undecided"
        raise StudyError(f"{case.appendix}: `claims` must yield rows of {wanted}")
    return rows
