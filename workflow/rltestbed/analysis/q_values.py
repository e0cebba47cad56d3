"""Holds one agent's Q-values against the exact solution."""

from functools import cached_property
from typing import Any

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.agents.algorithm import Algorithm
from rltestbed.agents.function import FunctionAgent
from rltestbed.analysis.diagnosis import FEW_VISITS, UNDER_VISITED_SHARE, Evidence
from rltestbed.analysis.long_run import declared_limit, has_limit_policy, limit_policy, used_by_optimal_play
from rltestbed.analysis.reasons import TOLERANCE
from rltestbed.analysis.statistics import Moments, median_interval
from rltestbed.config.experiment import Experiment
from rltestbed.exact.model import model_of
from rltestbed.exact.optimal import optimum
from rltestbed.simulation.runfile import Columns

ROUNDOFF = 1e-9  # of a typical value


class QCheck:
    """Takes an agent's runs a batch at a time, so that memory does not grow with runs × pairs."""

    def __init__(self, experiment: Experiment, agent: Algorithm, fixed_points: list[np.ndarray]) -> None:
        self.experiment, self.agent, self.discount = experiment, agent, experiment.protocol.discount
        self.model, self.optimum = model_of(experiment.table), optimum(experiment.table, self.discount)
        self.initial_value = agent.estimator.initial_value if isinstance(agent, Agent) else 0.0
        self.fixed_points = fixed_points
        self.targets = self.fixed_points or [np.full(self.model.pairs, np.nan)]
        self.target_policies = [self._bootstrapped_from(target) for target in self.fixed_points or [self.optimum.q]]
        self.under_visited_runs = np.zeros((len(self.targets), self.model.pairs))
        self.q, self.movement, self.paths = Moments(), Moments(), list[np.ndarray]()
        self.visits, self.optimistic_runs = np.zeros(self.model.pairs), 0

    def add(self, runs: Columns) -> None:
        if "q" not in runs:
            return
        self.q += Moments.of(runs["q"])
        self.visits += runs["visits"].sum(axis=0)
        few = runs["visits"] < FEW_VISITS
        for under_visited, target_policy in zip(self.under_visited_runs, self.target_policies, strict=True):
            under_visited_states = self.model.total(few & (target_policy > 0))
            under_visited += (few | (self.model.transitions @ under_visited_states.T > 0).T).sum(axis=0)
        if "q_change" in runs:
            self.movement += Moments.of(runs["q_change"].astype(float))
        if "q_path" in runs:
            self.paths.append(runs["q_path"].reshape(len(runs["q_path"]), -1, self.model.pairs))
        if self.agent.optimistic:
            self.optimistic_runs += (runs["q"] >= self.optimum.q - self.tolerance).sum(axis=0)

    @property
    def nearest(self) -> int:
        """Of several fixed points, the one that the agent came closest to."""
        return int(np.argmin([np.square(target - self.q.mean).sum() for target in self.targets]))

    @cached_property
    def tolerance(self) -> np.ndarray:
        exact = self.fixed_points[self.nearest] if self.fixed_points else self.optimum.q
        return self._tolerance_around(exact, self.target_policies[self.nearest])

    def _tolerance_around(self, exact: np.ndarray, policy: np.ndarray) -> np.ndarray:
        """A share of the terms in each pair's Bellman equation. Where those are 0: of its noise and initial value."""
        model, table = self.model, self.model.table
        if given := self.experiment.keys.tolerance:
            return np.full(model.pairs, given)
        stake = model.at_stake(self.discount * model.total(policy * np.abs(exact)))  # |r| + γ·P·Σ π·|Q|
        spread = np.bincount(table.pair_of_outcome, table.probability * np.hypot(table.reward, table.noise))
        roundoff = ROUNDOFF * np.median(stake[stake > 0]) if stake.any() else 0.0
        return TOLERANCE * np.where(stake > roundoff, stake, spread + abs(self.initial_value)) + roundoff

    def limit_policy(self) -> np.ndarray | None:
        if not self.fixed_points or not has_limit_policy(self.agent):
            return None
        return limit_policy(self.model, self.agent, self.fixed_points[self.nearest], self.experiment.keys.compiled)

    def values(self) -> dict[str, np.ndarray]:
        target, interval, tolerance = self.targets[self.nearest], self.q.interval(), self.tolerance
        low, high = interval["ci_low"] - target, interval["ci_high"] - target
        visits, promised = self.visits / self.q.count, self._promised()
        unmoved = (visits == 0) | ((self.q.m2 == 0) & (self.q.mean == self.initial_value))
        under_visited = self.under_visited_runs[self.nearest] / self.q.count >= UNDER_VISITED_SHARE
        matches = (low >= -tolerance) & (high <= tolerance) & promised & ~unmoved
        outside = ((low > tolerance) | (high < -tolerance)) & promised
        evidence = Evidence(
            self.model,
            self.agent,
            self.experiment.protocol,
            mean=self.q.mean,
            target=target,
            target_policy=self.target_policies[self.nearest],
            visits=visits,
            movement=self.movement,
            promised=promised,
            unmoved=unmoved,
            under_visited=under_visited,
            outside=outside,
        )
        columns: dict[str, Any] = interval | {
            "visits": visits,
            "optimal": self.optimum.q,
            "fixed_point": np.where(promised, target, np.nan),
            "verdict": np.select(
                [matches, under_visited, outside], ["matches", "under-visited", "differs"], "undecided"
            ),
            "reason": evidence.reasons(matches),
            "tolerance": tolerance,
            "fixed_points": len(self.fixed_points),
            "optimistic": self.optimistic_runs / self.q.count if self.agent.optimistic else np.nan,
        }
        return {name: np.broadcast_to(column, self.model.pairs) for name, column in columns.items()}

    def _promised(self) -> np.ndarray:
        """Optimistic and sampled values stay high, or vague, wherever the algorithm has no need to look again."""
        if isinstance(self.agent, Agent | FunctionAgent):
            return np.ones(self.model.pairs, bool)
        return used_by_optimal_play(self.model, self.optimum)

    def _bootstrapped_from(self, target: np.ndarray) -> np.ndarray:
        """The policy whose pairs' values enter the targets, once the values are right."""
        if self.fixed_points and has_limit_policy(self.agent) and declared_limit(self.agent) == "on_policy":
            return limit_policy(self.model, self.agent, target, self.experiment.keys.compiled)
        return self.model.evenly(self.optimum.is_optimal)

    def over_time(self) -> dict[str, np.ndarray]:
        return Moments.of(np.concatenate(self.paths)).interval()

    def settling(self) -> dict[str, float]:
        """When the greedy actions' values came within tolerance of the fixed point for good, run by run."""
        target, paths = self.targets[self.nearest], np.concatenate(self.paths)
        if not self.fixed_points:
            return {"runs": len(paths)} | dict.fromkeys(["median", "ci_low", "ci_high", "never"], np.nan)
        greedy = self.model.ties_for_best(target) & self._promised()
        optimal_policy = self.model.evenly(self.optimum.is_optimal)
        tolerance = self._tolerance_around(self.optimum.q, optimal_policy)  # Q*'s, so that agents can be compared
        close = (np.abs(paths - target) <= tolerance)[:, :, greedy].all(axis=2)
        stays = np.logical_and.accumulate(close[:, ::-1], axis=1).sum(axis=1)
        settled = np.array([np.inf, *self.experiment.protocol.path_times(self.model.pairs)[::-1]])[stays]
        low, high = median_interval(settled)
        median, never = float(np.median(settled)), float(np.isinf(settled).mean())
        return {"runs": len(settled), "median": median, "ci_low": low, "ci_high": high, "never": never}
