"""Holds one agent's Q-values against the exact solution."""

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.analysis.diagnosis import FEW_VISITS, TOO_MANY_RUNS, Evidence
from rltestbed.analysis.statistics import Moments, median_interval
from rltestbed.config.experiment import Experiment
from rltestbed.environments.environment import Mdp
from rltestbed.exact.model import model_of
from rltestbed.exact.optimal import optimum
from rltestbed.simulation.long_run import aims_at_optimum, limit_policy, limit_values
from rltestbed.simulation.runfile import Columns


def tolerance_of(experiment: Experiment) -> float:
    table = experiment.table
    scale = max(np.abs(optimum(table, experiment.protocol.discount).v).max(), np.ptp(table.reward))
    return experiment.keys.tolerance or 0.02 * float(scale)


def listed_pairs(experiment: Experiment) -> np.ndarray:
    """The table's pairs, in the order in which the user wrote them."""
    table, environment = experiment.table, experiment.environment
    assert isinstance(environment, Mdp)
    place = {pair: i for i, pair in enumerate(environment.listing())}
    return np.argsort([place.get(pair, 0) for pair in table.pair_names], kind="stable")


class QCheck:
    """Takes an agent's runs a batch at a time, so that memory does not grow with runs × pairs."""

    def __init__(self, experiment: Experiment, agent: Agent) -> None:
        self.experiment, self.agent, self.discount = experiment, agent, experiment.protocol.discount
        self.model = model_of(experiment.table)
        self.optimal = optimum(experiment.table, self.discount).q
        self.solutions = limit_values(self.model, agent, self.discount)
        self.targets = self.solutions or [np.full(self.model.pairs, np.nan)]
        self.sources = [self._bootstrapped_from(target) for target in self.targets]
        self.starved_runs = np.zeros((len(self.targets), self.model.pairs))
        self.q, self.movement, self.paths = Moments(), Moments(), list[np.ndarray]()
        self.visits = np.zeros(self.model.pairs)

    def add(self, runs: Columns) -> None:
        self.q += Moments.of(runs["q"])
        self.movement += Moments.of(runs["q_change"].astype(float))
        self.visits += runs["visits"].sum(axis=0)
        few = runs["visits"] < FEW_VISITS
        for starved, sources in zip(self.starved_runs, self.sources, strict=True):
            starved_states = self.model.total(few & (sources > 0))
            starved += (few | (self.model.transitions @ starved_states.T > 0).T).sum(axis=0)
        if "q_path" in runs:
            self.paths.append(runs["q_path"].reshape(len(runs["q_path"]), -1, self.model.pairs))

    @property
    def nearest(self) -> int:
        """Of several fixed points, the one that the agent came closest to."""
        return int(np.argmin([np.square(target - self.q.mean).sum() for target in self.targets]))

    def limit_policy(self) -> np.ndarray | None:
        if not self.solutions or not (self.agent.rule.has_probabilities() or self.agent.rule.greedy_in_the_limit()):
            return None
        return limit_policy(self.model, self.agent, self.solutions[self.nearest])

    def values(self) -> dict[str, np.ndarray]:
        target, interval, tolerance = (self.targets[self.nearest], self.q.interval(), tolerance_of(self.experiment))
        low, high = interval["ci_low"] - target, interval["ci_high"] - target
        starved = self.starved_runs[self.nearest] / self.q.count >= TOO_MANY_RUNS
        matches, outside = (low >= -tolerance) & (high <= tolerance), (low > tolerance) | (high < -tolerance)
        verdict = np.select([matches, starved, outside], ["matches", "under-visited", "differs"], "undecided")
        visits, sources = self.visits / self.q.count, self.sources[self.nearest]
        found = self.q.mean, target, sources, visits, self.movement, starved, outside
        reason = Evidence(self.model, self.agent, self.discount, *found).reasons(matches)
        exact = {"optimal": self.optimal, "fixed_point": target}
        judged = {"verdict": verdict, "reason": reason}
        extras = {"tolerance": tolerance, "fixed_points": len(self.solutions)}
        columns = interval | {"visits": visits} | exact | judged | extras
        return {name: np.broadcast_to(column, self.model.pairs) for name, column in columns.items()}

    def _bootstrapped_from(self, target: np.ndarray) -> np.ndarray:
        """The policy whose pairs' values enter the targets, once the values are right."""
        if np.isnan(target).any():
            return self.model.uniform()
        if aims_at_optimum(self.agent):
            return self.model.evenly(self.model.ties_for_best(target))
        return limit_policy(self.model, self.agent, target)

    def over_time(self) -> dict[str, np.ndarray]:
        return Moments.of(np.concatenate(self.paths)).interval()

    def settling(self) -> dict[str, float]:
        """When the greedy actions' values came within tolerance of the fixed point for good, run by run."""
        target, paths = self.targets[self.nearest], np.concatenate(self.paths)
        greedy = self.model.ties_for_best(target)
        close = (np.abs(paths - target)[:, :, greedy] <= tolerance_of(self.experiment)).all(axis=2)
        stays = np.logical_and.accumulate(close[:, ::-1], axis=1).sum(axis=1)
        settled = np.array([np.inf, *self.experiment.protocol.path_times(self.model.pairs)[::-1]])[stays]
        if not self.solutions:
            return {"runs": len(settled)} | dict.fromkeys(["median", "ci_low", "ci_high", "never"], np.nan)
        low, high = median_interval(settled)
        never = float(np.isinf(settled).mean())
        return {
            "runs": len(settled),
            "median": float(np.median(settled)),
            "ci_low": low,
            "ci_high": high,
            "never": never,
        }
