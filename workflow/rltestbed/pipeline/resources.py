"""What a simulation job costs, and so what it should ask of a cluster. The estimates err on the generous side."""

import math
from functools import cache

import numpy as np

from rltestbed.environments.environment import Mdp
from rltestbed.environments.table import Table
from rltestbed.simulation.job import Setup

SHORT_SECONDS = 60
STEPS_FOLLOWED = 1000  # of an episode, exactly, before its length is extrapolated


def loop_of(setup: Setup) -> tuple[str, int]:
    """Jobs that agree in this share their compiled code."""
    return setup.code, setup.problem.actions


def seconds(setup: Setup) -> float:
    protocol, per_run = setup.protocol, 0.0
    steps = float(protocol.length)
    if isinstance(setup.environment, Mdp):
        per_run = 1e-5 * len(setup.table.to)  # its greedy policy is solved
        if protocol.episodic:
            wandering = min(protocol.cut_off, 10 * len(setup.table.states))  # before the agent has learned anything
            steps *= protocol.horizon or max(
                wandering, episode_length(setup.table, protocol.discount, protocol.cut_off)
            )
    return protocol.runs * (per_run + steps * setup.agent.seconds_per_step(setup.problem))


def minutes(setup: Setup, attempt: int) -> int:
    """Two of them are for starting Python and compiling. Each retry asks for four times as much."""
    return math.ceil(2 + seconds(setup) / 60) * 4 ** (attempt - 1)


def megabytes(setup: Setup, attempt: int) -> int:
    environment, protocol = setup.environment, setup.protocol
    outcomes = len(environment.table.to) if isinstance(environment, Mdp) else 0
    traced = protocol.record_runs * len(protocol.recorded_times()) * (2 * environment.estimates() + 2)
    return (
        math.ceil(800 + 3e-6 * setup.memory_bytes + 2e-3 * outcomes + 5e-4 * environment.estimates() + 4e-5 * traced)
        * attempt
    )


def group(setup: Setup) -> str | None:
    """Short jobs share a cluster job, as waiting in the queue would take longer than they do."""
    return "short" if seconds(setup) < SHORT_SECONDS else None


@cache
def episode_length(table: Table, discount: float, cut_off: int) -> float:
    """The longest mean episode of an agent whose actions are optimal, or pay at once."""
    from rltestbed.exact.model import model_of
    from rltestbed.exact.optimal import optimum

    model, followed = model_of(table), min(cut_off, STEPS_FOLLOWED)
    attractive = optimum(table, discount).is_optimal | (model.rewards > 0)
    by_state, means = np.zeros(model.states), [0.0]  # means[k] is the mean length with a cut-off of k
    for _ in range(followed):
        by_state = 1 + model.best(attractive * (model.transitions @ by_state))
        means.append(float(table.start @ by_state))
    # From there on, episodes are taken to end at the rate at which they did in the second half.
    halfway, alive = np.diff(means)[[followed // 2, -1]]
    rate = math.log(halfway / alive) / (followed / 2) if halfway > alive > 0 else 0
    return means[-1] + alive * min(cut_off - followed, 1 / rate if rate else math.inf)
