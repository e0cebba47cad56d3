"""A user's folder, and the commands that they run in it. “Cold” means no results and no compiled code."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import psutil
import yaml

from bench import OURS, Bench, Variables

SNAKEMAKE, COMMAND, PYTHON = INTERFACES = "Snakemake", "The command", "Python"
SIMULATE = """import rltestbed, yaml
with open("config.yaml", encoding="utf-8") as file:
    study = yaml.safe_load(file)
for entry in study["experiments"].values():
    rltestbed.simulate(**{"seeds": study["seeds"], "runs_per_seed": study["runs_per_seed"], **entry})"""


class Folder:
    def __init__(self, bench: Bench, commit: str = OURS, variables: Variables | None = None) -> None:
        self.path, self.tree = Path(tempfile.mkdtemp(dir=bench.folder)), bench.commits[commit]
        own = {"PYTHONPATH": str(self.tree / "workflow"), "RLTESTBED_CACHE": str(self.path / "cache")}
        self.variables = os.environ | (bench.first_processor()[1] if variables is None else variables) | own

    def default_study(self, *experiments: str) -> dict:
        """This commit's own, or these experiments of it."""
        study = yaml.safe_load((self.tree / "config.yaml").read_text("utf-8"))
        return study | (
            {"experiments": {name: study["experiments"][name] for name in experiments}} if experiments else {}
        )

    def holding(self, study: dict) -> Self:
        (self.path / "config.yaml").write_text(yaml.safe_dump(study, sort_keys=False), "utf-8")
        return self

    def cold(self) -> Self:
        for name in "results", "cache":
            shutil.rmtree(self.path / name, ignore_errors=True)
        return self

    def run(self, interface: str = SNAKEMAKE, cores: int = 2) -> float:
        """The seconds that the study takes."""
        return self.seconds(*self._arguments(interface, cores))

    def seconds(self, *arguments: str) -> float:
        """Of Python, with these arguments."""
        started = time.perf_counter()
        with self._running(arguments):
            pass
        return time.perf_counter() - started

    def peak_megabytes(self, cores: int = 2) -> float:
        """Of the study's largest process, sampled 200 times a second."""
        peak = 0
        with self._running(self._arguments(SNAKEMAKE, cores)) as process:
            while process.poll() is None:
                with suppress(psutil.Error):
                    peak = max(peak, *(each.memory_info().rss for each in [process, *process.children(True)]))
                time.sleep(0.005)
        return peak / 2**20

    def _arguments(self, interface: str, cores: int) -> tuple[str, ...]:
        return {
            SNAKEMAKE: ("-m", "snakemake", "--snakefile", str(self.tree / "Snakefile"), "--cores", str(cores)),
            COMMAND: ("-m", "rltestbed", "run", "--cores", str(cores)),
            PYTHON: ("-c", SIMULATE),
        }[interface]

    @contextmanager
    def _running(self, arguments: tuple[str, ...]) -> Iterator[psutil.Popen]:
        log = self.path / "terminal"
        with log.open("w") as terminal:
            options = {"cwd": self.path, "env": self.variables, "stdout": terminal, "stderr": terminal}
            with psutil.Popen([sys.executable, *arguments], **options) as process:
                yield process
        if process.returncode:
            raise subprocess.SubprocessError(log.read_text("utf-8", "replace")[-2000:])


def one_experiment(seeds: int, runs: int, **experiment: object) -> dict:
    return {"seeds": seeds, "runs_per_seed": runs, "experiments": {"e": experiment}}
