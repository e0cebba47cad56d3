"""One experiment, in the calling process."""

import io
import warnings
from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from rltestbed.analysis.summarise import summarise
from rltestbed.analysis.tables import Tables
from rltestbed.api.arguments import plain
from rltestbed.config.agents import Entrant
from rltestbed.config.experiment import Experiment
from rltestbed.config.study import Source, build_study
from rltestbed.core.errors import StudyError
from rltestbed.pipeline.preflight import interruptibly, try_out
from rltestbed.simulation.job import Job
from rltestbed.simulation.run import run_job
from rltestbed.simulation.runfile import RunFile

Plugin = str | PathLike | type
QUIET_SECONDS = 3  # shorter work shows no progress bar


def simulate(
    environment: dict[str, Any],
    agents: dict[str, dict[str, Any]],
    *,
    plugins: Plugin | Iterable[Plugin] = (),
    name: str = "experiment",
    progress: bool = True,
    **settings: Any,
) -> Tables:
    """Run one experiment in this process, and return the tables that the pipeline would write for it.

    The arguments are an experiment's keys in a config: `steps=1000`, `seeds=2`, `runs_per_seed=100` and so on.
    `plugins` are files or classes. A learner of yours that fails its check gives a warning.
    """
    plugins = [plugins] if isinstance(plugins, str | PathLike | type) else list(plugins)
    entry = {"environment": plain(environment, is_problem=True), "agents": plain(agents)}
    entry |= {key: _plain_vary(value) if key == "vary" else plain(value) for key, value in settings.items()}
    try:
        study = build_study(Source({"plugins": plain(plugins), "experiments": {name: entry}}, {}))
        try_out(experiment := study.experiments[name])
    except StudyError as error:
        keys = error.keys[2:] if error.keys[:1] == ("experiments",) else error.keys  # the caller wrote no study
        raise StudyError(error.message, *keys) from None
    tables = _run(experiment, progress)
    for failure in tables.failed_checks():
        warnings.warn(failure, stacklevel=2)
    return tables


def _run(experiment: Experiment, progress: bool) -> Tables:
    def run(entrant: Entrant, job: Job) -> RunFile:
        bar.set_description_str(entrant.label, refresh=False)
        file = io.BytesIO()
        interruptibly(job.setup, lambda: run_job(job, file, bar.update))
        return RunFile(file)

    runs = experiment.job_count * experiment.protocol.runs
    with tqdm(total=runs, unit=" runs", delay=QUIET_SECONDS, leave=False, disable=not progress) as bar:
        return summarise(experiment, run)


def _plain_vary(vary: Any) -> Any:
    """Each value of a varied key may be data, and the list of them may itself be an array."""
    if not isinstance(vary, dict):
        return vary
    listed = {key: list(axis) if isinstance(axis, np.ndarray | pd.Series) else axis for key, axis in vary.items()}
    return plain(listed, is_problem=True)
