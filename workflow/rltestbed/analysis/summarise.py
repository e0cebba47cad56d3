"""From an experiment's run files to all its tables."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import pandas as pd

from rltestbed.analysis import bandits, references
from rltestbed.analysis.claims import Judgement, judge
from rltestbed.analysis.comparisons import Contest
from rltestbed.analysis.gather import gather, repeated
from rltestbed.analysis.lineup import lineup
from rltestbed.analysis.statistics import Moments
from rltestbed.analysis.tables import Tables
from rltestbed.config.agents import Entrant
from rltestbed.config.experiment import Experiment
from rltestbed.config.outputs import tables_of
from rltestbed.core.plugins import blaming_plugins, load_plugin
from rltestbed.environments.environment import Bandit
from rltestbed.simulation.job import Job
from rltestbed.simulation.runfile import Columns, RunFile

QUANTILES = {"q05": 0.05, "q25": 0.25, "q75": 0.75, "q95": 0.95}


@np.errstate(all="ignore")  # infinite and overflowed runs flow through to the tables
@blaming_plugins()
def summarise(experiment: Experiment, open_runs: Callable[[Entrant, Job], RunFile]) -> Tables:
    wanted, environment = tables_of(experiment), experiment.environment
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    runs: Columns = {}
    if experiment.is_mdp:
        from rltestbed.analysis.mdps import MdpTables  # bandits need not wait for sparse SciPy

        mdp = MdpTables(experiment)
    for number, (entrant, jobs) in enumerate(experiment.jobs.items()):
        check = mdp.check(entrant) if experiment.is_mdp else None
        found = gather(experiment, (open_runs(entrant, job) for job in jobs), check.add if check else None)
        _store(runs, found.runs, number, experiment)
        own = {"curves": found.curves, "summary": _summary(experiment, found.runs)}
        if check:
            own |= mdp.tables(check)
        if found.traces:
            own["traces"] = pd.concat(found.traces)
        if "misled" in found.runs:
            own["first_impressions"] = bandits.first_impressions(found.runs)
        if "weights" in wanted and entrant.agent.rule.reads_estimates:
            own["weights"] = bandits.reward_weights(entrant.agent.estimator)
        for name, table in own.items():
            table.insert(0, "agent", entrant.name)
            parts[name].append(table)
    tables = Tables(**{name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()})
    tables.summary.insert(0, "experiment", experiment.name)
    jobs = [entrant.name for entrant in experiment.entrants for _ in experiment.seeds]
    names = repeated(jobs, experiment.protocol.runs)
    tables.runs = pd.DataFrame({"agent": names} | {name: values.ravel() for name, values in runs.items()}, copy=False)

    contest = Contest(experiment, tables.runs)
    tables.agents, tables.comparisons, tables.tuning = (
        lineup(contest),
        contest.comparisons(),
        contest.tuning(),
    )
    shown = list(tables.agents.agent[tables.agents.shown])
    if isinstance(environment, Bandit):
        exact = list(references.bandit_references(experiment, environment))
    else:
        exact, tables.grid = list(mdp.references(shown)), mdp.grid(shown)
    tables.references, tables.reference_curves = references.reference_tables(experiment, exact)
    judgements = [judge(claim, contest, tables) for claim in experiment.keys.claims]
    if experiment.appendix and (more := getattr(load_plugin(experiment.appendix).module, "claims", None)):
        judgements += more(experiment, tables)
    tables.claims = pd.DataFrame(judgements, columns=list(Judgement._fields))
    return tables


def _store(runs: Columns, own: Columns, number: int, experiment: Experiment) -> None:
    """Fill one agent's row of each column, so that the largest table is never held twice."""
    for name in (
        "seed",
        "run",
        *experiment.metrics,
        "overflowed",
        *(("steps", "cut_offs") if experiment.is_mdp else ()),
    ):
        if name not in runs:
            runs[name] = np.empty((len(experiment.entrants), len(own[name])), own[name].dtype)
        runs[name][number] = own[name]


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
