"""One run of a study, apart from Snakemake's scheduling: its plan, its trials, its workers and its closing messages."""

import atexit
import csv
import os
import signal
import sys
import threading
from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar

from filelock import BaseFileLock

from rltestbed.config.experiment import Experiment
from rltestbed.config.study import Source, build_study
from rltestbed.core.errors import under
from rltestbed.core.plugins import leading_run
from rltestbed.pipeline import folder, preflight
from rltestbed.pipeline.fonts import font_warning
from rltestbed.pipeline.layout import Layout, users_appendix
from rltestbed.pipeline.lock import take_lock
from rltestbed.pipeline.plan import Plan
from rltestbed.pipeline.receipts import experiment_of
from rltestbed.pipeline.terminal import Terminal
from rltestbed.pipeline.worker import load_scripts, load_simulation, run_script
from rltestbed.pipeline.workers import Workers
from rltestbed.simulation.job import Setup

FEW_FIGURES = 3  # one worker draws this many before a second could import Matplotlib and draw one


class Runner:
    prepared: ClassVar["Runner | None"] = None  # by `rltestbed run`, before it imports Snakemake

    def __init__(self, source: Source) -> None:
        with leading_run():
            self.study = build_study(source)
            self.layout = Layout(self.study)
            self.plan = Plan(self.layout)
        self.figures_to_draw = sum(step.files[0].startswith("figures/") for step in self.plan.outdated)
        self.terminal = Terminal()
        self.workers = Workers(self.layout, self.terminal.say_once)
        self.lock: BaseFileLock | None = None
        atexit.register(self.stop)

    @classmethod
    def of(cls, source: Source) -> "Runner":
        prepared, cls.prepared = cls.prepared, None
        return prepared if prepared and prepared.study.source == source else cls(source)

    def warm_up(self, cores: int) -> None:
        """While Snakemake plans, one worker compiles the first loop, and another imports what the report needs."""
        plan, workers = self.plan, self.workers
        workers.size = cores
        if workers.workers or not plan.outdated:
            return
        if path := next(iter(plan.runs), None):
            workers.prepare(load_simulation, Path(path).parts[-3], path, scripts=("simulate",))
        if len(workers.workers) < cores:
            scripts = ("summarise", "describe", "report", *(["plot"] if self.figures_to_draw else []))
            workers.prepare(load_scripts, *scripts, scripts=scripts)

    def try_out(self, timeout: float | None = None) -> None:
        """Run the trials that can still find a fault. With `timeout`, give up on one that takes more seconds."""
        self._catch_interrupts()
        trials: dict[tuple[str, str], list[int]] = defaultdict(list)
        pending = set(self.plan.runs.values())
        experiments = [each for each in self.study.experiments.values() if self._is_outdated(each)]
        for experiment in experiments:
            with self.study.source.located(), under("experiments", experiment.name):
                preflight.check_appendix(experiment)
            for number, trial in enumerate(preflight.trials_of(experiment)):
                if not pending.isdisjoint(trial.jobs):
                    plugin = _plugin_in(experiment.name, [trial.setup] if trial.setup else [], trial.keys[-1])
                    trials[experiment.name, plugin].append(number)
        if warning := font_warning(experiments):
            self.terminal.say(warning)
        with ThreadPoolExecutor(self.workers.size) as threads:
            results = [threads.submit(self._try, *key, numbers) for key, numbers in trials.items()]
            try:
                for (name, plugin), result in zip(trials, results, strict=True):
                    doing = plugin or f"the solver (experiment {name})"
                    result.result(timeout)
            except TimeoutError:
                self.workers.stop()
                self.terminal.say(f"Warning: {doing} had not ended a short trial after {timeout:g} s. Is it stuck?")
            except BaseException:
                self.workers.stop()
                raise

    def take_folder(self) -> None:
        """Lock the output folder, and clear it of what is out of date."""
        self.lock = take_lock(self.layout.root)
        self._say_kept(folder.clear(self.plan))

    def keep_edits(self, names: Iterable[str]) -> None:
        self._say_kept(folder.keep_edits(self.layout.root, names))

    def run(self, script: str, log: str, *arguments: Any) -> None:
        plugin = ""
        if script == "simulate":
            name, path = arguments
            plugin = _plugin_in(name, [self.layout.run_files[name][path].setup], Path(path).parent.name)
        elif script in ("summarise", "describe"):  # which check users' learners, and call their appendices
            experiment = self.study.experiments[arguments[0]]
            setups = [jobs[0].setup for jobs in experiment.jobs.values() if script == "summarise"]
            plugin = _plugin_in(experiment.name, setups, appendix=users_appendix(experiment))
        wait = 0.5 if script == "plot" and self.figures_to_draw <= FEW_FIGURES else 0
        self.workers.run(run_script, script, log, *arguments, script=script, plugin=plugin, wait=wait)

    def stop(self) -> None:
        self.workers.stop()
        if self.lock and self.lock.is_locked:
            self.lock.release()

    def finish(self, failed: bool = False) -> None:
        """Stop, and print the closing messages, whether or not there was anything to do."""
        self.workers.stop()
        if self.lock and not failed:
            folder.remove_unfinished(self.layout.root)
        self.stop()
        plan = self.plan
        for name in self.layout.whole.study.experiments:
            if name not in plan.outdated_others:
                self._say_failed_checks(name)
        with_files = {experiment_of(name) for name in plan.manifest.files}
        if behind := [name for name in plan.outdated_others if name in with_files]:
            self.terminal.say(f"Out of date, so in no report until a full run: {', '.join(behind)}")
        if not failed:
            reports = [each.report for each in plan.reports if each.report.exists()]
            where = f"The report is in {reports[-1]}" if reports else "Done."
            self.terminal.say(where if self.lock else f"Nothing to be done. {where}")

    def _is_outdated(self, experiment: Experiment) -> bool:
        return not self.plan.outdated.isdisjoint(self.layout.steps(experiment.name).values())

    def _try(self, experiment: str, plugin: str, numbers: list[int]) -> None:
        with self.study.source.located(), under("experiments", experiment):
            script = "simulate" if plugin else "summarise"
            self.workers.run(preflight.run_trials, experiment, numbers, script=script, plugin=plugin)

    def _say_kept(self, files: list[Path]) -> None:
        if files:
            shown = ", ".join(map(str, files[:3])) + (f" and {len(files) - 3} more" if files[3:] else "")
            self.terminal.say(f"Outputs that may have been edited are written again. The old ones are kept: {shown}")

    def _say_failed_checks(self, experiment: str) -> None:
        path = self.layout.table_folder(experiment) / "checks.csv"
        if path in self.layout.whole.tables(experiment) and path.exists():
            with path.open(encoding="utf-8", newline="") as file:
                failed = [row for row in csv.DictReader(file) if row["verdict"] == "fails"]
            for row in failed:
                agent, detail = (row[column].removeprefix("'") for column in ("agent", "detail"))
                self.terminal.say_once(f"Warning: in {experiment}, {agent} fails its check. {detail}")

    def _catch_interrupts(self) -> None:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, self._interrupt)

    def _interrupt(self, signal_number: int, frame: object) -> None:
        if not self.workers.stopped:
            plugins = self.workers.plugins_running()
            self.workers.stop()
            self.terminal.explained = True
            during = f" while running {', '.join(plugins)}" if plugins else ""
            self.terminal.say(
                f"Interrupted{during}. Finished jobs are kept, and the same command carries on from here."
            )
        sys.exit(128 + signal_number)


def _plugin_in(experiment: str, setups: list[Setup], agent: str = "", appendix: Path | None = None) -> str:
    """How messages name the user's code in a job. It is empty if there is none."""
    files = sorted({*(file for setup in setups for file in setup.plugin_files()), *([str(appendix)] * bool(appendix))})
    names = " and ".join(file.removeprefix(f"{Path.cwd()}{os.sep}") for file in files)
    return f"{names} (experiment {experiment}{f', agent {agent}' if agent else ''})" if files else ""
