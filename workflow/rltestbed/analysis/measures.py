"""What the runs of each kind of task measure: the range of each metric, and the metrics that follow from others."""

from typing import Any

import numpy as np

from rltestbed.analysis.statistics import ROUNDOFF, SHARE, Moments, Range
from rltestbed.config.experiment import Experiment
from rltestbed.config.metrics import METRICS
from rltestbed.config.tasks import StepsTask
from rltestbed.environments.environment import Bandit
from rltestbed.environments.table import END
from rltestbed.simulation.runfile import Columns


class Measures:
    def __init__(self, experiment: Experiment) -> None:
        self.protocol, self.times = experiment.protocol, experiment.protocol.recorded_times()

    def range(self, metric: str, curve: bool = False) -> Range:
        """What one run could give: as a whole, or at each recorded time."""
        if METRICS[metric].is_share:
            return SHARE
        if curve:
            span = self.times if metric in ("regret", "mean_reward") else 1
        else:
            span = self.protocol.length - (self.protocol.final_start if metric.startswith("final_") else 0)
        return self._range(METRICS[metric].unit, span, curve)

    def _range(self, unit: str, span: Any, curve: bool) -> Range:
        """`span` is the number of steps or episodes that the metric covers."""
        raise NotImplementedError

    def derive(self, runs: Columns, curves: dict[str, Moments]) -> None:
        """Add the metrics that the run files do not hold."""

    def names(self) -> list[str]:
        """The names of the arms or pairs whose values an agent estimates."""
        raise NotImplementedError

    def choices(self, chosen: np.ndarray) -> Columns:
        """The columns that name these recorded choices."""
        raise NotImplementedError


class BanditMeasures(Measures):
    def __init__(self, experiment: Experiment, bandit: Bandit) -> None:
        super().__init__(experiment)
        walks, self.rewards, self.arms = bandit.walks(), bandit.reward_range(), bandit.arm_names()
        self.size = max(float(np.abs(walk.centers).max()) + walk.spread for walk in walks) or 1.0
        self.gap = max(float(np.ptp(walk.centers)) for walk in walks)
        if bandit.means_are_drawn() or bandit.opening().drift:
            self.gap = self.rewards[1] - self.rewards[0]

    def _range(self, unit: str, span: Any, curve: bool) -> Range:
        if unit == "regret":
            return Range(0.0, span * self.gap, np.inf if np.isfinite(self.gap) else span * self.size)
        return Range(*self.rewards, np.inf if np.isfinite(self.rewards).all() else self.size)

    def names(self) -> list[str]:
        return self.arms

    def choices(self, chosen: np.ndarray) -> Columns:
        numbered = self.arms == list(map(str, range(len(self.arms))))
        return {"action": chosen if numbered else np.array(self.arms)[chosen]}


class MdpMeasures(Measures):
    def __init__(self, experiment: Experiment, task: StepsTask) -> None:
        from rltestbed.exact.optimal import optimum  # bandits need not wait for sparse SciPy

        super().__init__(experiment)
        self.table = table = experiment.table
        self.best = task.best_totals(experiment, self.times)
        self.optimal_value = float(table.start @ optimum(table, self.protocol.discount).v)
        self.largest = float((np.abs(table.reward) + table.noise).max()) or 1.0
        self.shortest = 1 if task.mdp.table.can_end else self.protocol.cut_off
        noise = np.where(table.noise > 0, np.inf, 0)
        self.rewards = (table.reward - noise).min(), (table.reward + noise).max()
        self.returns = -self._most(noise - table.reward), self._most(table.reward + noise)

    def names(self) -> list[str]:
        return [" ".join(pair) for pair in self.table.pair_names]

    def _most(self, gains: np.ndarray) -> float:
        """A bound on one episode's total of these gains, of which those that end it can come only once."""
        ends = self.table.to == END
        return self.protocol.cut_off * gains.max(initial=0, where=~ends) + gains.max(initial=0, where=ends)

    def _range(self, unit: str, span: Any, curve: bool) -> Range:
        """True bounds are often far too wide here. The scale is the best score, or what one largest reward adds."""
        best = np.nan_to_num(np.abs(self.best if curve else self.best[-1]))
        per_time = best / (self.times if curve else self.protocol.length)
        value = abs(self.optimal_value) or self.largest
        return {
            "reward": Range(*self.rewards, np.maximum(self.largest / span, 0 if self.protocol.episodic else per_time)),
            "return": Range(*self.returns, np.maximum(self.largest / span, per_time)),
            "regret": Range(0.0 if self.protocol.horizon else -np.inf, np.inf, np.maximum(self.largest, best)),
            "length": Range(self.shortest, self.protocol.cut_off, 1.0),
            "error": Range(0.0, np.inf, value),
            "value": Range(-np.inf, self.optimal_value, value),
        }[unit]

    def derive(self, runs: Columns, curves: dict[str, Moments]) -> None:
        """Regret is the best expected total less what was earned. With a horizon, the runs have a less noisy one."""
        if self.protocol.horizon or np.isnan(self.best[-1]):
            return
        if self.protocol.episodic:
            earned, curve, factor = runs["return"], curves["total_reward"], np.ones(len(self.times))
        else:
            earned, curve, factor = runs["reward"], curves["mean_reward"], self.times.astype(float)
        regret = self.best[-1] - earned * self.protocol.length
        runs["regret"] = np.where(np.abs(regret) < ROUNDOFF * abs(self.best[-1]), 0.0, regret)
        curves["regret"] = Moments(curve.count, self.best - curve.mean * factor, curve.m2 * factor**2)

    def choices(self, chosen: np.ndarray) -> Columns:
        states, actions = np.array(self.table.pair_names).T
        return {"state": states[chosen], "action": actions[chosen]}
