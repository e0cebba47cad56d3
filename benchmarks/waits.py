"""Whole studies, timed as users run them, on two cores."""

import time
from collections.abc import Iterator

import numpy as np

import rltestbed
import textbook
from bench import OURS, RELEASED, Bench
from folders import COMMAND, INTERFACES, SNAKEMAKE, Folder, one_experiment
from output import Row, check_agreement, number, table, times
from workloads import CLIFF, EPSILON_GREEDY, STEP_SIZE

ARTICLE = "epsilon_greedy", "optimistic_initial"
TESTBED = {"kind": "gaussian_bandit"}


def compared(what: str, seconds: dict[str, float]) -> Row:
    row = {"What": what} | {commit: f"{number(each)} s" for commit, each in seconds.items()}
    return row | ({"Our speed": times(seconds[RELEASED] / seconds[OURS])} if RELEASED in seconds else {})


def fastest(folders: dict[str, Folder], interface: str, repeats: int, cold: bool) -> dict[str, float]:
    """The commits take turns, so that a slow spell of the machine falls on both."""
    turns = [[(each.cold() if cold else each).run(interface) for each in folders.values()] for _ in range(repeats)]
    return dict(zip(folders, np.min(turns, axis=0), strict=True))


def article(bench: Bench) -> None:
    found: dict[str, dict[str, float]] = {}
    textbook_runs = 10 if bench.quick else 50
    for processor, variables in bench.each_processor():
        folders = {commit: Folder(bench, commit, variables) for commit in bench.commits}
        for folder in folders.values():
            folder.holding(folder.default_study(*ARTICLE))
        for interface in [SNAKEMAKE] if bench.quick or found else reversed(INTERFACES):  # the last leaves its results
            found[f"{interface}, on {processor}"] = fastest(folders, interface, 1 if bench.quick else 2, cold=True)
    rows = [compared(what, seconds) for what, seconds in found.items()]
    note = "From cold. Python draws no figures, and uses one core."
    if bench.peers:
        loop = textbook_seconds(folders[OURS], textbook_runs)
        for row, seconds in zip(rows, found.values(), strict=True):
            row["Against the textbook loop"] = times(loop / seconds[OURS])
        note += (
            f" The textbook loop only simulates, and takes {loop:.0f} s, scaled up from {textbook_runs} runs an agent."
        )
    table("The first article's two experiments", note, rows)


def textbook_seconds(folder: Folder, runs: int) -> float:
    np.random.seed(0)
    total, experiments = 0.0, folder.default_study()["experiments"]
    for name, tables in rltestbed.load(folder.path / "results").items():
        for agent in tables.agents.itertuples():
            step_size = None if agent.step_size == "sample_average" else float(agent.step_size)
            settings = {"epsilon": agent.epsilon, "initial_value": agent.initial_value, "step_size": step_size}
            ours, started = tables.runs.reward[tables.runs.agent == agent.agent], time.perf_counter()
            theirs = textbook.bandit(runs, experiments[name]["steps"], **settings)
            total += (time.perf_counter() - started) * len(ours) / runs
            check_agreement(f"{agent.agent}: the textbook loop", ours, theirs)
    return total


def study(bench: Bench) -> None:
    def rows() -> Iterator[Row]:
        folders = {commit: Folder(bench, commit) for commit in bench.commits}
        studies = {commit: each.default_study(*["ucb"] * bench.quick) for commit, each in folders.items()}
        for commit, folder in folders.items():
            folder.holding(studies[commit])
        yield compared(f"{SNAKEMAKE}: from cold", fastest(folders, SNAKEMAKE, 1, cold=True))
        for c, interface in enumerate([COMMAND] if bench.quick else [SNAKEMAKE, COMMAND], start=3):
            yield compared(f"{interface}: nothing to do", fastest(folders, interface, 2, cold=False))
            for commit, folder in folders.items():
                studies[commit]["experiments"]["ucb"]["agents"]["more"] = {"explore": "ucb", "c": c}
                folder.holding(studies[commit])
            yield compared(f"{interface}: one more agent", fastest(folders, interface, 1, cold=False))

    note = "Each commit runs its own default study, until the report is written."
    table(
        f"The default study on {bench.first_processor()[0]}",
        note + " Here it is cut to one experiment." * bench.quick,
        rows(),
    )


def memory(bench: Bench) -> None:
    steps = 10**7 if bench.quick else 10**9
    learner = {"learner": "q_learning"} | EPSILON_GREEDY | STEP_SIZE
    problems = {"Cliff": {"environment": CLIFF, "discount": 0.9, "agents": {"a": learner}}}
    problems |= {} if bench.quick else {"Bandit": {"environment": TESTBED, "agents": {"a": EPSILON_GREEDY}}}

    def row(runs: int) -> Row:
        studies = {name: one_experiment(1, runs, steps=steps // runs, **keys) for name, keys in problems.items()}
        peaks = {name: f"{Folder(bench).holding(each).peak_megabytes():.0f} MB" for name, each in studies.items()}
        return {"Work": f"{steps:,} steps as {'one long run' if runs == 1 else f'{runs:,} runs'}"} | peaks

    note = "The peak of the largest process, with the summary and figures included."
    table("Memory", note, map(row, [steps // 10_000] if bench.quick else [1, steps // 10_000]))


def cores(bench: Bench) -> None:
    steps = 2000 if bench.quick else 100_000
    agents = {"a": EPSILON_GREEDY | {"epsilon": [0.01, 0.03, 0.1, 0.3]}, "b": {"explore": "ucb", "c": [1, 2]}}
    folder = Folder(bench).holding(one_experiment(8, 500, environment=TESTBED, steps=steps, agents=agents))
    one, two = (folder.cold().run(cores=count) for count in (1, 2))
    row = {"Steps": f"{6 * 8 * 500 * steps:,}", "One core": f"{number(one)} s", "Two": f"{number(two)} s"}
    note = "From cold. A second core cannot share the few seconds of starting and drawing."
    table("Two cores against one", note, [row | {"Ratio": times(one / two)}])


def scale(bench: Bench) -> None:
    agents = {"a": EPSILON_GREEDY | {"epsilon": [each / 100 for each in range(1, 11)]}}

    def row(seeds: int) -> Row:
        folder = Folder(bench).holding(one_experiment(seeds, 500, environment=TESTBED, steps=100, agents=agents))
        cold, nothing = folder.run(), folder.run()
        return {"Jobs": f"{10 * seeds:,}", "From cold": f"{number(cold)} s", "Nothing to do": f"{number(nothing)} s"}

    table("Many jobs", "Each is 500 runs of 100 steps.", map(row, [1, 10] if bench.quick else [100, 1000]))
