"""Whole pipelines, timed as users run them. “Cold” means no results and no compiled code."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

import rltestbed
import textbook
from inner_loops import best_time, check_agreement, product
from rltestbed.config.reader import read_yaml
from rltestbed.environments.kinds.mdp import WrittenMdp
from rltestbed.exact.optimal import optimum
from workloads import CLIFF, DISCOUNT, Workload, random_mdp

PROJECT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent
COMMANDS = {"snakemake": [BIN / "snakemake", "-s", PROJECT / "Snakefile"], "rltestbed run": [BIN / "rltestbed", "run"]}
FROM_PYTHON = """import json, rltestbed
study = json.load(open("config.yaml"))
for entry in study["experiments"].values():
    rltestbed.simulate(**{"seeds": study["seeds"], "runs_per_seed": study["runs_per_seed"], **entry})"""
TESTBED = {"kind": "gaussian_bandit"}
EPSILON = {"explore": "epsilon_greedy", "epsilon": 0.1}


class Cost(NamedTuple):
    wall: float
    own_cpu: float  # of the process that was started, without its workers
    megabytes: float  # the peak of the largest process


class Study:
    def __init__(self, config: dict) -> None:
        self.config, self.temporary = config, tempfile.TemporaryDirectory()
        self.folder = Path(self.temporary.name)

    def run(self, interface: str = "snakemake", cores: int = 2) -> Cost:
        (self.folder / "config.yaml").write_text(json.dumps(self.config, ensure_ascii=False))
        command = (
            [*COMMANDS[interface], "--cores", str(cores)]
            if interface in COMMANDS
            else [sys.executable, "-c", FROM_PYTHON]
        )
        environment = os.environ | {"RLTESTBED_CACHE": str(self.folder / "cache")}
        started, peak, cpu = time.perf_counter(), 0.0, 0.0
        with (self.folder / "terminal").open("w+") as terminal:
            process = subprocess.Popen(command, cwd=self.folder, env=environment, stderr=terminal)
            watched = psutil.Process(process.pid)
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired, psutil.NoSuchProcess, OSError):
                    cpu = sum(watched.cpu_times()[:2])
                    peak = max(peak, *map(_peak_megabytes, [watched, *watched.children()]))
                    process.wait(0.2)
        if process.returncode:
            raise SystemExit((self.folder / "terminal").read_text())
        return Cost(time.perf_counter() - started, cpu, peak)

    def forget(self, *folders: str) -> "Study":
        for folder in folders:
            shutil.rmtree(self.folder / folder, ignore_errors=True)
        return self

    def seconds_in(self, rule: str) -> float:
        return sum(float(log.read_text().split()[0]) for log in self.folder.glob(f"results/logs/{rule}/**/*.log"))


def _peak_megabytes(process: psutil.Process) -> float:
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM")), 0.0)


def row(what: str, value: str) -> None:
    print(f"| {what} | {value} |", flush=True)


def one_experiment(seeds: int, runs: int, steps: int, agents: dict, **more: object) -> Study:
    experiment = {"environment": TESTBED, "steps": steps, "agents": agents, **more}
    return Study({"seeds": seeds, "runs_per_seed": runs, "experiments": {"e": experiment}})


def article() -> None:
    """The first article's two figures. The textbook loop does one run in 20, and its time is scaled up."""
    config = read_yaml(PROJECT / "config.yaml")
    config["experiments"] = {name: config["experiments"][name] for name in ("epsilon_greedy", "optimistic_initial")}
    study, loop = Study(config), 0.0
    times = {
        interface: min(study.forget("results", "cache").run(interface).wall for _ in range(3))
        for interface in [*COMMANDS, "Python"]
    }
    study.run()
    np.random.seed(0)
    for name, tables in rltestbed.load(study.folder / "results").items():
        for agent in tables.agents.itertuples():
            step_size = None if agent.step_size == "sample_average" else float(agent.step_size)
            settings = {"epsilon": agent.epsilon, "initial_value": agent.initial_value, "step_size": step_size}
            started = time.perf_counter()
            theirs = textbook.bandit(100, int(config["experiments"][name]["steps"]), **settings)
            loop += 20 * (time.perf_counter() - started)
            check_agreement(agent.agent, tables.runs.reward[tables.runs.agent == agent.agent], theirs)
    row("The first article's two figures, as a textbook loop (simulation alone)", f"{loop:.0f} s")
    for interface, wall in times.items():
        row(f"The same from cold, through {interface}", f"{wall:.1f} s, {loop / wall:.0f}×")


def gymnasium() -> None:
    agent = {"learner": "q_learning", "step_size": 0.1, **EPSILON}
    ours, _, rewards, _ = product(Workload("cliff", CLIFF, agent, 500, 4000))
    np.random.seed(0)
    seconds, theirs = best_time(lambda: textbook.gymnasium_cliff(50, 4000, 0.1, 0.1, DISCOUNT), 1)
    check_agreement("Gymnasium", rewards, theirs)
    row("The Q-learning loop on the cliff, against a Gymnasium loop, one core", f"{seconds / 200_000 / ours:.0f}×")


