"""What a simulation job should ask of a cluster. The estimates err on the generous side."""

import math

from rltestbed.environments.environment import Mdp
from rltestbed.simulation.job import Setup

SHORT_SECONDS = 60


def seconds(setup: Setup) -> float:
    environment, protocol = setup.environment, setup.protocol
    actions, steps, per_run = environment.estimates(), protocol.length, 0.0
    if isinstance(environment, Mdp):
        table = environment.table
        actions, per_run = int(table.action_counts.max()), 1e-5 * len(table.to)  # its greedy policy is solved
        if protocol.episodic:
            steps *= min(protocol.cut_off, 10 * len(table.states)) if table.can_end else protocol.cut_off
    return protocol.runs * (per_run + steps * (50 + 40 * actions) * 1e-9)


def minutes(setup: Setup, attempt: int) -> int:
    """Two of them are for starting Python and compiling. Each retry asks for twice as much."""
    return math.ceil(2 + seconds(setup) / 60) * 2 ** (attempt - 1)


def megabytes(setup: Setup, attempt: int) -> int:
    environment, protocol = setup.environment, setup.protocol
    outcomes = len(environment.table.to) if isinstance(environment, Mdp) else 0
    traced = protocol.record_runs * len(protocol.recorded_times()) * (2 * environment.estimates() + 2)
    return math.ceil(800 + 2e-3 * outcomes + 5e-4 * environment.estimates() + 4e-5 * traced) * attempt


def group(setup: Setup) -> str | None:
    """Short jobs share a cluster job, as waiting in the queue would take longer than they do."""
    return "short" if seconds(setup) < SHORT_SECONDS else None
