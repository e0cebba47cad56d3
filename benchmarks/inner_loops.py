"""The product's loops beside NumPy's and JAX's, on one core, compiled and warm."""

import io
import os
import statistics
import sys
import time
from collections.abc import Callable
from unittest import mock

import numpy as np

import with_numpy
from rltestbed.config.study import Source, build_study
from rltestbed.exact.optimal import optimum
from rltestbed.simulation import td
from rltestbed.simulation.run import run_job
from rltestbed.simulation.runfile import RunFile
from workloads import DISCOUNT, Workload, arrays_of, with_baselines, without_baselines

BUDGET = 4  # seconds. A baseline that would take longer is timed on fewer steps


def best_time(work: Callable, repeats: int = 3) -> tuple[float, object]:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return min(times), result


def product(workload: Workload) -> tuple[float, np.ndarray, object]:
    """A whole job, Parquet included, but for the exact value of its greedy policies, which no baseline computes."""
    experiment = build_study(Source({"seeds": 1, "experiments": {"e": workload.experiment()}}, {})).experiments["e"]
    ((job,),) = experiment.jobs.values()

    def work() -> io.BytesIO:
        run_job(job, file := io.BytesIO())
        return file

    with mock.patch.object(td, "greedy_values", lambda model, q, discount: np.zeros((2, len(q)))):
        seconds, file = best_time(work, 5)
    rewards = np.concatenate([batch["reward"] for batch in RunFile(file).runs()])
    model = experiment.table if experiment.is_mdp else None
    return seconds / workload.runs / workload.steps, rewards, model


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


def compare(workload: Workload) -> tuple[float, float, float]:
    import with_jax  # after the process is held to one core, so that XLA starts one thread

    ours, rewards, table = product(workload)
    kind, problem = ("mdp", arrays_of(table, optimum(table, DISCOUNT))) if table else ("bandit", workload.environment)
    work = problem, workload.agent, workload.runs
    numpy = baseline(lambda steps: lambda: getattr(with_numpy, kind)(*work, steps), workload, rewards)
    return ours, numpy, baseline(lambda steps: getattr(with_jax, kind)(*work, steps), workload, rewards)


def main(matching: str = "") -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    print("| Workload | rltestbed, ns a step | NumPy | JAX | Ratio to the faster |\n| --- | --: | --: | --: | --: |")
    ratios: dict[str, list[float]] = {"many runs": [], "one long run": []}
    for workload in (each for each in with_baselines() if matching in each.name):
        ours, numpy, jax = compare(workload)
        ratios["one long run" if workload.runs == 1 else "many runs"].append(ratio := min(numpy, jax) / ours)
        print(
            f"| {workload.name} | {ours * 1e9:,.1f} | {numpy * 1e9:,.0f} | {jax * 1e9:,.0f} | {ratio:.1f} |", flush=True
        )
    for workload in (each for each in without_baselines() if matching in each.name):
        print(f"| {workload.name} | {product(workload)[0] * 1e9:,.1f} | | | |", flush=True)
    ratios["all"] = ratios["many runs"] + ratios["one long run"]
    print("\n| Workloads | Count | Geometric mean | Least | Below 2 |\n| --- | --: | --: | --: | --: |")
    for shape, found in ratios.items():
        if found:
            mean, below = statistics.geometric_mean(found), sum(ratio < 2 for ratio in found)
            print(f"| {shape} | {len(found)} | {mean:.1f} | {min(found):.1f} | {below} |")
    os.sched_setaffinity(0, cores)
