"""Contenders, each in a process of its own on one core. Imports nothing that reads its variables when it loads."""

import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import psutil

REPEATS, ENOUGH_SECONDS, SLOW_SECONDS = 7, 0.15, 1.0


class Work(NamedTuple):
    """What the `prepare` of a contender's module returns."""

    run: Callable[[], Any]
    steps: int  # in one call, over all runs
    results: Callable[[Any], Any] = lambda returned: returned  # one number for each run


class Timing(NamedTuple):
    nanoseconds: float  # a step
    results: Any


class Worker(ProcessPoolExecutor):
    def __init__(self, name: str, module: str, variables: dict[str, str], core: int, tree: Path | None = None) -> None:
        super().__init__(1, get_context("spawn"), _enter, (variables, core, tree))
        self.name, self.module = name, module


def race(workers: list[Worker], workload: Any, rounds: int = 1) -> list[tuple[str, Timing]]:
    """All compile at once, and are then timed one at a time. Over several rounds, a busy spell spoils no one's best."""
    for preparing in [worker.submit(_prepare, worker.module, workload) for worker in workers]:
        preparing.result()
    return [(worker.name, timing) for worker in workers * rounds for timing in worker.submit(_measure).result()]


def best_time(work: Work) -> Timing:
    """A first call finds its memory cold, so only slow work is timed just once."""
    seconds: list[float] = []
    while len(seconds) < REPEATS and sum(seconds) < (ENOUGH_SECONDS if len(seconds) > 1 else SLOW_SECONDS):
        started = time.perf_counter()
        returned = work.run()
        seconds.append(time.perf_counter() - started)
    return Timing(1e9 * min(seconds) / work.steps, work.results(returned))


_prepared: list[Work] = []


def _enter(variables: dict[str, str], core: int, tree: Path | None) -> None:
    os.environ.update(variables)
    if tree:
        sys.path.insert(0, str(tree / "workflow"))
    if hasattr(process := psutil.Process(), "cpu_affinity"):  # macOS has none, so there XLA may use every core
        cores = process.cpu_affinity()
        process.cpu_affinity([cores[core % len(cores)]])


def _prepare(module: str, workload: Any) -> None:
    _prepared[:] = import_module(module).prepare(workload)


def _measure() -> list[Timing]:
    return [best_time(work) for work in _prepared]
