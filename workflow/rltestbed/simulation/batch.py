"""Takes one job's runs through the loop, a batch at a time, and pauses it wherever something must be noted."""

import heapq
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np

from rltestbed.agents.algorithm import Memory
from rltestbed.core.errors import StudyError
from rltestbed.core.plugins import blaming_plugins
from rltestbed.core.random import Random
from rltestbed.core.records import Records, pack, shared
from rltestbed.simulation.arena import Arena, Batch, totals_of
from rltestbed.simulation.curves import curves_of, empty_points
from rltestbed.simulation.job import Job
from rltestbed.simulation.loop import play
from rltestbed.simulation.runfile import Columns
from rltestbed.simulation.uncompiled import uncompiled

BATCH_BYTES, MOST_BYTES = 2**22, 2**26  # a batch has up to the second, if it needs that to fill its lanes
LANES = 16
FEWEST_RUNS, MOST_ACTIONS = 4, 32  # for lanes. With more actions, vectors serve better along a row
RUNS_IN_TURNS, MOST_BYTES_IN_TURNS = 8, 2**18
SECONDS_BETWEEN_PAUSES = 2.0  # at the very most, as Ctrl-C is seen at a pause
STREAMS = "agent_rng", "reward_rng", "world_rng"  # apart, so that agents are paired
TOTALS = dict.fromkeys(("reward", "optimal", "total_reward", "total_optimal", "regret"), 0.0)


def blank_run(world_fields: dict[str, Any]) -> Records:
    stream = Records(Random, {"counter": np.uint64(0)})
    counts = dict.fromkeys(("steps", "episodes", "state", "action", "next_state"), 0)
    flags = dict.fromkeys(("ended", "cut_off", "is_first"), False)
    return Records(object, dict.fromkeys(STREAMS, stream) | counts | flags | TOTALS | world_fields)


def seed_streams(runs: Records, source: np.random.PCG64) -> None:
    for name, counters in zip(STREAMS, source.random_raw((len(runs), len(STREAMS))).T, strict=True):
        runs[name]["counter"] = counters


def bind(function: Callable, record: Records, users_files: list[str], compile_it: bool) -> Callable[..., None]:
    """`function` on this record, compiled or as it is."""
    if not compile_it:
        return uncompiled(function, record, users_files)
    from rltestbed.compiler.kernels import compiled  # planning need not wait for LLVM

    return compiled(function, record, users_files)


class Simulation:
    """What all of a job's batches share, however their agent is run."""

    def __init__(self, job: Job, arena: Arena) -> None:
        self.setup, self.protocol, self.agent, self.arena = job.setup, job.setup.protocol, job.setup.agent, arena
        self.times = self.protocol.recorded_times()
        self.curve_names = arena.curve_names(self.agent.has_values())
        self.points, self.run = empty_points(self.times, len(self.curve_names)), blank_run(arena.run_fields)
        self.streams = np.random.PCG64([job.seed, 0])

    def batches(self) -> Iterator[Columns]:
        raise NotImplementedError

    def curves(self) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
        yield from curves_of(self.points, self.protocol.runs, self.curve_names)

    def new_batch(self, first: int, size: int, lanes: int = 1) -> Batch:
        batch = Batch(first, self.run.repeated(size, lanes), {"traces": []})
        batch.runs["is_first"][0] = first == 0
        batch.notes["before_final"] = totals_of(batch.runs)
        seed_streams(batch.runs, self.streams)
        self.arena.start(batch)
        return batch

    def stops(self, batch: Batch) -> list[int]:
        """The times at which `stop` must be called, in order. The last is the end."""
        traced = self.times.tolist() if batch.first < self.protocol.record_runs else []
        wanted = {self.protocol.final_start, self.protocol.length, *self.arena.pauses(batch), *traced}
        return sorted(t for t in wanted if 0 < t <= self.protocol.length)

    def stop(self, batch: Batch, t: int, q: Callable[[], np.ndarray | None]) -> None:
        if batch.first < self.protocol.record_runs and t == self.times[len(batch.notes["traces"])]:
            batch.notes["traces"].append({name: each.copy() for name, each in self.arena.trace(batch, q()).items()})
        if t == self.protocol.final_start:
            batch.notes["before_final"] = totals_of(batch.runs)
        self.arena.pause(batch, t, q)

    def columns(self, batch: Batch, q: np.ndarray | None, broken: np.ndarray | bool = False) -> Columns:
        """A run whose numbers overflowed keeps its row, but has no metrics that could pass for results."""
        metrics, kept = self.arena.measure(batch, batch.notes["before_final"], q)
        estimates = kept.get("q", q)
        overflowed = broken | ~np.isfinite(metrics["reward"])
        if estimates is not None:
            overflowed |= ~np.isfinite(estimates.reshape(len(estimates), -1)).all(axis=1)
        columns = {"run": np.arange(batch.first, batch.first + len(batch.runs))}
        columns |= {name: np.where(overflowed, np.nan, each) for name, each in metrics.items()}
        traces = batch.notes["traces"]
        for name in traces[0] if traces else ():
            kept[f"trace_{name}"] = np.stack([each[name] for each in traces], axis=1)
        return columns | {"overflowed": overflowed} | kept


