"""Where an agent should end up, found with the same compiled `probabilities` that it acts by."""

from functools import partial

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.agents.rule import Rule
from rltestbed.core.digests import digest, module_digest
from rltestbed.core.plugins import code_of, file_of
from rltestbed.exact.fixed_points import fixed_points
from rltestbed.exact.model import Model
from rltestbed.exact.optimal import optimum

LONG_RUN = 10**12  # choices of each action


def aims_at_optimum(agent: Agent) -> bool:
    return not (agent.learner and agent.learner.on_policy) or agent.rule.greedy_in_the_limit()


def limit_values(model: Model, agent: Agent, discount: float) -> list[np.ndarray]:
    """The agent's fixed points. An on-policy learner has none known if its rule gives no probabilities."""
    if aims_at_optimum(agent):
        return [optimum(model.table, discount).q]
    if not agent.rule.has_probabilities():
        return []
    return fixed_points(model, partial(limit_policy, model, agent), discount, agent.rule.one_fixed_point)


def limit_policy(model: Model, agent: Agent, q: np.ndarray) -> np.ndarray:
    """π_Q in the long run."""
    tied = model.ties_for_best(q)
    if agent.rule.greedy_in_the_limit():
        return model.evenly(tied)
    from rltestbed.simulation.compiler import compiled  # the agents above need not wait for Numba
    from rltestbed.simulation.records import fresh_states, pack

    table, rule = model.table, type(agent.rule)
    states = fresh_states(agent, table.action_counts)
    states["q"][table.offered] = np.where(tied, model.best(q)[table.state_of_pair], q)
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
