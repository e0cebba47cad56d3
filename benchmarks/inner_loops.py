"""The product's loops beside NumPy's and JAX's, on one core, compiled and warm."""

import io
import os
import statistics
import sys
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor
from itertools import chain
from typing import NamedTuple
from unittest import mock

import numpy as np
from loky import ProcessPoolExecutor

import with_numpy
from rltestbed.config.study import Source, build_study
from rltestbed.exact.optimal import optimum
from rltestbed.simulation import td
from rltestbed.simulation.run import run_job, simulation_of
from rltestbed.simulation.runfile import RunFile
from workloads import DISCOUNT, Workload, arrays_of, with_baselines, without_baselines

BUDGET = 6  # seconds. A baseline that would take longer is timed on fewer steps
# XLA fuses a whole loop only if it is small. Lifting that limit helps some workloads and harms others, so try both.
XLA_FLAGS = "", "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"


class Ratios(NamedTuple):
    many_runs: bool
    loop: float
    against_numpy: float
    whole_job: float


def best_time(work: Callable, repeats: int = 3) -> tuple[float, object]:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def product(workload: Workload) -> tuple[float, float, np.ndarray, object]:
    """Seconds a step for the loop with all its recording, and for a whole job, which also solves and writes."""
    experiment = build_study(Source({"seeds": 1, "experiments": {"e": workload.experiment()}}, {})).experiments["e"]
    ((job,),) = experiment.jobs.values()

    def whole_job() -> io.BytesIO:
        run_job(job, file := io.BytesIO())
        return file

    job_seconds, file = best_time(whole_job, 3)
    simulations = [simulation_of(job) for _ in range(4)]  # each repeats the very same runs
    deque(simulations[0].batches(), 0)
    for each in simulations:
        each.kernel = simulations[0].kernel

    def loop() -> None:
        simulation = simulations.pop()
        deque(chain(simulation.batches(), simulation.curves()), 0)

    with mock.patch.object(td, "greedy_values", lambda model, q, discount: np.zeros((2, len(q)))):
        loop_seconds, _ = best_time(loop, 3)
    rewards = np.concatenate([batch["reward"] for batch in RunFile(file).runs()])
    steps = workload.runs * workload.steps
    return loop_seconds / steps, job_seconds / steps, rewards, experiment.table if experiment.is_mdp else None


def check_agreement(name: str, ours: np.ndarray, theirs: np.ndarray) -> None:
    """Stop if the two sets of runs disagree on the mean reward."""
    error = np.sqrt(np.var(ours, ddof=1) / len(ours) + np.var(theirs, ddof=1) / len(theirs))
    if not np.isclose(np.mean(ours), np.mean(theirs), rtol=1e-5, atol=4.5 * error):  # JAX's sums are float32
        raise SystemExit(f"{name}: the mean rewards disagree: {np.mean(ours)} against {np.mean(theirs)} ± {error}")


def baseline(prepare: Callable[[int], Callable], workload: Workload, ours: np.ndarray) -> float:
    """Seconds a step. One long run has no standard error, so agreement is checked on the many short ones."""
    steps, per_step = 1, 0.0
    while steps < workload.steps and per_step * min(100 * steps, workload.steps) < BUDGET:
        steps = min(100 * steps, workload.steps)
        seconds, theirs = best_time(prepare(steps), 3)
        per_step = seconds / steps
    if workload.runs > 1 and steps == workload.steps:
        check_agreement(workload.name, ours, np.asarray(theirs))
    elif workload.runs > 1:
        print(f"({workload.name}: a baseline was too slow to finish, so its agreement is unchecked)", file=sys.stderr)
    return per_step / workload.runs


def time_jax(kind: str, work: tuple, workload: Workload, ours: np.ndarray) -> float:
    import with_jax  # only in a worker, once its flags are set

    return baseline(lambda steps: getattr(with_jax, kind)(*work, steps), workload, ours)


def compare(workload: Workload, jax_workers: list[Executor]) -> tuple[float, float, float, float]:
    loop, job, rewards, table = product(workload)
    kind, problem = ("mdp", arrays_of(table, optimum(table, DISCOUNT))) if table else ("bandit", workload.environment)
    work = problem, workload.agent, workload.runs
    numpy = baseline(lambda steps: lambda: getattr(with_numpy, kind)(*work, steps), workload, rewards)
    jax = min(worker.submit(time_jax, kind, work, workload, rewards).result() for worker in jax_workers)
    return loop, job, numpy, jax


def main(matching: str = "") -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})  # workers inherit this, and so XLA starts one thread
    jax_workers: list[Executor] = [ProcessPoolExecutor(1, env={"XLA_FLAGS": flags}) for flags in XLA_FLAGS]
    print("| Workload | Loop, ns a step | Whole job | NumPy | JAX | Loop against the faster |")
    print("| --- | --: | --: | --: | --: | --: |")
    found = []
    for workload in (each for each in with_baselines() if matching in each.name):
        loop, job, numpy, jax = (seconds * 1e9 for seconds in compare(workload, jax_workers))
        found.append(Ratios(workload.runs > 1, min(numpy, jax) / loop, numpy / loop, min(numpy, jax) / job))
        times = " | ".join(f"{each:,.1f}" for each in (loop, job, numpy, jax))
        print(f"| {workload.name} | {times} | {found[-1].loop:.2f} |", flush=True)
    for workload in (each for each in without_baselines() if matching in each.name):
        loop, job, *_ = product(workload)
        print(f"| {workload.name} | {loop * 1e9:,.1f} | {job * 1e9:,.1f} | | | |", flush=True)
    print("\n| Ratios | Count | Geometric mean | Median | Least | Below 2 |\n| --- | --: | --: | --: | --: | --: |")
    for name, ratios in {
        "Loop, many short runs": [each.loop for each in found if each.many_runs],
        "Loop, one long run": [each.loop for each in found if not each.many_runs],
        "Loop, all": [each.loop for each in found],
        "Loop, against NumPy alone": [each.against_numpy for each in found],
        "Whole job, against the faster's loop": [each.whole_job for each in found],
    }.items():
        if ratios:
            figures = " | ".join(f"{each(ratios):.1f}" for each in (statistics.geometric_mean, statistics.median, min))
            print(f"| {name} | {len(ratios)} | {figures} | {sum(ratio < 2 for ratio in ratios)} |")
    for worker in jax_workers:
        worker.shutdown()
    os.sched_setaffinity(0, cores)
