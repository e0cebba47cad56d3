"""Small ways to run the product, shared by the tests."""

import io
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import yaml

from rltestbed.config.study import Source, build_study
from rltestbed.simulation.run import run_job
from rltestbed.simulation.runfile import RunFile

PROJECT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "start_new_session": True}

GREEDY = {"explore": "epsilon_greedy", "epsilon": 0}
TESTBED = {"kind": "gaussian_bandit"}
CLIFF = {"kind": "gridworld", "map": ["." * 12] * 3 + ["S" + "C" * 10 + "G"]}
MAZE_ROWS = [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."]
MAZE = {"kind": "gridworld", "map": MAZE_ROWS, "step_reward": 0, "goal_reward": 1}
POLITICIAN = yaml.safe_load((PROJECT / "config.yaml").read_bytes())["experiments"]["politician"]["environment"]


def rule_source(name, choice):
    """A plug-in whose rule always returns this expression."""
    method = f"    def choose(self, state, rng):\n        return {choice}\n"
    return f"from rltestbed import Rule\nclass Mine(Rule):\n    name = '{name}'\n{method}"


def epsilon(value, **more):
    return {"explore": "epsilon_greedy", "epsilon": value, **more}


def noiseless(*means, **more):
    return {"kind": "gaussian_bandit", "means": list(means), "noise": 0, **more}


def mdp(transitions, **more):
    return {"kind": "mdp", "start": next(iter(transitions)), "terminal": ["end"], "transitions": transitions, **more}


def experiment_of(environment, agent, plugins=(), **keys):
    entry = {"environment": environment, "agents": {"a": agent}, "seeds": 1, **keys}
    return build_study(Source({"plugins": list(map(str, plugins)), "experiments": {"e": entry}}, {})).experiments["e"]


def table_of(environment):
    return experiment_of(environment, {"learner": "sarsa", "step_size": 1, **GREEDY}, steps=1, discount=0.5).table


def run_file(environment, agent, runs=1, **keys):
    ((job,),) = experiment_of(environment, agent, runs_per_seed=runs, **keys).jobs.values()
    run_job(job, file := io.BytesIO())
    return RunFile(file)


def runs_of(environment, agent, runs=1, **keys):
    """One job's columns."""
    batches = list(run_file(environment, agent, runs, **keys).runs())
    return {name: np.concatenate([batch[name] for batch in batches if name in batch]) for name in batches[0]}


def agrees(values, expected, its_error=0.0):
    """Within four standard errors, which chance exceeds once in 16,000 times."""
    error = np.hypot(np.std(values, ddof=1) / np.sqrt(len(values)), its_error)
    return abs(np.mean(values) - expected) <= 4 * error


class Project:
    """A folder with a study in it, run through the real Snakemake."""

    def __init__(self, folder, config, own_code=False):
        self.folder, self.config, self.code = folder, config, folder if own_code else PROJECT
        self.results = folder / "results"
        folder.mkdir(parents=True, exist_ok=True)
        if own_code:
            shutil.copy(PROJECT / "Snakefile", folder)
            for name in "workflow", "profiles":
                shutil.copytree(PROJECT / name, folder / name)

    def save(self, name="config.yaml"):
        (self.folder / name).write_text(yaml.safe_dump(self.config, sort_keys=False, allow_unicode=True))

    def start(self, *options, command=None, **popen):
        command = command or [BIN / "snakemake", "-s", self.code / "Snakefile"]
        arguments = [*command, "--cores", "1", *options]
        return subprocess.Popen(arguments, cwd=self.folder, **PIPES, **popen)

    def run(self, *options, save=True, fails=False, **more):
        """Returns the run files that were written. The terminal's text is left in `said`."""
        if save:
            self.save()
        before = self.run_files()
        self.said = finish(process := self.start(*options, **more))
        assert (process.returncode != 0) == fails, self.said
        assert "Traceback" not in self.said, self.said
        return sorted(name for name, stamp in self.run_files().items() if before.get(name) != stamp)

    def run_files(self):
        files = self.results.glob("runs/*/*/*.parquet")
        return {
            str(file.relative_to(self.results / "runs")): (file.stat().st_ino, file.stat().st_mtime_ns)
            for file in files
        }

    def published(self, root=None):
        root = root or self.results
        files = [*root.glob("report*.md"), *root.glob("tables/**/*.*"), *root.glob("figures/**/*.*")]
        return {str(file.relative_to(root)): file.read_bytes() for file in files}

    def assert_equals_clean_run(self):
        self.run("--config", "output=clean")
        ours, clean = self.published(), self.published(self.folder / "clean")
        assert [name for name in sorted({*ours, *clean}) if ours.get(name) != clean.get(name)] == []
        shutil.rmtree(self.folder / "clean")


def finish(process, seconds=150):
    """Snakemake can hang on SIGTERM, so a run that overstays is killed outright."""
    try:
        return process.communicate(timeout=seconds)[0]
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def owners(run_files):
    """`experiment/agent/seedN` for each run file."""
    return [name.rpartition("-")[0] for name in run_files]
