"""What a kind of task supplies to a job: its world, the start of each run, and what is measured."""

from typing import Any, NamedTuple

import numpy as np

from rltestbed.core.records import Records
from rltestbed.simulation.job import Job
from rltestbed.simulation.runfile import Columns


class Batch(NamedTuple):
    """Some of a job's runs."""

    first: int  # the index of its first run
    runs: Records
    notes: dict[str, Any]  # taken at the pauses


class Arena:
    world: Records  # with the methods `begin_step`, `step`, `cut_short` and `record`
    run_fields: dict[str, Any]
    optimal_q: np.ndarray  # states × actions, NaN where there is no such pair
    watched_runs = 0  # the first so many have extra pauses

    def __init__(self, job: Job) -> None:
        self.setup, self.protocol, self.agent = job.setup, job.setup.protocol, job.setup.agent

    def curve_names(self, has_values: bool) -> list[str]:
        """In the order in which the world records them."""
        raise NotImplementedError

    def start(self, batch: Batch) -> None: ...

    def pauses(self, batch: Batch) -> list[int]:
        """The times at which `pause` must see the batch."""
        return []

    def pause(self, batch: Batch, t: int, q: Any) -> None:
        """`q()` gives the runs' tables, as runs × states × actions, or None."""

    def trace(self, batch: Batch, q: np.ndarray | None) -> Columns:
        """What each run has just done."""
        raise NotImplementedError

    def visits(self, batch: Batch) -> np.ndarray:
        """How often each run took each action in each state, flat, whether the agent or the world has counted."""
        counts = batch.notes["visits"] if self.agent.counts_visits() else batch.runs["visits"]
        return counts.reshape(len(counts), -1).astype(np.int64)

    def measure(self, batch: Batch, before_final: Columns, q: np.ndarray | None) -> tuple[Columns, Columns]:
        """The finished batch's metrics, and whatever else is kept for each run."""
        raise NotImplementedError


def totals_of(runs: Records) -> Columns:
    return {name: runs[name].copy() for name in ("steps", "total_reward", "total_optimal")}


def per_step(runs: Records, before_final: Columns) -> Columns:
    """The metrics that every task has."""
    metrics = {}
    for metric, total in ("reward", "total_reward"), ("optimal_action", "total_optimal"):
        metrics[metric] = runs[total] / runs["steps"]
        metrics[f"final_{metric}"] = (runs[total] - before_final[total]) / (runs["steps"] - before_final["steps"])
    return metrics
