"""Runs that advance side by side, so that the processor works on one while another waits for a result."""

import heapq
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from rltestbed.core.errors import StudyError
from rltestbed.core.instructions import registers
from rltestbed.simulation.compiler import compiled
from rltestbed.simulation.job import Job
from rltestbed.simulation.records import STREAMS, copies, fresh_states
from rltestbed.simulation.runfile import Columns

BATCH_BYTES = 2**18  # a batch's memory stays in the processor's second cache
MOST_RUNS = 512
WORK_BETWEEN_PAUSES = 2**26  # Ctrl-C is seen at a pause
SHIFT, SUM, SQUARES = range(3)


def accumulate(sums: np.ndarray, runs: np.ndarray, opening: bool) -> None:
    """Add the runs' present values to each curve. Measuring from the first run's keeps the variance exact."""
    curves, totals, squares = len(runs[0].now), registers(), registers()
    for c in range(curves * opening):
        sums[c, SHIFT] = runs[0].now[c]
    for i in range(len(runs)):
        for c in range(curves):
            deviation = runs[i].now[c] - sums[c, SHIFT]
            totals[c] += deviation
            squares[c] += deviation * deviation
    for c in range(curves):
        sums[c, SUM] += totals[c]
        sums[c, SQUARES] += squares[c]


class Simulation:
    """One job's runs. A subclass supplies the loop, starts a batch, and measures it at the pauses."""

    loop: ClassVar[Callable]
    curve_names: list[str]
    run_layout: np.dtype
    settings: tuple  # the loop's last arguments
    most_work_per_tick: int

    def __init__(self, job: Job, action_counts: np.ndarray) -> None:
        self.agent, self.protocol, self.code = job.setup.agent, job.setup.protocol, job.setup.code
        self.times = self.protocol.recorded_times()
        self.template = fresh_states(job.setup.agent, action_counts)
        self.streams = np.random.PCG64([job.seed, 0])
        self.sums = np.zeros((len(self.times), len(self.curve_names), 3))
        self.kernel: Callable | None = None
        self.plugin_files = job.setup.plugin_files()

    def start(self) -> None:
        """Set up a batch. `self.first` is the index of its first run."""

    def pauses(self) -> list[int]:
        """The times at which `pause` must see the batch."""
        return []

    def pause(self, t: int) -> None: ...

    def trace(self) -> Columns:
        """What each run has just done."""
        raise NotImplementedError

    def measure(self) -> Columns:
        """The finished batch's metrics, and whatever else is kept for each run."""
        raise NotImplementedError

    def batches(self) -> Iterator[Columns]:
        count, traced = self.protocol.runs, self.protocol.record_runs
        size = min(max(BATCH_BYTES // (self.template.nbytes + self.run_layout.itemsize), 1), MOST_RUNS)
        for first in range(0, count, size):
            yield self._run_batch(first, min(size, count - first), max(traced - first, 0))

    def curves(self) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Each curve's name, its means, and its sums of squared deviations from them."""
        count = self.protocol.runs
        for name, (shift, total, squares) in zip(self.curve_names, self.sums.transpose(1, 2, 0), strict=True):
            yield name, shift + total / count, np.maximum(squares - total * total / count, 0)

    def _run_batch(self, first: int, size: int, traced: int) -> Columns:
        self.states, self.runs = copies(self.template, size), np.zeros(size, self.run_layout)
        self.runs["streams"] = self.streams.random_raw(3 * size).view(STREAMS)
        self.first = first
        self.start()
        horizon, traces = self.protocol.horizon, []
        to_trace = set(self.times.tolist()) if traced else set()
        stride = max(WORK_BETWEEN_PAUSES // (size * self.most_work_per_tick), 1)
        planned = {self.protocol.final_start, horizon, *self.pauses()}
        done = point = 0
        for t in heapq.merge(sorted(planned | to_trace), range(stride, horizon, stride)):
            if done < t <= horizon:
                point = self._advance(done, t, point)
                if t in to_trace:
                    traces.append({name: values[:traced].copy() for name, values in self.trace().items()})
                if t in planned:
                    self.pause(t)
                done = t
            if done == t == self.protocol.final_start:
                self.before_final = self.runs.copy()
        columns = {"run": np.arange(first, first + size), **self.measure()}
        for name in traces[0] if traces else ():
            columns[f"trace_{name}"] = np.stack([trace[name] for trace in traces], axis=1)
        return columns

    def _advance(self, done: int, until: int, point: int) -> int:
        opening = self.first == 0
        arguments: Any = (done, until, self.times, point, self.sums, opening, self.runs, self.states, *self.settings)
        self.kernel = self.kernel or compiled(type(self).loop, arguments, self.code, self.plugin_files)
        try:
            return self.kernel(*arguments)
        except Exception as error:  # compiled code leaves no traceback
            raise StudyError(f"{' or '.join(self.plugin_files)}: {type(error).__name__}: {error}") from None

    def flag_overflow(self, metrics: Columns) -> Columns:
        """A run whose numbers overflowed keeps its row, but has no metrics that could pass for results."""
        broken = ~np.isfinite(self.states["q"]) | np.isnan(self.states["score"])
        overflowed = broken.any(axis=(1, 2)) | ~np.isfinite(metrics["reward"])
        return {name: np.where(overflowed, np.nan, values) for name, values in metrics.items()} | {
            "overflowed": overflowed
        }
