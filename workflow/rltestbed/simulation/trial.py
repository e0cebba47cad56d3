"""A short trial of users' code, which finds most of its faults before any job runs."""

import io
from dataclasses import replace

from rltestbed.agents.function import CURE, FunctionAgent
from rltestbed.core.errors import unrepeatable
from rltestbed.simulation.job import Job, Setup
from rltestbed.simulation.run import run_job


def try_briefly(setup: Setup) -> None:
    protocol, outputs = setup.protocol, (io.BytesIO(), io.BytesIO())
    brief = replace(protocol, length=min(protocol.length, 200), runs=min(protocol.runs, 4), record_runs=0)
    for output in outputs:
        run_job(Job(replace(setup, protocol=brief), seed=0), output)
    if outputs[0].getvalue() != outputs[1].getvalue():
        files = setup.plugin_files()
        raise unrepeatable(files, CURE) if isinstance(setup.agent, FunctionAgent) else unrepeatable(files)
