"""Whole jobs beside the bare loops of their peers, on one core, compiled and warm."""

import json
import re
import statistics
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

import workloads
from arrays import river
from bench import OURS, RELEASED, Bench, Variables
from output import Row, check_agreement, number, paragraph, progress, table, times
from workers import Timing, Worker, race
from workloads import Workload

# XLA fuses a whole loop only if it is small. Lifting that limit helps some workloads and harms others, so try both.
XLA_FLAGS = "", "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
QUICK_JOBS = re.compile(r"10 arms, (epsilon_greedy|ucb, 2)|(Cliff|1,000 states), sarsa, epsilon_greedy, 5")
QUICK_AGENTS = re.compile(r"psrl|Dyna maze, (sarsa_lambda|.* 5 planning)")
ROUNDS = 7  # for planning and traces
Timings = dict[str, Timing]


def contenders(bench: Bench, variables: Variables, commits: Iterable[str], baselines: str = "") -> list[Worker]:
    """`baselines` is how the names of the NumPy and JAX modules begin."""
    own = variables | {"RLTESTBED_CACHE": str(bench.folder / "cache" / variables.get("NUMBA_CPU_NAME", "native"))}
    workers = [Worker(name, "with_product", own, core, bench.commits[name]) for core, name in enumerate(commits)]
    if baselines and bench.peers:
        workers.append(Worker("NumPy", f"{baselines}_numpy", variables, 0))
        for core, flags in enumerate(XLA_FLAGS):
            flagged = variables | {"XLA_FLAGS": f"{variables.get('XLA_FLAGS', '')} {flags}".strip()}
            workers.append(Worker("JAX", f"{baselines}_jax", flagged, core))
    return workers


def measured(workers: list[Worker], chosen: Iterable[Workload], rounds: int = 1) -> Iterator[tuple[Workload, Timings]]:
    """The best time of each contender. One long run has no standard error, so only many runs are checked."""
    with ExitStack() as stack:
        for worker in workers:
            stack.enter_context(worker)
        for workload in chosen:
            (_, ours), *others = found = race(workers, workload, rounds)
            for name, theirs in others if workload.runs > 1 else []:
                check_agreement(f"{workload.name}: {name}", ours.results, theirs.results)
            best = dict(sorted(found, key=lambda each: -each[1].nanoseconds))
            yield workload, {name: best[name] for name, _ in found}


def chosen(bench: Bench, among: Iterable[Workload], quick: re.Pattern) -> list[Workload]:
    pattern = quick if bench.quick and not bench.matching.pattern else bench.matching
    return [workload for workload in among if pattern.search(workload.name)]


def speed(timings: Timings, commit: str = OURS) -> float:
    return min(timings["NumPy"].nanoseconds, timings["JAX"].nanoseconds) / timings[commit].nanoseconds


def row_of(workload: Workload, timings: Timings) -> Row:
    row = {"Workload": workload.name} | {name: number(timing.nanoseconds) for name, timing in timings.items()}
    return row | ({"Against the faster baseline": times(speed(timings))} if "JAX" in timings else {})


def jobs(bench: Bench) -> None:
    found: dict[str, list[tuple[Workload, Timings]]] = {processor: [] for processor in bench.processors}
    for processor, variables in bench.processors.items():
        workers = contenders(bench, variables, bench.commits, "with")
        for workload, timings in measured(workers, chosen(bench, workloads.one_step_agents(), QUICK_JOBS)):
            progress(" | ".join([processor, *row_of(workload, timings).values()]))
            found[processor].append((workload, timings))
    if bench.peers:
        note = (
            "Speed as a multiple of the faster baseline's. A job also solves each run's greedy policy and writes "
            "Parquet, to memory. NumPy and JAX only run the loop and record its curves, JAX in float32."
        )
        table("Whole jobs against bare loops", note, summaries(found))
    for processor, results in found.items():
        table(f"Whole jobs on {processor}", "Nanoseconds a step.", [row_of(*result) for result in results])


def summaries(found: dict[str, list[tuple[Workload, Timings]]]) -> Iterator[Row]:
    for shape, many in ("Many runs", True), ("One long run", False):
        for processor, results in found.items():
            for commit in OURS, RELEASED:
                if ratios := [speed(timings, commit) for workload, timings in results if (workload.runs > 1) == many]:
                    yield {
                        "Jobs": f"{shape} on {processor}" + ", released" * (commit == RELEASED),
                        "Workloads": str(len(ratios)),
                        "Geometric mean": times(statistics.geometric_mean(ratios)),
                        "Least": times(min(ratios)),
                        "Below 1×": str(sum(ratio < 1 for ratio in ratios)),
                    }


