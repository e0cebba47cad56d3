"""Where an agent's Q-values should end up, by the limit that it declares."""

from functools import partial
from typing import Literal, TypeGuard

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.agents.algorithm import Algorithm
from rltestbed.agents.function import FunctionAgent
from rltestbed.exact.fixed_points import fixed_points
from rltestbed.exact.model import Model, reachable
from rltestbed.exact.optimal import Optimum, optimum
from rltestbed.simulation.policy import rule_policy

Limit = Literal["optimal", "on_policy"]
LIMIT_OF_LEARNER: dict[str | None, Limit] = {
    "q_learning": "optimal",
    "sarsa": "on_policy",
    "expected_sarsa": "on_policy",
}


def declared_limit(agent: Algorithm) -> Limit | None:
    if isinstance(agent, FunctionAgent):
        return LIMIT_OF_LEARNER.get(agent.learner_name)
    if not isinstance(agent, Agent):
        return "optimal" if agent.converges_to == "optimal" else None
    if agent.learner is None or agent.learner.on_policy is None:
        return None
    return "on_policy" if agent.learner.on_policy and not agent.rule.greedy_in_the_limit() else "optimal"


def has_limit_policy(agent: Algorithm) -> TypeGuard[Agent]:
    return isinstance(agent, Agent) and (agent.rule.has_probabilities() or agent.rule.greedy_in_the_limit())


def limit_values(model: Model, agent: Algorithm, discount: float, compiled: bool = True) -> list[np.ndarray]:
    """The agent's fixed points. An on-policy learner has none known if its policy is not."""
    limit = declared_limit(agent)
    if limit == "optimal":
        return [optimum(model.table, discount).q]
    if limit is None or not has_limit_policy(agent):
        return []
    policy_of = partial(limit_policy, model, agent, compiled=compiled)
    return fixed_points(model, policy_of, discount, agent.rule.one_fixed_point)


def limit_policy(model: Model, agent: Agent, q: np.ndarray, compiled: bool = True) -> np.ndarray:
    """π_Q in the long run."""
    tied = model.ties_for_best(q)
    if agent.rule.greedy_in_the_limit():
        return model.evenly(tied)
    return rule_policy(agent, model.table, np.where(tied, model.best(q)[model.table.state_of_pair], q), compiled)


def used_by_optimal_play(model: Model, best: Optimum) -> np.ndarray:
    """The only pairs that an algorithm must value rightly if it explores no more than it needs to."""
    graph = model.mixer(model.evenly(best.is_optimal)) @ model.transitions
    return best.is_optimal & reachable(graph, model.table.start > 0)[model.table.state_of_pair]
