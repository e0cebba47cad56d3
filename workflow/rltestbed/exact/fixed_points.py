"""What an on-policy learner converges to: Q = r + γ·P·Σ π_Q(a)·Q(·, a), under its own rule."""

from itertools import pairwise

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.agents.state import State
from rltestbed.exact.model import Model
from rltestbed.exact.optimal import optimum
from rltestbed.exact.policies import policy_values

MOST_ROUNDS = 300


def aims_at_optimum(agent: Agent) -> bool:
    return not (agent.learner and agent.learner.on_policy) or agent.rule.greedy_in_the_limit()


def fixed_points(model: Model, agent: Agent, discount: float) -> list[np.ndarray]:
    """Every solution that was found. There is none for a rule that does not give its probabilities."""
    best = optimum(model.table, discount).q
    if aims_at_optimum(agent):
        return [best]
    if not agent.rule.has_probabilities():
        return []
    starts = [best]
    if not agent.rule.one_fixed_point:
        random_play = _action_values(model, model.uniform(), discount)
        starts += [random_play, -best, np.random.default_rng(0).permutation(best)]
    found: list[np.ndarray] = []
    for start in starts:
        q = _iterate(model, agent, discount, start)
        if q is not None and all(np.abs(q - other).max() > 1e-4 * np.abs(q).max() for other in found):
            found.append(q)
    return found


def rule_policy(model: Model, agent: Agent, q: np.ndarray) -> np.ndarray:
    """π_Q in the long run, from the same `probabilities` that the simulation compiles."""
    tied = model.ties_for_best(q)
    if agent.rule.greedy_in_the_limit():
        return model.evenly(tied)
    q = np.where(tied, model.best(q)[model.table.state_of_pair], q)
    per_state, per_action = agent.memory()
    rows = {name: np.full(model.pairs, value) for name, value in per_action.items()}
    rows |= {"q": q, "n": np.full(model.pairs, 1e12), "updates": np.full(model.pairs, 1e12)}
    for first, last in pairwise(model.table.first_pair.tolist()):
        state = State()
        vars(state).update(per_state, **{name: row[first:last] for name, row in rows.items()})
        state.k, state.t = last - first, 10**12 * (last - first)
        state.leader, state.runner_up = 0, np.inf
        for action in range(state.k):  # bring the rule's own numbers up to date
            agent.rule.after_choice(state, action)
            agent.rule.after_update(state, action, 0.0)
        agent.rule.probabilities(state)
    return rows["score"]


def _action_values(model: Model, policy: np.ndarray, discount: float) -> np.ndarray:
    try:
        return model.backup(policy_values(model, policy, discount), discount)
    except np.linalg.LinAlgError:  # undiscounted, and the policy all but never ends
        return np.full(model.pairs, np.nan)


def _iterate(model: Model, agent: Agent, discount: float, q: np.ndarray) -> np.ndarray | None:
    """Move Q towards the values of π_Q, in shorter strides whenever it starts to swing."""
    stride, last_move = 1.0, np.zeros(model.pairs)
    for _ in range(MOST_ROUNDS):
        if not np.isfinite(q).all():
            break
        target = _action_values(model, rule_policy(model, agent, q), discount)
        move = target - q
        if np.abs(move).max() <= 1e-9 * np.abs(target).max() < np.inf:
            return target
        swings = move @ last_move < -0.5 * (last_move @ last_move)
        stride = stride / 2 if swings else min(1.0, stride * 1.1)
        q, last_move = q + stride * move, move
    return None
