"""Runs one job."""

from collections.abc import Callable, Iterator
from typing import BinaryIO

import numpy as np

from rltestbed.agents.function import FunctionAgent
from rltestbed.core.plugins import blaming_plugins
from rltestbed.environments.environment import Bandit, Mdp
from rltestbed.simulation.arena import Arena
from rltestbed.simulation.bandit import BanditArena
from rltestbed.simulation.batch import LoopSimulation, Simulation
from rltestbed.simulation.job import Job
from rltestbed.simulation.runfile import Columns, write_runs


def arena_of(job: Job) -> Arena:
    environment = job.setup.environment
    if isinstance(environment, Bandit):
        return BanditArena(job, environment)
    from rltestbed.simulation.mdp import MdpArena  # bandits need not wait for SciPy

    assert isinstance(environment, Mdp)
    return MdpArena(job, environment.table)


def simulation_of(job: Job) -> Simulation:
    if isinstance(job.setup.agent, FunctionAgent):
        from rltestbed.simulation.functions import FunctionSimulation  # the others need not wait for Gymnasium

        return FunctionSimulation(job, arena_of)
    return LoopSimulation(job, arena_of(job))


def run_job(job: Job, file: BinaryIO, progress: Callable[[int], object] | None = None) -> None:
    """`progress` is told how many runs each batch has finished."""

    def batches() -> Iterator[Columns]:
        for batch in simulation.batches():
            yield batch
            if progress:
                progress(len(batch["run"]))

    with blaming_plugins(), np.errstate(over="ignore", invalid="ignore"):  # overflow is recorded run by run
        simulation = simulation_of(job)
        write_runs(file, job, batches(), simulation.curves())
