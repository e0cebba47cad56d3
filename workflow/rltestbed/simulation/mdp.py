"""Runs on an MDP, held against its exact solution."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from rltestbed.core.records import Records
from rltestbed.environments.stages import reached, staged
from rltestbed.environments.table import Table
from rltestbed.exact.optimal import optimum
from rltestbed.simulation import mdp_world
from rltestbed.simulation.arena import Arena, Batch, per_step
from rltestbed.simulation.greedy import GreedySolver
from rltestbed.simulation.job import Job
from rltestbed.simulation.protocol import PATH_RUNS
from rltestbed.simulation.runfile import Columns


@lru_cache(maxsize=4)
def _solved(table: Table, horizon: int, discount: float) -> tuple[Records, Records, np.ndarray]:
    """The pairs with their worth, the outcomes, and Q* as states × actions."""
    pairs, outcomes = mdp_world.lay_out(table, horizon)
    exists = (reached(table, horizon)[:, :, None] & table.offered if horizon else table.offered).ravel()
    whole = staged(table, horizon) if horizon else table
    best, optimal_q = optimum(whole, discount), np.full(len(pairs), np.nan)
    optimal_q[exists], pairs["is_optimal"][exists] = best.q, best.is_optimal
    if horizon:  # regret is undiscounted
        plain = optimum(whole, 1.0)
        pairs["gap"][exists] = np.where(plain.is_optimal, 0, plain.v[whole.state_of_pair] - plain.q)
    return pairs, outcomes, optimal_q.reshape(-1, table.offered.shape[1])


class MdpArena(Arena):
    def __init__(self, job: Job, table: Table) -> None:
        super().__init__(job)
        protocol, self.table = self.protocol, job.setup.table
        pairs, outcomes, self.optimal_q = _solved(table, protocol.horizon, protocol.discount)
        known_pairs, counts_visits = len(self.table.actions), not self.agent.counts_visits()
        self.world = mdp_world.world_of(table, protocol, pairs, outcomes, known_pairs, counts_visits)
        self.run_fields = mdp_world.run_fields(self.world)
        self.exists = ~np.isnan(self.optimal_q).ravel()
        self.path_times = protocol.path_times(len(self.table.actions)) if self.agent.has_values() else []
        self.watched_runs = PATH_RUNS if self.path_times else 0

    @cached_property
    def greedy(self) -> GreedySolver:
        return GreedySolver(self.table, self.protocol.discount, self.setup.compiled)

    def curve_names(self, has_values: bool) -> list[str]:
        return mdp_world.curve_names(self.protocol, has_values)

    def pauses(self, batch: Batch) -> list[int]:
        halfway = [self.protocol.length // 2] * self.agent.has_values()
        return halfway + (self.path_times if batch.first < self.watched_runs else [])

    def pause(self, batch: Batch, t: int, q: Any) -> None:
        if self.agent.has_values() and t == self.protocol.length // 2:
            batch.notes["halfway"] = self._by_pair(q())
        if batch.first < self.watched_runs and t in self.path_times:
            batch.notes.setdefault("path", []).append(self._by_pair(q()))

    def trace(self, batch: Batch, q: np.ndarray | None) -> Columns:
        runs = batch.runs
        estimates = np.full((len(runs), len(self.table.actions)), np.nan) if q is None else self._by_pair(q)
        pair = np.cumsum(self.exists)[runs["state"] * self.optimal_q.shape[1] + runs["action"]] - 1
        reward = "episode_reward" if self.protocol.episodic else "reward"
        return {"action": pair, "reward": runs[reward], "q": estimates}

    def measure(self, batch: Batch, before_final: Columns, q: np.ndarray | None) -> tuple[Columns, Columns]:
        runs, protocol, unknown = batch.runs, self.protocol, np.full(len(batch.runs), np.nan)
        metrics = per_step(runs, before_final) | dict.fromkeys(("q_error", "mean_q_error", "greedy_value"), unknown)
        kept = {"steps": runs["steps"], "cut_offs": runs["cut_offs"], "visits": self._by_pair(self.visits(batch))}
        ends = unknown
        if q is not None:
            kept["q"] = q = self._by_pair(q)
            errors = q - self.optimal_q.ravel()[self.exists]
            metrics["q_error"] = np.sqrt(np.square(errors, out=errors).mean(axis=1))
            metrics["greedy_value"], ends = self.greedy.solve(q)
        if self.agent.has_values():
            metrics["mean_q_error"] = runs["total_q_error"] / protocol.length
            change, halfway = np.empty(kept["q"].shape, np.float32), batch.notes.get("halfway", kept["q"])
            kept["q_change"] = np.subtract(kept["q"], halfway, out=change, casting="same_kind")
        if protocol.episodic:
            metrics |= self._by_episode(runs, before_final) | {"greedy_ends": ends}
        return metrics, kept | ({"q_path": np.stack(batch.notes["path"], axis=1)} if "path" in batch.notes else {})

    def _by_episode(self, runs: Records, before_final: Columns) -> Columns:
        episodes, final_episodes = self.protocol.length, self.protocol.length - self.protocol.final_start
        return {
            "return": runs["total_reward"] / episodes,
            "final_return": (runs["total_reward"] - before_final["total_reward"]) / final_episodes,
            "optimal_first_action": runs["total_first_optimal"] / episodes,
            "episode_length": runs["steps"] / episodes,
        } | ({"regret": runs["regret"]} if self.protocol.horizon else {})

    def _by_pair(self, grid: np.ndarray) -> np.ndarray:
        flat = grid.reshape(len(grid), -1)
        return flat if self.exists.all() else flat.compress(self.exists, axis=1)