def large(bench: Bench) -> None:
    def rows() -> Iterator[Row]:
        short_runs = list(workloads.short_runs_on_many_states(10_000))[: 1 if bench.quick else None]
        for processor, variables in bench.each_processor():
            for workload, timings in measured(contenders(bench, variables, bench.commits), short_runs):
                ms = {name: timing.nanoseconds * workload.steps / 1e6 for name, timing in timings.items()}
                row = {"Workload": f"{workload.problem}, on {processor}"} | {name: number(ms[name]) for name in ms}
                yield row | ({"Share of the released time": number(ms[OURS] / ms[RELEASED])} if bench.peers else {})

    note = (
        "Milliseconds a run, in a whole job of Q-learning. At 1,000 steps nearly all is the exact solve and the file."
    )
    table("Short runs on many states", note, rows())


def plugins(bench: Bench) -> None:
    rules = list(workloads.users_rules())[: 1 if bench.quick else None]
    for processor, variables in bench.each_processor():
        results = measured(contenders(bench, variables, bench.commits), rules)
        table(f"A user's rule on {processor}", "Nanoseconds a step.", (row_of(*result) for result in results))


def agents(bench: Bench) -> None:
    note = (
        "Nanoseconds a step. Ours is a whole job, with its curves and its error against Q*. The baselines record only "
        "each run's total, and read what a model would learn from the problem itself where it is deterministic."
    )
    planners = chosen(bench, workloads.planning_agents(), QUICK_AGENTS)
    if bench.quick:
        planners = [workload._replace(steps=workload.steps // 4) for workload in planners]
    for processor, variables in bench.each_processor():
        results = measured(contenders(bench, variables, [OURS], "planning"), planners, 1 if bench.quick else ROUNDS)
        table(f"Planning and traces on {processor}", note, (row_of(*result) for result in results))
    if bench.matching.search(workloads.UCBVI.name):
        note = (
            "Nanoseconds a step. Ours is a whole job, and rlberry-scool's is `fit`, warm and with no log. The regrets "
            "need not agree: rlberry-scool renews a pair's bonus only for the stage at which the pair was tried."
        )
        table("UCBVI", note, ucbvi(bench))


def ucbvi(bench: Bench) -> Iterator[Row]:
    theirs = rlberry(bench, workloads.UCBVI) if bench.peers else None
    for processor, variables in bench.each_processor():
        for workload, timings in measured(contenders(bench, variables, [OURS]), [workloads.UCBVI]):
            row, ours = row_of(workload, timings) | {"Workload": f"{workload.name}, on {processor}"}, timings[OURS]
            if theirs:
                row["rlberry-scool"] = number(theirs.nanoseconds)
                row["Ratio"] = times(theirs.nanoseconds / ours.nanoseconds)
                row["Regret, ours and theirs"] = f"{np.mean(ours.results):.1f}, {np.mean(theirs.results):.1f}"
            yield row


def rlberry(bench: Bench, workload: Workload) -> Timing | None:
    if not bench.rlberry:
        paragraph("rlberry-scool's UCBVI was not timed. Name an interpreter that has it, with `--rlberry PYTHON`.")
        return None
    task = {name: array.tolist() for name, array in river(workload.horizon)._asdict().items()}
    task |= {"horizon": workload.horizon, "steps": workload.steps, "runs": 4 if bench.quick else 10}
    command = [bench.rlberry.absolute(), Path(__file__).with_name("with_rlberry.py")]
    printed = subprocess.check_output(command, input=json.dumps(task), text=True, cwd=bench.folder)
    return Timing(*json.loads(printed.splitlines()[-1]))


def make(bench: Bench) -> None:
    with Worker(OURS, "with_gymnasium", bench.first_processor()[1], 0, bench.commits[OURS]) as worker:
        ours, *others = (timing for _, timing in race([worker], 20_000 if bench.quick else 100_000))
    rows = [{"Environment": "`rltestbed.make`", "Nanoseconds a step": number(ours.nanoseconds)}]
    for name, theirs in zip(["`gymnasium.make`", "The same without its wrappers"], others, strict=True):
        check_agreement(f"FrozenLake: {name}", ours.results, theirs.results)
        ratio = times(theirs.nanoseconds / ours.nanoseconds)
        rows.append({"Environment": name, "Nanoseconds a step": number(theirs.nanoseconds), "Our speed": ratio})
    table("Stepping FrozenLake from Python", "Random actions, with a reset after each episode.", rows)
