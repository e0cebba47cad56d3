"""What an agent is told about an environment, under a protocol."""

import numpy as np

from rltestbed.agents.algorithm import Problem
from rltestbed.environments.environment import Bandit, Environment, Mdp
from rltestbed.environments.table import Table
from rltestbed.simulation.protocol import Protocol


def problem_of(environment: Environment, protocol: Protocol) -> Problem:
    if isinstance(environment, Mdp):
        return problem_of_table(environment.table, protocol)
    assert isinstance(environment, Bandit)
    arms, (lowest, highest) = environment.estimates(), environment.reward_range()
    return Problem(
        states=1,
        actions=arms,
        action_counts=np.array([arms]),
        discount=1.0,
        horizon=0,
        length=protocol.length,
        episodic=False,
        longest_episode=protocol.length,
        states_per_stage=1,
        branching=1,
        can_end=False,
        is_bandit=True,
        lowest_reward=float(lowest),
        highest_reward=float(highest),
    )


def problem_of_table(table: Table, protocol: Protocol) -> Problem:
    counts = np.tile(table.action_counts, protocol.horizon or 1)
    return Problem(
        states=len(counts),
        actions=int(counts.max()),
        action_counts=counts,
        discount=float(protocol.discount),
        horizon=protocol.horizon,
        length=protocol.length,
        episodic=protocol.episodic,
        longest_episode=protocol.cut_off if protocol.episodic else min(protocol.cut_off, protocol.length),
        states_per_stage=len(table.states),
        branching=int(np.diff(table.first_outcome).max()),
        can_end=table.can_end,
        is_bandit=False,
        lowest_reward=float(table.reward.min()),
        highest_reward=float(table.reward.max()),
    )