def default_study() -> None:
    study = Study(read_yaml(PROJECT / "config.yaml"))
    cold = study.run()
    stages = {rule: study.seconds_in(rule) for rule in ("simulate", "summarise", "plot", "describe")}
    nothing = min(study.run().wall for _ in range(3))
    study.config["experiments"]["ucb"]["agents"]["more"] = {"explore": "ucb", "c": 1}
    one_more = study.run().wall
    del study.config["experiments"]["ucb"]["agents"]["more"]
    warm = study.forget("results").run()
    row("The default study from cold", f"{cold.wall:.1f} s")
    row("The same with compiled code at hand", f"{warm.wall:.1f} s")
    row("One more agent in one experiment, until the report is updated", f"{one_more:.1f} s")
    row("Nothing to do", f"{nothing:.1f} s")
    split = {
        "start-up": nothing,
        "scheduling": cold.own_cpu - nothing,
        "compilation": stages["simulate"] - study.seconds_in("simulate"),
    }
    split |= {
        "simulation": study.seconds_in("simulate"),
        "summaries": stages["summarise"],
        "figures": stages["plot"],
        "report": stages["describe"],
    }
    row(
        "The cold run's seconds, added over both cores",
        ", ".join(f"{name} {seconds:.1f}" for name, seconds in split.items()),
    )


def interfaces() -> None:
    small, agent = {"a": EPSILON}, {"a": {"learner": "sarsa", "step_size": 0.1, **EPSILON}}
    studies = {
        "2 arms, 10⁵ steps": one_experiment(1, 100, 1000, small, environment=TESTBED | {"arms": 2}),
        "1,000 arms under UCB, 2·10⁷ steps": one_experiment(
            4, 500, 10_000, {"a": {"explore": "ucb", "c": 1}}, environment=TESTBED | {"arms": 1000}
        ),
        "10,000 states, 2·10⁷ steps": one_experiment(
            4,
            5,
            10**6,
            agent,
            environment={"kind": "gridworld", "slip": 0.1, "map": ["S" + "." * 99, *["." * 100] * 98, "." * 99 + "G"]},
            discount=0.99,
        ),
    }
    for name, study in studies.items():
        times = [f"{each} {study.forget('results', 'cache').run(each).wall:.1f} s" for each in [*COMMANDS, "Python"]]
        row(f"From cold: {name}", ", ".join(times))


def two_cores() -> None:
    """At two lengths, as starting and drawing take a few seconds that a second core cannot share."""
    agents = {"a": EPSILON | {"epsilon": [0.01, 0.03, 0.1, 0.3]}, "b": {"explore": "ucb", "c": [1, 2]}}
    for steps in 200_000, 500_000:
        study, work = one_experiment(8, 500, steps, agents), f"{6 * 8 * 500 * steps / 1e9:g}·10⁹ steps"
        one, two = (study.forget("results", "cache").run(cores=cores).wall for cores in (1, 2))
        row(f"Two cores against one, on {work} from cold", f"{one:.0f} s against {two:.0f} s, {one / two:.2f}×")


def memory() -> None:
    for name, runs in ("one long run", 1), ("100,000 short runs", 100_000):
        bandit = one_experiment(1, runs, 10**9 // runs, {"a": EPSILON}).run(cores=1)
        agent = {"a": {"learner": "q_learning", "step_size": 0.1, **EPSILON}}
        cliff = one_experiment(1, runs, 10**9 // runs, agent, environment=CLIFF, discount=0.9).run(cores=1)
        row(
            f"Peak memory for 10⁹ steps as {name}, summary and figures included",
            f"bandit {bandit.megabytes:.0f} MB, cliff {cliff.megabytes:.0f} MB",
        )


def scale() -> None:
    agents = {"a": EPSILON | {"epsilon": np.linspace(0.01, 0.1, 10).round(2).tolist()}}
    few = one_experiment(100, 500, 100, agents).run()
    study = one_experiment(1000, 500, 100, agents)
    many = study.run()
    row(
        "10,000 jobs against 1,000, from cold",
        f"{many.wall:.0f} s against {few.wall:.0f} s, {many.wall / few.wall:.1f}×",
    )
    row("Peak memory with 10,000 jobs (5 million runs), summary included", f"{many.megabytes:.0f} MB")
    row("Nothing to do, with 10,000 jobs", f"{study.run().wall:.1f} s")


def solver() -> None:
    table = WrittenMdp.parse({key: value for key, value in random_mdp(10_000, 4).items() if key != "kind"}).table
    row(
        "Q* of a random MDP of 10,000 states and 4 actions, discount 0.99",
        f"{best_time(lambda: optimum(table, 0.99), 1)[0]:.2f} s",
    )


PARTS = article, gymnasium, default_study, interfaces, two_cores, memory, scale, solver
