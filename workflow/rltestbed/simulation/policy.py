"""A rule's chances in the long run, from the same `probabilities` that it acts by."""

from typing import Any

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.core.choice import check_weights
from rltestbed.core.plugins import files_of
from rltestbed.core.records import Records, pack
from rltestbed.environments.table import Table
from rltestbed.simulation.batch import bind, blamed
from rltestbed.simulation.problem import problem_of_table
from rltestbed.simulation.protocol import Protocol

LONG_RUN = 10**12  # choices of each action
QUICKER_UNCOMPILED = 100  # pairs


def rule_policy(agent: Agent, table: Table, q: np.ndarray, compiled: bool = True) -> np.ndarray:
    """π_Q, by pair."""
    states = agent.fresh_states(problem_of_table(table, Protocol(LONG_RUN, False, 1.0, 1, 1, 1.0, 0)))
    states["q"][table.offered] = q
    states["t"][:], states["n"][:] = LONG_RUN * table.action_counts, LONG_RUN
    record = Records(object, {"states": states, "rule": pack(agent.rule, np.full(2, LONG_RUN))})
    files = files_of(type(agent.rule))
    try:
        bind(_score_states, record, files, compiled and len(q) > QUICKER_UNCOMPILED)()
    except Exception as error:
        raise (blamed(error, files) if files else error) from None
    return states["score"][table.offered]


def _score_states(record: Any) -> None:
    for s in range(len(record.states)):
        state = record.states[s]
        for action in range(state.k):  # bring the rule's own numbers up to date
            record.rule.after_choice(state, action)
            record.rule.after_update(state, action, 0.0)
        record.rule.probabilities(state)
        check_weights(state.score, 1.0)
