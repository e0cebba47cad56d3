"""Runs that advance side by side: the compiler vectorises across them, and the processor overlaps their waits."""

import heapq
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import numpy as np

from rltestbed.core.errors import StudyError
from rltestbed.simulation.compiler import compiled
from rltestbed.simulation.curves import moments
from rltestbed.simulation.job import Job
from rltestbed.simulation.lanes import LANES, Lanes
from rltestbed.simulation.records import STREAM, fresh_states, layout
from rltestbed.simulation.runfile import Columns

CACHE_BYTES, MOST_BYTES = 2**19, 2**25
WORK_BETWEEN_PAUSES = 2**26  # Ctrl-C is seen at a pause
LONG_RUN = 50_000  # runs this long, if too few to fill vectors, are worth a loop compiled for them
STREAMS = "agent_rng", "reward_rng", "world_rng"  # apart, so that agents are paired


def batch_size(run_bytes: int) -> int:
    """As many runs as the processor's second cache holds, in whole vectors. Beyond it, eight overlap their misses."""
    return max(CACHE_BYTES // run_bytes // 8 * 8, min(MOST_BYTES // run_bytes, 8), 1)


class Simulation:
    """One job's runs. A subclass supplies the loop, starts a batch, and measures it at the pauses."""

    loop: ClassVar[Callable]
    run_fields: ClassVar[list[tuple]]
    most_runs: ClassVar[int] = LANES
    curve_names: list[str]
    most_work_per_tick: int
    states: Any
    settings: tuple  # the loop's last arguments

    def __init__(self, job: Job, action_counts: np.ndarray, suits_lanes: bool = False) -> None:
        self.agent, self.protocol, self.code = job.setup.agent, job.setup.protocol, job.setup.code
        self.times = self.protocol.recorded_times()
        run_bytes = fresh_states(self.agent, action_counts.max(keepdims=True)).nbytes * len(action_counts)
        self.size = min(batch_size(run_bytes), self.most_runs, self.protocol.runs)
        long = self.protocol.length >= LONG_RUN
        alone, self.in_lanes = long and self.size == 1, suits_lanes and not (long and self.size < 16)
        self.template = fresh_states(self.agent, action_counts, alone, self.in_lanes)
        fields = [*((name, STREAM) for name in STREAMS), *self.run_fields, ("now", float, (len(self.curve_names),))]
        self.run_layout = layout(fields, constants={"alone": alone})
        self.streams = np.random.PCG64([job.seed, 0])
        self.sums = np.zeros((len(self.times), len(self.curve_names), 3))
        self.kernel: Callable | None = None
        self.plugin_files = job.setup.plugin_files()

    def start(self) -> None:
        """Set up `self.states` for the batch in `self.runs`. `self.first` is the index of its first run."""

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
        for first in range(0, count, self.size):
            yield self._run_batch(first, min(self.size, count - first), max(traced - first, 0))

    def curves(self) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        """Each curve's name, its means, and its sums of squared deviations from them."""
        for name, sums in zip(self.curve_names, self.sums.transpose(1, 2, 0), strict=True):
            yield name, *moments(sums, self.protocol.runs)

    def _run_batch(self, first: int, size: int, traced: int) -> Columns:
        self.first, self.runs = first, Lanes(self.run_layout, size)
        self.runs.words[: len(STREAMS)] = self.streams.random_raw((size, len(STREAMS))).T
        self.start()
        horizon, traces = self.protocol.length, []
        to_trace = set(self.times.tolist()) if traced else set()
        stride = max(WORK_BETWEEN_PAUSES // (size * self.most_work_per_tick), 1)
        planned = {self.protocol.final_start, horizon, *self.pauses()}
        done = point = 0
        for t in heapq.merge(sorted(planned | to_trace), range(stride, horizon, stride)):
            if done < t <= horizon:
                point = self.advance(done, t, point)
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

    def advance(self, done: int, until: int, point: int) -> int:
        """Run the loop. `point` is the next of the recorded times, before and after."""
        opening = self.first == 0
        arguments: Any = (done, until, self.times, point, self.sums, opening, self.runs, self.states, *self.settings)
        self.kernel = self.kernel or compiled(type(self).loop, arguments, self.code, self.plugin_files)
        try:
            return self.kernel(*[each.words[0] if isinstance(each, Lanes) else each for each in arguments])
        except Exception as error:  # compiled code leaves no traceback
            raise StudyError(f"{' or '.join(self.plugin_files)}: {type(error).__name__}: {error}") from None


def flag_overflow(metrics: Columns, broken: np.ndarray) -> Columns:
    """A run whose numbers overflowed keeps its row, but has no metrics that could pass for results."""
    overflowed = broken | ~np.isfinite(metrics["reward"])
    return {name: np.where(overflowed, np.nan, each) for name, each in metrics.items()} | {"overflowed": overflowed}
