"""Why a Q-value does not match: something that keeps the experiment from telling, or else a possible fault."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rltestbed.agents.algorithm import Algorithm
from rltestbed.agents.mdp_agent import MdpAgent
from rltestbed.agents.schedule import Schedule
from rltestbed.analysis.long_run import declared_limit
from rltestbed.analysis.reasons import FAULT, is_stochastic
from rltestbed.analysis.statistics import Moments
from rltestbed.exact.model import Model, reachable
from rltestbed.exact.policies import policy_values
from rltestbed.simulation.protocol import Protocol

FEW_VISITS, UNDER_VISITED_SHARE = 30, 0.02  # a pair is under-visited if this share of runs tried it fewer times
SURELY_MOVING, PERHAPS_MOVING = 0.03, 0.1  # movement in the second half of the run, as a share of the gap


@dataclass
class Evidence:
    """Each array has a number for each pair."""

    model: Model
    agent: Algorithm
    protocol: Protocol
    mean: np.ndarray
    target: np.ndarray
    target_policy: np.ndarray  # the policy whose pairs' values enter the targets
    visits: np.ndarray
    movement: Moments  # in the second half of the run
    promised: np.ndarray  # whether the agent is meant to reach the target here
    unmoved: np.ndarray  # whether the value is still the initial one
    under_visited: np.ndarray
    outside: np.ndarray  # whether the whole interval is outside the tolerance

    def reasons(self, matches: np.ndarray) -> np.ndarray:
        reasons, unexplained = np.full(len(matches), "", object), ~matches
        for applies, reason in self._obstacles():
            reasons[unexplained & applies] = reason
            if not (unexplained := unexplained & np.logical_not(applies)).any():  # the later ones take a solve
                break
        reasons[unexplained] = FAULT
        return reasons

    def _obstacles(self) -> Iterator[tuple[Any, str]]:
        yield ~np.isfinite(self.mean), "overflow"
        yield declared_limit(self.agent) is None, "no declared limit"
        yield np.isnan(self.target), "no known fixed point"
        yield ~self.promised, "not promised"
        yield self.unmoved & ~self.outside, "never moved"
        yield self.under_visited, "too few visits"
        yield ~self.outside, "too few runs"
        if isinstance(self.agent, MdpAgent):
            yield from self._obstacles_of_settings(self.agent)
        else:
            yield True, "own update"

    def _obstacles_of_settings(self, agent: MdpAgent) -> Iterator[tuple[Any, str]]:
        step_size = agent.estimator.step_size
        yield agent.learner.assumes_determinism and is_stochastic(self.model.table), "biased model"
        yield step_size.decays and not 0 < step_size.power <= 1, "step size decays too fast"
        affected = self._learns_from_under_visited()
        # A soft policy bootstraps from almost every pair, so for it this reason comes after the step size.
        yield affected & (declared_limit(agent) == "optimal"), "too few visits"
        yield not step_size.decays, "constant step size"
        yield affected, "too few visits"

        gap, moved, margin = np.abs(self.mean - self.target), np.abs(self.movement.mean), self.movement.half_width()
        slow = self._gap_if_correct(agent) > gap / 2
        yield moved - margin > np.where(slow, 0, SURELY_MOVING * gap), "still moving"
        yield slow, "too little learning"
        yield step_size.power <= 0.5, "step size decays too slowly"
        yield bool(agent.learner.on_policy) and self._rule_is_changing(agent), "still exploring"
        yield moved + margin > PERHAPS_MOVING * gap, "still moving"

    def _learns_from_under_visited(self) -> np.ndarray:
        """Whether a pair bootstraps from an under-visited one, through any number of others."""
        model = self.model
        graph = model.mixer(self.target_policy) @ model.transitions
        upstream = reachable(graph.T, model.total(self.under_visited & (self.target_policy > 0)) > 0)
        return model.transitions @ upstream > 0

    def _gap_if_correct(self, agent: MdpAgent) -> np.ndarray:
        """A correct learner's first gap shrinks like exp(-Σα / H), where H is how many steps its values look ahead."""
        estimator, step_size, model = agent.estimator, agent.estimator.step_size, self.model
        lookahead = np.abs(policy_values(model, self.target_policy, self.protocol.discount, np.ones(model.pairs))).max()
        least_visited = np.min(self.visits, where=~self.under_visited & (self.target_policy >= 0.01), initial=np.inf)
        updates = np.minimum(self.visits, least_visited)
        if not agent.learner.one_step:  # it may update a pair only once an episode
            updates = np.minimum(updates, self._fewest_episodes())
        if step_size.per == "visit":
            n = np.geomspace(1, max(updates.max(), 1), 200)
            alphas = [step_size.value(each + estimator.initial_count) for each in n]
            total = np.interp(updates, n, np.cumsum(np.diff(n, prepend=0) * alphas), left=0)
        else:
            total = updates * step_size.value(self.visits.sum())  # a lower bound
        return np.abs(estimator.initial_value - self.target).max() * np.exp(-total / lookahead)

    def _rule_is_changing(self, agent: MdpAgent) -> bool:
        """Whether it was still short of its limit in the second half of the run."""
        counts = {"visit": self.visits.min(), "step": self.visits.sum(), "episode": self._fewest_episodes()}
        schedules = [setting for _, setting in agent.rule if isinstance(setting, Schedule)]
        above_floor = any(each.value(max(counts[each.per] / 2, 1)) != each.limit for each in schedules)
        return above_floor or agent.rule.greedy_in_the_limit()

    def _fewest_episodes(self) -> int:
        return self.protocol.length if self.protocol.episodic else self.protocol.length // self.protocol.cut_off
