"""Holds one agent's Q-values against the exact solution, and says why any of them are off."""

from collections.abc import Iterator

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.analysis.statistics import Moments, median_interval
from rltestbed.config.experiment import Experiment
from rltestbed.environments.environment import Mdp
from rltestbed.exact.model import model_of, reachable
from rltestbed.exact.optimal import optimum
from rltestbed.exact.policies import policy_values
from rltestbed.simulation.long_run import aims_at_optimum, limit_policy, limit_values
from rltestbed.simulation.runfile import Columns

FEW_VISITS = 30
TOO_MANY_RUNS = 0.02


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
        self.q, self.movement, self.visits, self.paths = Moments(), Moments(), 0.0, list[np.ndarray]()

    def add(self, runs: Columns) -> None:
        self.q += Moments.of(runs["q"])
        self.movement += Moments.of(runs["q_change"].astype(float))
        self.visits += runs["visits"].sum(axis=0)
        few = runs["visits"] < FEW_VISITS
        for starved, sources in zip(self.starved_runs, self.sources, strict=True):
            starved += (few | (self.model.transitions @ self.model.total(few & (sources > 0)).T > 0).T).sum(axis=0)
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
        reason = np.where(matches, "", "possible fault").astype(object)
        for applies, explanation in self._explanations(target, starved, outside):
            reason[applies & (reason == "possible fault")] = explanation
            if "possible fault" not in reason:  # the later ones take a solve
                break
        exact = {"optimal": self.optimal, "fixed_point": target}
        judged = {"verdict": verdict, "reason": reason.astype(str)}
        extras = {"tolerance": tolerance, "fixed_points": len(self.solutions)}
        columns = interval | {"visits": self.visits / self.q.count} | exact | judged | extras
        return {name: np.broadcast_to(column, self.model.pairs) for name, column in columns.items()}

    def _explanations(self, target: np.ndarray, starved: np.ndarray, outside: np.ndarray) -> Iterator[tuple]:
        """Innocent reasons for a gap, the likeliest first. Only when none applies is a fault suspected."""
        everywhere, gap = np.ones(self.model.pairs, bool), np.abs(self.q.mean - target)
        yield ~np.isfinite(self.q.mean), "overflow"
        yield np.isnan(target), "no known fixed point"
        yield starved, "too few visits"
        yield ~outside, "too few runs"
        step_size, sources = self.agent.estimator.step_size, self.sources[self.nearest]
        yield everywhere & (step_size.power > 1), "step size decays too fast"
        total_closing, late_closing = self._closing(starved)
        moved, margin = np.abs(self.movement.mean), self.movement.half_width()
        yield moved - margin > gap * np.minimum(late_closing, 0.03), "still moving"
        yield everywhere & (step_size.power == 0), "constant step size"
        graph = self.model.mixer(sources) @ self.model.transitions
        upstream = reachable(graph.T, self.model.total(starved & (sources > 0)) > 0)
        yield self.model.transitions @ upstream > 0, "too few visits"
        first_gap = np.abs(self.agent.estimator.initial_value - target).max()
        yield first_gap * np.exp(-total_closing) > gap / 2, "too little learning"
        yield everywhere & (step_size.power <= 0.5), "step size decays too slowly"
        on_policy = bool(self.agent.learner and self.agent.learner.on_policy)
        yield everywhere & on_policy & self.agent.rule.greedy_in_the_limit(), "still exploring"
        yield moved + margin > gap * np.minimum(late_closing, 0.1), "still moving"  # or not shown to have settled

    def _closing(self, starved: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A correct learner's gap shrinks like exp(-Σα / H), where H is how many steps its values look ahead.

        This gives that exponent for each pair, over the whole run and over its second half.
        """
        sources, visits = self.sources[self.nearest], self.visits / self.q.count
        start, power = self.agent.estimator.step_size.start, self.agent.estimator.step_size.power
        ahead = np.abs(policy_values(self.model, sources, self.discount, rewards=np.ones(self.model.pairs))).max()
        least_visited = np.min(visits, where=~starved & (sources >= 0.01), initial=np.inf)
        n = np.maximum(np.minimum(visits, least_visited), 1)
        total = start * (1 + (np.log(n) if power == 1 else (n ** (1 - power) - 1) / (1 - power)))
        return total / ahead, start * n ** (1 - power) / 2 / ahead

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
