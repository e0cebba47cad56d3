"""The one object through which the Snakefile and its rules reach the package, and all that knows of Snakemake."""

import atexit
import gc
import os
import pickle
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from rltestbed.config.study import Source, build_study
from rltestbed.core.digests import digest
from rltestbed.core.errors import StudyError
from rltestbed.core.files import atomic, write_text
from rltestbed.core.plugins import follow_run
from rltestbed.pipeline import resources
from rltestbed.pipeline.layout import Layout
from rltestbed.pipeline.options import plain_options
from rltestbed.pipeline.receipts import MANIFEST, Step
from rltestbed.pipeline.runner import Runner
from rltestbed.pipeline.source import overrides_of, read_source
from rltestbed.pipeline.worker import run_script
from rltestbed.pipeline.workers import FIXED_HASH_SEED
from rltestbed.simulation.job import Setup

DRY_RUN_TIMEOUT = 10  # seconds


class Pipeline:
    """Reading the Snakefile changes nothing in the output folder. That waits for `start`."""

    def __init__(self, workflow: Any, config: dict) -> None:
        gc.freeze()  # Snakemake's own objects stay for good, so collections and the exit need not visit them
        self.workflow, self.is_module = workflow, not workflow.modifier.is_main_snakefile()
        self.in_job = not workflow.is_main_process  # on a cluster, or without force-use-threads
        self.snapshot_variable = f"RLTESTBED_STUDY_{digest(repr(config) if self.is_module else '')}"
        self.started = self.ended = False
        self.is_plain = not (self.in_job or self.is_module) and (bool(Runner.prepared) or _is_plain_command())
        with _explaining():
            if self.in_job:
                follow_run()
                snapshot = os.environ.get(self.snapshot_variable)
                self.layout = Layout(
                    build_study(pickle.loads(Path(snapshot).read_bytes()) if snapshot else self._source(config))
                )
                self.reports = list(dict.fromkeys([self.layout, self.layout.whole]))
            else:
                self.runner = Runner.of(self._source(config))
                self.layout, self.reports = self.runner.layout, self.runner.plan.reports
                self._prepare()

    def targets(self) -> list[str]:
        """With nothing to do, only the manifest, which no rule makes."""
        return self.needed([*self.layout.everything(), self.reports[-1].report]) or [str(self.layout.root / MANIFEST)]

    def needed(self, files: Iterable[Path | str]) -> list[str]:
        """A plain run shows Snakemake only the files to be written, as it is slow to go through all the others.

        An option such as --forceall or --dag needs every one.
        """
        return [file for file in map(str, files) if not self.is_plain or file in self.runner.plan.to_write]

    def trigger(self, step: Step) -> list[str]:
        """An input that is newer than a step's files if they are out of date, which time stamps cannot tell."""
        outdated = not self.in_job and step in self.runner.plan.outdated
        return [self._trigger_file] if outdated and any(map(Path.exists, self.layout.files(step))) else []

    def figure_inputs(self, wildcards: Any) -> list[str]:
        """Tables that are written again with the same numbers do not redraw a current figure."""
        from snakemake.io import ancient

        step = self.layout.steps(wildcards.experiment)[f"figure {wildcards.figure}"]
        tables = list(map(str, self.layout.tables(wildcards.experiment)))
        return [*tables, *self.trigger(step)] if self.in_job or step in self.runner.plan.outdated else ancient(tables)

    def trigger_if_damaged(self, wildcards: Any) -> list[str]:
        path = self._run_file(wildcards)
        return [self._trigger_file] if not self.in_job and path in self.runner.plan.runs and Path(path).exists() else []

    def priority(self, wildcards: Any) -> int:
        """One job of each compiled loop goes first, so that workers do not compile the same one."""
        return int(not self.in_job and self._run_file(wildcards) in self._first_of_each_loop)

    def minutes(self, wildcards: Any, attempt: int) -> int | None:
        return resources.minutes(self._setup(wildcards), attempt) if self._on_cluster else None

    def megabytes(self, wildcards: Any, attempt: int) -> int:
        return resources.megabytes(self._setup(wildcards), attempt)

    def group(self, wildcards: Any) -> str | None:
        return resources.group(self._setup(wildcards)) if self._on_cluster else None

    def threads(self, step: Step | None = None) -> Callable[[Any], int]:
        """Always one. Snakemake asks again just before a job starts, which is the only hook that a module has."""

        def one(wildcards: Any) -> int:
            if self._executing:
                self.start()
                if step:  # during a long run, an editor may have saved the old report again
                    self.runner.keep_edits(step.files)
            return 1

        return one

    def start(self) -> None:
        if self.started or not self._executing:
            return
        workflow = self.workflow
        self.started = self.ended = True  # if it cannot start, no closing message follows the error
        with _explaining():
            self.runner.try_out()
            self.runner.take_folder()
            self._take_snapshot()
        self.ended = False
        if "_trigger_file" in vars(self):
            os.utime(self._trigger_file, (1, 1))  # its work is done, and Snakemake wants outputs newer than inputs
        if workflow.local_exec and not self.is_module:
            # The limit protects a cluster's queue. Even a high one leaves a timer for each job, which wakes
            # the scheduler every second from then on, so that a study's time grows with the square of its size.
            workflow.scheduler.job_rate_limiter = None
        elif workflow.executor_plugin.name == "slurm" and workflow.executor_settings.status_command == "squeue":
            from rltestbed.pipeline.slurm import follow_jobs

            runs = self.runner.plan.runs
            follow_jobs(workflow.scheduler._executor, lambda job: all(str(file) in runs for file in job.output))

    def run(self, script: str, log: Any, *arguments: Any) -> None:
        """Call `main` in workflow/scripts/<script>.py."""
        if self.in_job:
            return run_script(self.layout, script, str(log), *arguments)
        try:
            return self.runner.run(script, str(log), *arguments)
        except StudyError as error:
            if not self.runner.workers.stopped:
                self.runner.terminal.error(str(error))
            raise StudyError(str(error)) from None

    def finish(self, failed: bool = False) -> None:
        if self._executing and not self.ended:
            self.ended = True
            self.runner.finish(failed)

    def _prepare(self) -> None:
        from snakemake.utils import available_cpu_count

        workflow, runner = self.workflow, self.runner
        limits, settings = workflow.resource_settings, workflow.output_settings
        if limits.cores is None and limits.nodes is None and not self.is_module:
            # `cores: all` in the workflow's profile would override the user's own profile.
            limits.cores = available_cpu_count()
            workflow.register_resource("_cores", limits.cores)
        cores = min((limits.local_cores if limits.nodes else limits.cores) or 1, available_cpu_count())
        runner.workers.size = cores
        if settings.dryrun:
            runner.try_out(DRY_RUN_TIMEOUT)
            runner.stop()
        elif not self.is_module:
            runner.warm_up(cores)
            if not settings.verbose:
                runner.terminal.attach(when_up_to_date=self.finish)
        # Snakemake calls no hook of a module, and none at all if there is nothing to do.
        atexit.register(lambda: self.finish(failed=self.is_module or self.started))

    def _source(self, config: dict) -> Source:
        """The study file is read afresh, as Snakemake's reading merges files and loses what was typed."""
        settings, default = self.workflow.config_settings, Path(str(self.workflow.current_basedir), "config.yaml")
        if not self.is_module:
            return read_source(settings.configfiles, overrides_of(settings.config_args or []), default)
        if "experiments" in config and "configfile" not in config:
            return Source(dict(config), {})
        return read_source([], config, default)

    def _take_snapshot(self) -> None:
        """Jobs in other processes get the study as it is now, so that it can be edited while they are queued."""
        snapshot = self.layout.state.absolute() / "study.pickle"
        with atomic(snapshot) as temporary:
            temporary.write_bytes(pickle.dumps(self.layout.study.source))
        os.environ.update(FIXED_HASH_SEED | {self.snapshot_variable: str(snapshot)})
        if not self.is_module:
            self.workflow.config_settings.configfiles = []  # or each job's Snakemake would parse them again

    @property
    def _executing(self) -> bool:
        workflow = self.workflow
        return not self.in_job and workflow.scheduler is not None and not (workflow.dryrun or workflow.touch)

    @property
    def _on_cluster(self) -> bool:
        return self.workflow.resource_settings.nodes is not None or self.workflow.remote_exec

    @cached_property
    def _trigger_file(self) -> str:
        path = Path(".snakemake", "rltestbed", digest(str(self.layout.root.resolve())))
        files = map(Path, self.runner.plan.to_write)
        newest = max([time.time(), *(file.stat().st_mtime + 1 for file in files if file.exists())])
        write_text(path, os.urandom(8).hex())  # Snakemake ignores a newer file with the same contents
        os.utime(path, (newest, newest))
        return str(path)

    @cached_property
    def _first_of_each_loop(self) -> set[str]:
        return set({resources.loop_of(job.setup): path for path, job in self.runner.plan.runs.items()}.values())

    def _run_file(self, wildcards: Any) -> str:
        return str(self.layout.root / "runs" / wildcards.experiment / wildcards.agent / f"{wildcards.job}.parquet")

    def _setup(self, wildcards: Any) -> Setup:
        path, jobs = self._run_file(wildcards), self.layout.run_files.get(wildcards.experiment, {})
        if path not in jobs:
            cure = "If a plug-in or a data file changed while the study ran, run it again."
            raise StudyError(f"{path} is not part of the study. {cure}")
        return jobs[path].setup


def _is_plain_command() -> bool:
    command, *arguments = sys.argv
    is_snakemake = "snakemake" in (Path(command).stem, Path(command).parent.name)  # the latter with python -m
    return is_snakemake and bool(plain_options(arguments, "-s", "--snakefile", "--configfile"))


@contextmanager
def _explaining() -> Iterator[None]:
    """Snakemake would add a traceback to an exception, and can drop the message of an exit."""
    try:
        yield
    except (StudyError, OSError) as error:
        cause = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        print(f"Error: {cause}", file=sys.stderr)
        sys.exit(1)
