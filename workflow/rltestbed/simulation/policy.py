"""A rule's chances in the long run, from the same compiled `probabilities` that it acts by."""

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.agents.rule import Rule
from rltestbed.core.digests import digest, module_digest
from rltestbed.core.plugins import code_of, file_of
from rltestbed.environments.table import Table
from rltestbed.simulation.compiler import compiled
from rltestbed.simulation.records import fresh_states, pack

LONG_RUN = 10**12  # choices of each action


def rule_policy(agent: Agent, table: Table, q: np.ndarray) -> np.ndarray:
    rule, states = type(agent.rule), fresh_states(agent, table.action_counts)
    states["q"][table.offered] = q
    states["t"], states["n"] = LONG_RUN * table.action_counts, LONG_RUN
    arguments, code = (states, pack(agent.rule)), digest(module_digest(__name__), code_of(rule))
    compiled(_score_states, arguments, code, list(filter(None, [file_of(rule)])))(*arguments)
    return states["score"][table.offered]


def _score_states(states: np.ndarray, rule: Rule) -> None:
    for s in range(len(states)):
        for action in range(states[s].k):  # bring the rule's own numbers up to date
            rule.after_choice(states[s], action)
            rule.after_update(states[s], action, 0.0)
        rule.probabilities(states[s])
