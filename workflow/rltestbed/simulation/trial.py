"""A short trial of users' code, which finds most of its faults before any job runs."""

import io
from dataclasses import replace

from rltestbed.agents.function import HOW_TO_REPEAT, FunctionAgent
from rltestbed.core.errors import StudyError, unrepeatable
from rltestbed.core.plugins import blaming_plugins
from rltestbed.simulation.job import Job, Setup
from rltestbed.simulation.run import arena_of, run_job


def try_briefly(setup: Setup) -> None:
    protocol, outputs = setup.protocol, (io.BytesIO(), io.BytesIO())
    brief = replace(protocol, length=min(protocol.length, 200), runs=min(protocol.runs, 4), record_runs=0)
    job = Job(replace(setup, protocol=brief), seed=0)
    for output in outputs:
        run_job(job, output)
    if outputs[0].getvalue() != outputs[1].getvalue():
        files = setup.plugin_files()
        raise unrepeatable(files, HOW_TO_REPEAT) if isinstance(setup.agent, FunctionAgent) else unrepeatable(files)
    if isinstance(setup.agent, FunctionAgent):
        _check_independence(job, setup.agent)


def _check_independence(job: Job, agent: FunctionAgent) -> None:
    """Runs that share their draws would give intervals that are too narrow."""
    from rltestbed.simulation.functions import FunctionSimulation  # the others need not wait for Gymnasium
    from rltestbed.simulation.seeding import with_fixed_seed

    with blaming_plugins():
        one, other = (FunctionSimulation(job, arena_of).first_generators(seed) for seed in (12_345, 987_654_321))
    if fixed := with_fixed_seed(one, other):
        cause = f"the generator `{fixed[0]}` has the same seed in every run, so the runs would not be independent"
        cure = "Seed it from a parameter named `seed`, and leave that out of the agent's keys."
        raise StudyError(f"{agent.python}: {cause}. {cure}")
