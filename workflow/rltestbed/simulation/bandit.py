"""Runs on a bandit."""

from typing import Any

import numpy as np

from rltestbed.agents.agent import Agent
from rltestbed.core.choice import largest
from rltestbed.core.records import Records, Row, pack
from rltestbed.environments.environment import Bandit
from rltestbed.simulation.arena import Arena, Batch, per_step
from rltestbed.simulation.curves import Point
from rltestbed.simulation.job import Job
from rltestbed.simulation.runfile import Columns


class BanditWorld:
    bandit: Bandit
    drift: float
    drifts: bool
    counts_visits: bool

    def begin_step(self, run: Any) -> int:
        return 0

    def step(self, run: Any) -> None:
        arm, mean = run.action, run.means[run.action]
        run.steps += 1
        run.optimal = mean == run.best_mean
        run.reward = self.bandit.pull(arm, mean, run.steps, run.reward_rng)
        if self.counts_visits:
            run.visits[arm] += 1
        run.total_reward += run.reward
        run.total_optimal += run.optimal
        run.regret += run.best_mean - mean
        if self.drifts:
            for a in range(len(run.means)):
                run.means[a] += self.drift * run.world_rng.normal()
            run.best_mean = largest(run.means)

    def cut_short(self, run: Any) -> bool:
        """A bandit has no episode to cut short."""
        return False

    def record(self, i: int, run: Any, squared_error: float, point: Point) -> None:
        point.add(i, run.is_first, (run.reward, run.optimal, run.regret))


class BanditArena(Arena):
    def __init__(self, job: Job, bandit: Bandit) -> None:
        super().__init__(job)
        self.bandit, self.walks, arms = bandit, {walk.first: walk for walk in bandit.walks()}, bandit.estimates()
        self.problems = np.random.Generator(np.random.PCG64([job.seed, 1]))
        settings = {"bandit": pack(bandit, changes=None, **bandit.arrays()), "drift": float(self.walks[1].drift)}
        flags = {"episodic": False, "drifts": bool(settings["drift"]), "counts_visits": not self.agent.counts_visits()}
        self.world = Records(BanditWorld, settings, constants=flags, frozen=True)
        self.run_fields = {"best_mean": 0.0, "means": Row(0, arms), "visits": Row(0, arms * flags["counts_visits"])}
        self.optimal_q = np.full((1, arms), np.nan)
        warmup = self.agent.warmup_pulls * arms if isinstance(self.agent, Agent) else 0
        self.end_of_warmup = warmup if bandit.stationary() and warmup < self.protocol.length else 0

    def curve_names(self, has_values: bool) -> list[str]:
        return ["reward", "optimal_action", "regret"]

    def start(self, batch: Batch) -> None:
        self._begin_walk(batch, 1)

    def pauses(self, batch: Batch) -> list[int]:
        return [self.end_of_warmup, *(first - 1 for first in self.walks)]

    def pause(self, batch: Batch, t: int, q: Any) -> None:
        if t == self.end_of_warmup:
            batch.notes["misled"] = ~_prefers_best_arm(batch.runs, q())
        if t + 1 in self.walks:
            self._begin_walk(batch, t + 1)

    def trace(self, batch: Batch, q: np.ndarray | None) -> Columns:
        runs, estimates = batch.runs, np.full_like(batch.runs["means"], np.nan) if q is None else q[:, 0]
        return {
            "action": runs["action"].astype(np.uint32),
            "reward": runs["reward"],
            "q": estimates,
            "means": runs["means"],
        }

    def measure(self, batch: Batch, before_final: Columns, q: np.ndarray | None) -> tuple[Columns, Columns]:
        runs, pulls = batch.runs, self.visits(batch)
        kept = {"pulls": pulls}
        if self.bandit.means_are_drawn():
            kept["pulls"] = np.take_along_axis(pulls, np.argsort(-batch.notes["first_means"], axis=1), axis=1)
        if self.end_of_warmup and q is not None:
            returned = _is_best(runs) & (pulls * pulls.shape[1] > self.end_of_warmup)
            misled = batch.notes["misled"]
            kept |= {
                "misled": misled,
                "recovered": misled & _prefers_best_arm(runs, q),
                "abandoned": ~returned.any(axis=1),
            }
        return {"regret": runs["regret"]} | per_step(runs, before_final), kept

    def _begin_walk(self, batch: Batch, t: int) -> None:
        means = self.bandit.draw_means(self.walks[t], self.problems, len(batch.runs))
        batch.runs["means"][:], batch.runs["best_mean"][:] = means, means.max(axis=1)
        batch.notes.setdefault("first_means", means)


def _is_best(runs: Records) -> np.ndarray:
    return runs["means"] == runs["best_mean"][:, None]


def _prefers_best_arm(runs: Records, q: np.ndarray) -> np.ndarray:
    return (_is_best(runs) & (q[:, 0] == q[:, 0].max(axis=1, keepdims=True))).any(axis=1)
