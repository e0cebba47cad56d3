"""Runs one job."""

from typing import BinaryIO

import numpy as np

from rltestbed.core.plugins import blaming_plugins
from rltestbed.environments.environment import Bandit, Mdp
from rltestbed.simulation.batch import Simulation
from rltestbed.simulation.job import Job
from rltestbed.simulation.runfile import write_runs


def simulation_of(job: Job) -> Simulation:
    """Each loop is imported when it is needed, as the one for MDPs brings SciPy."""
    environment = job.setup.environment
    if isinstance(environment, Bandit):
        from rltestbed.simulation.bandit import BanditSimulation

        return BanditSimulation(job, environment)
    from rltestbed.simulation.td import TdSimulation

    assert isinstance(environment, Mdp)
    return TdSimulation(job, environment.table)


def run_job(job: Job, file: BinaryIO) -> None:
    with blaming_plugins(), np.errstate(over="ignore", invalid="ignore"):  # overflow is recorded run by run
        simulation = simulation_of(job)
        write_runs(file, job, simulation.batches(), simulation.curves())