class LoopSimulation(Simulation):
    def __init__(self, job: Job, arena: Arena) -> None:
        super().__init__(job, arena)
        problem, self.clock = self.setup.problem, np.ones(2, np.int64)
        facts = {name: shared(each) if np.ndim(each) else each for name, each in vars(problem).items()}
        sizes = {"actions": facts.pop("actions"), "is_ragged": problem.is_ragged}
        loops = {
            "problem": Records(type(problem), facts, constants=sizes, frozen=True),
            "optimal_q": shared(arena.optimal_q),
        }
        own = self.agent.first_memory(problem) | self.agent.loop_memory(problem)
        self.memory = Records(Memory, {"squared_error": 0.0} | own | loops)
        if self.agent.has_values():
            first_q = self.agent.q_tables(self.memory)[0]
            self.memory["squared_error"][:] = np.nansum(np.square(first_q - arena.optimal_q))
        self.packed = pack(self.agent, self.clock)

    def batches(self) -> Iterator[Columns]:
        count, run_bytes = self.protocol.runs, self.memory.nbytes + self.run.nbytes
        size = max(BATCH_BYTES // run_bytes // LANES, 1) * LANES if LANES * run_bytes <= MOST_BYTES else 1
        borders = {min(each, count) for each in (0, self.protocol.record_runs, self.arena.watched_runs, count)}
        for start, end in pairwise(sorted(borders)):
            for first in range(start, end, size):
                runs = min(size, end - first)
                yield self._play(self.new_batch(first, runs, self._lanes(runs)))

    def _lanes(self, runs: int) -> int:
        """How many runs advance together, in the lanes of vectors."""
        return LANES if self._suits_lanes and runs >= FEWEST_RUNS else 1

    @cached_property
    def _suits_lanes(self) -> bool:
        """They pay only if no run often waits for another."""
        setup, problem = self.setup, self.setup.problem
        is_possible = setup.compiled and not setup.plugin_files() and not self.agent.reads_clock
        is_even = not (problem.episodic and problem.can_end) and not self.agent.works_in_bursts
        return is_possible and is_even and problem.actions <= MOST_ACTIONS

    def _group_size(self, batch: Batch) -> int:
        """Numba has no lanes, but runs that take turns still overlap, as long as they fit in the cache together."""
        if self.setup.compiled and self.setup.plugin_files() and self.memory.nbytes <= MOST_BYTES_IN_TURNS:
            return RUNS_IN_TURNS
        return batch.runs.lanes

    def _play(self, batch: Batch) -> Columns:
        memories, size = self.memory.repeated(len(batch.runs), batch.runs.lanes), self._group_size(batch)
        parts = {"agent": self.packed, "world": self.arena.world, "runs": batch.runs, "memories": memories}
        record = Records(object, parts | {"points": self.points, "clock": self.clock}, constants={"group_size": size})
        kernel = bind(play, record, self.setup.plugin_files(), self.setup.compiled)
        q = partial(self.agent.q_tables, memories) if self.agent.has_values() else lambda: None
        stops, done = self.stops(batch), 0
        planned, stride = set(stops), self._stride(len(batch.runs))
        for t in heapq.merge(stops, range(stride, self.protocol.length, stride)):
            if t > done:
                self._advance(kernel, done, t, t in planned)
                if t in planned:
                    self.stop(batch, t, q)
                done = t
        if self.agent.counts_visits():
            batch.notes["visits"] = self.agent.visits(memories)
        return self.columns(batch, q(), self.agent.overflowed(memories))

    def _stride(self, runs: int) -> int:
        problem = self.setup.problem
        seconds = runs * self.agent.seconds_per_step(problem) * (problem.longest_episode if problem.episodic else 1)
        return max(int(SECONDS_BETWEEN_PAUSES / seconds), 1)

    def _advance(self, kernel: Callable, done: int, until: int, is_watched: bool) -> None:
        try:
            kernel(done, until, *self.times.searchsorted([done, until], "right").tolist(), is_watched)
        except Exception as error:
            if isinstance(error, StudyError) or not self.setup.plugin_files():
                raise
            raise blamed(error, self.setup.plugin_files()) from None


def blamed(error: Exception, users_files: list[str]) -> StudyError:
    """Compiled code leaves no traceback, so only the files can be named."""
    try:
        with blaming_plugins():
            raise error
    except StudyError as located:
        return located
    except Exception:
        return StudyError(f"{' or '.join(users_files)}: {type(error).__name__}: {error}")
