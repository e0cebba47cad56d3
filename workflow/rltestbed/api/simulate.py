"""One experiment, in the calling process."""

import io
from collections.abc import Iterable
from os import PathLike
from pathlib import PurePath
from typing import Any

import numpy as np

from rltestbed.analysis.summarise import summarise
from rltestbed.analysis.tables import Tables
from rltestbed.config.agents import Entrant
from rltestbed.config.study import Source, build_study
from rltestbed.core.errors import StudyError
from rltestbed.pipeline.preflight import try_out
from rltestbed.simulation.job import Job
from rltestbed.simulation.runfile import RunFile


def simulate(
    environment: dict[str, Any],
    agents: dict[str, dict[str, Any]],
    *,
    plugins: Iterable[str | PathLike] = (),
    name: str = "experiment",
    **settings: Any,
) -> Tables:
    """Run one experiment in this process, and return the tables that the pipeline would write for it.

    The arguments are an experiment's keys in a config: `steps=1000`, `seeds=2`, `runs_per_seed=100` and so on.
    """
    from rltestbed.simulation.run import run_job  # `load` need not wait for Numba

    def run(entrant: Entrant, job: Job) -> RunFile:
        run_job(job, file := io.BytesIO())
        return RunFile(file)

    entry = {"environment": environment, "agents": agents, **settings}
    plugins = [plugins] if isinstance(plugins, str | PathLike) else list(plugins)
    try:
        study = build_study(Source(_plain({"plugins": plugins, "experiments": {name: entry}}), {}))
        try_out(study.experiments[name])
    except StudyError as error:
        raise StudyError(error.message, *error.keys[2 if error.keys[:1] == ("experiments",) else 0 :]) from None
    return summarise(study.experiments[name], run)


def _plain(value: Any) -> Any:
    """NumPy values, tuples, ranges and paths, as a config would have them."""
    if isinstance(value, dict):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return str(value) if isinstance(value, PurePath) else value
