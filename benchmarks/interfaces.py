"""Each feature through each interface that has it, small and large, from cold."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bench import PROJECT, Bench
from folders import COMMAND, INTERFACES, PYTHON, SNAKEMAKE, Folder, one_experiment
from output import Row, fault, number, table
from workloads import CLIFF, EPSILON_GREEDY, MAZE, OSBAND, STEP_SIZE, open_grid

QUICK = "psrl: small", "vary: small", "check: small", "solve: small"
LEARNERS: dict[str, dict] = {
    "n_step_sarsa": {"n": 4},
    "monte_carlo": {},
    "sarsa_lambda": {"lambda": 0.9},
    "dyna_q": {"planning_steps": 5},
}
DISCOUNTED: dict[str, dict] = {"r_max": {"known_after": 8}, "mbie_eb": {"beta": 0.4}}
RULES: dict[str, dict] = {
    "sliding_window_ucb": {"window": 500, "c": 0.7},
    "discounted_ucb": {"discount": 0.995, "c": 0.5},
    "discounted_thompson": {"discount": 0.99},
    "exp3": {"gamma": 0.1},
    "moss": {},
}
SARSA = {"learner": "sarsa"} | EPSILON_GREEDY | STEP_SIZE
ROWS = {"small": 1000, "large": 1_000_000}
CHECK = """import functools, my_sarsa, rltestbed
assert rltestbed.check(functools.partial(my_sarsa.train, num_episodes={}), learner="sarsa").verdict == "passes" """
SOLVE = """import rltestbed, yaml
rltestbed.solve(yaml.safe_load(open("config.yaml"))["experiments"]["e"]["environment"], discount=0.99)"""


class Case(NamedTuple):
    feature: str
    size: str
    problem: str
    study: dict
    through: tuple[str, ...] = INTERFACES  # unless a pattern asks for the case
    commands: dict[str, list[str]] | None = None  # Python's arguments, by interface. By default, the study is run


def random_mdp(states: int) -> dict:
    return {"kind": "random_mdp", "states": states, "actions": 4, "branching": 3}


def family(title: str, members: dict[str, dict], small: tuple[str, dict], large: tuple[str, dict]) -> Iterator[Case]:
    """The pipelines take the agents in one study, as their start and figures cost the same whichever agent runs."""
    for size, (problem, keys), runs in ("small", small, 5), ("large", large, 10):
        for name, agent in members.items():
            yield Case(name, size, problem, one_experiment(2, runs, agents={name: agent}, **keys), (PYTHON,))
        yield Case(title, size, problem, one_experiment(2, runs, agents=members, **keys), (SNAKEMAKE, COMMAND))


def agents() -> Iterator[Case]:
    maze = "the Dyna maze, 50 episodes", {"environment": MAZE, "discount": 0.95, "episodes": 50}
    grid = "2,500 states, 10⁵ steps", {"environment": open_grid(50, 50), "discount": 0.99, "steps": 10**5}
    learners = {name: SARSA | {"learner": name} | settings for name, settings in LEARNERS.items()}
    yield from family("all four learners", learners, maze, grid)
    river = "RiverSwim, 5,000 steps", {"environment": {"kind": "river_swim"}, "discount": 0.95, "steps": 5000}
    wide = "100 states, 10⁴ steps", {"environment": random_mdp(100), "discount": 0.95, "steps": 10**4}
    algorithms = {name: {"algorithm": name} | settings for name, settings in DISCOUNTED.items()}
    yield from family("both discounted planners", algorithms, river, wide)
    river = "RiverSwim, 100 episodes of 20", {"environment": OSBAND, "horizon": 20, "episodes": 100}
    wide = "100 states, 50 episodes of 20", {"environment": random_mdp(100), "horizon": 20, "episodes": 50}
    algorithms = {name: {"algorithm": name} for name in ("ucbvi", "optimistic_q", "psrl")}
    yield from family("all three with a horizon", algorithms, river, wide)
    few = "3 arms, 1,000 steps", {"environment": {"kind": "bernoulli_bandit", "arms": 3}, "steps": 1000}
    many = "1,000 arms, 3,000 steps", {"environment": {"kind": "bernoulli_bandit", "arms": 1000}, "steps": 3000}
    yield from family("all five rules", {name: {"explore": name} | keys for name, keys in RULES.items()}, few, many)
    for size, runs in ("small", 1), ("large", 10):
        function = {"python": "my_sarsa.py:train", "learner": "sarsa", "num_episodes": 100}
        keys = {"environment": CLIFF, "discount": 0.9, "episodes": 100, "max_episode_steps": 200}
        yield Case(
            "a function", size, "the cliff, 100 episodes", one_experiment(2, runs, agents={"a": function}, **keys)
        )


def others() -> Iterator[Case]:
    for size, episodes in ("small", 500), ("large", 10**6):
        command = ["-m", "rltestbed", "check", "my_sarsa.py:train", "--learner", "sarsa", f"num_episodes={episodes}"]
        yield Case(
            "check",
            size,
            f"{episodes:,} episodes",
            {},
            commands={COMMAND: command, PYTHON: ["-c", CHECK.format(episodes)]},
        )
    short = {"discount": 0.99, "steps": 1000, "agents": {"a": SARSA}}
    for size, states in ("small", 10), ("large", 100_000):
        commands = {COMMAND: ["-m", "rltestbed", "solve", "config.yaml"], PYTHON: ["-c", SOLVE]}
        study = one_experiment(1, 1, environment=random_mdp(states), **short)
        yield Case("solve", size, f"{states:,} states", study, commands=commands)
    for size, count in ("small", 2), ("large", 20):
        keys = {"environment": {"kind": "deep_sea"}, "vary": {"size": list(range(5, 5 + count))}, "episodes": 500}
        yield Case(
            "vary", size, f"{count} sizes of DeepSea", one_experiment(2, 10, discount=1, agents={"a": SARSA}, **keys)
        )
    for size, rows in ROWS.items():
        mdp = {"kind": "mdp", "start": 0, "transitions": f"../mdp-{size}.csv"}
        yield Case("an MDP's CSV", size, f"{rows:,} rows", one_experiment(2, 2, environment=mdp, **short))
    for size, rows in ROWS.items():
        log = {"kind": "data_bandit", "data": f"../log-{size}.csv", "arm": "arm", "reward": "click"}
        study = one_experiment(2, 100, environment=log, steps=1000, agents={"a": EPSILON_GREEDY})
        yield Case("a bandit's CSV", size, f"{rows:,} rows", study)


def write_data(folder: Path, size: str) -> None:
    """An MDP with 4 actions and 5 outcomes of each, and a log of clicks on 20 arms."""
    rng, rows = np.random.default_rng(0), ROWS[size]
    row, arm = np.arange(rows), rng.integers(20, size=rows)
    outcomes: dict = {"state": row // 20, "action": row // 5 % 4, "to": rng.integers(rows // 20, size=rows)}
    outcomes |= {"probability": 0.2, "reward": rng.normal(size=rows).round(3)}
    pd.DataFrame(outcomes).to_csv(folder / f"mdp-{size}.csv", index=False)
    log = {"arm": np.char.add("advert ", arm.astype(str)), "click": rng.binomial(1, arm / 200)}
    pd.DataFrame(log).to_csv(folder / f"log-{size}.csv", index=False)


def row_of(bench: Bench, case: Case) -> Row:
    folder, study = Folder(bench).holding(case.study), case.study
    example = (PROJECT / "examples" / "my_sarsa.py").read_text("utf-8")
    mended = example.replace("next_action = choose(Q, state,", "next_action = choose(Q, next_state,")
    (folder.path / "my_sarsa.py").write_text(mended, "utf-8")
    runs = "" if case.commands else f", {study['seeds'] * study['runs_per_seed']} runs"
    row = {"What": f"{case.feature}: {case.problem}{runs}"} | dict.fromkeys(INTERFACES, "")
    for interface in case.commands or (INTERFACES if bench.matching.pattern else case.through):
        try:
            folder.cold()
            row[interface] = number(
                folder.seconds(*case.commands[interface]) if case.commands else folder.run(interface)
            )
        except subprocess.SubprocessError as error:
            row[interface] = "failed"
            fault(f"{row['What']}: {interface} failed: {error}")
    shutil.rmtree(folder.path)
    return row


def interfaces(bench: Bench) -> None:
    named = {f"{case.feature}: {case.size}": case for case in [*agents(), *others()]}
    names = QUICK if bench.quick and not bench.matching.pattern else filter(bench.matching.search, named)
    cases = [named[name] for name in names]
    for size in {case.size for case in cases if "CSV" in case.feature}:
        write_data(bench.folder, size)
    note = "Seconds from cold, small and then large. Python draws no figures, and uses one core."
    table("Each feature through each interface", note, (row_of(bench, case) for case in cases))
