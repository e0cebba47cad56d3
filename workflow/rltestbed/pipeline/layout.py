"""Where each of a study's files goes, and what it depends on."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from rltestbed.config.experiment import Experiment
from rltestbed.config.figures import figure_keys
from rltestbed.config.outputs import table_file, tables_of
from rltestbed.config.study import Study
from rltestbed.core.digests import digest, package_digest
from rltestbed.core.plugins import Plugin, load_plugin, plugin_of
from rltestbed.environments.environment import Mdp
from rltestbed.pipeline.definitions import WORDS
from rltestbed.pipeline.fonts import fonts_needed
from rltestbed.pipeline.paths import PACKAGE, SCRIPTS
from rltestbed.pipeline.receipts import STATE, Step, checksum
from rltestbed.simulation.job import Job


class Layout:
    def __init__(self, study: Study) -> None:
        self.study, self.root = study, study.output
        self.part = ".partial" if study.partial else ""
        self.state = self.root / STATE
        self.report = self.root / f"report{self.part}.md"
        self.html = self.report.with_suffix(".html")
        self.summary = self.root / "tables" / f"summary{self.part}.csv"
        self.provenance = self.root / f"provenance{self.part}.json"
        self._steps: dict[str, dict[str, Step]] = {}

    @cached_property
    def whole(self) -> "Layout":
        """The layout without `only`."""
        study = self.study
        return Layout(replace(study, partial=False, experiments=study.all_experiments)) if study.partial else self

    def run_file(self, experiment: str, group: str, job: Job) -> Path:
        return self.root / "runs" / experiment / group / job.file_name

    @cached_property
    def run_files(self) -> dict[str, dict[str, Job]]:
        return {
            name: {
                str(self.run_file(name, entrant.group, job)): job for entrant, jobs in each.jobs.items() for job in jobs
            }
            for name, each in self.study.experiments.items()
        }

    def reads(self, output: Path | str) -> Path:
        """The record of what users' code read while it made a run file, or the files of a receipt."""
        return self.state / "reads" / Path(output).relative_to(self.root).with_suffix(".json")

    def table_folder(self, experiment: str) -> Path:
        return self.root / "tables" / experiment

    def tables(self, experiment: str) -> list[Path]:
        names = tables_of(self.study.experiments[experiment])
        return [self.table_folder(experiment) / table_file(name) for name in names]

    def latex(self, experiment: str) -> Path:
        return self.table_folder(experiment) / "summary.tex"

    def figure(self, experiment: str, figure: str) -> list[Path]:
        return [self.root / "figures" / experiment / f"{figure}.{suffix}" for suffix in ("png", "pdf")]

    def section(self, experiment: str) -> Path:
        return self.state / "sections" / f"{experiment}.json"

    def steps(self, experiment: str) -> dict[str, Step]:
        """From its run files to its section of the report: `tables`, `section`, and `figure NAME` for each."""
        if experiment not in self._steps:
            self._steps[experiment] = {
                step: self._step(f"receipts/{experiment}/{step}", key, files)
                for step, key, files in self._step_keys(self.study.experiments[experiment])
            }
        return self._steps[experiment]

    @cached_property
    def experiment_steps(self) -> list[Step]:
        return [step for name in self.study.experiments for step in self.steps(name).values()]

    @cached_property
    def report_step(self) -> Step:
        study, file = self.study, self.study.source.file
        key = digest(study.title, study.description, [*study.parts.items()], file and file.name, self.experiment_steps)
        return self._step(f"report{self.part}", key, [self.report, self.html, self.summary, self.provenance])

    def files(self, *steps: Step) -> list[Path]:
        return [self.root / name for step in steps for name in step.files]

    def everything(self) -> list[str]:
        derived = self.files(*self.experiment_steps, self.report_step)
        return [*map(str, derived), *(path for files in self.run_files.values() for path in files)]

    def _step(self, name: str, key: str, files: Iterable[Path]) -> Step:
        return Step(f"{STATE}/{name}.json", key, tuple(file.relative_to(self.root).as_posix() for file in files))

    def _step_keys(self, experiment: Experiment) -> Iterable[tuple[str, str, list[Path]]]:
        """Each step's key leaves out what cannot reach its files, so that a new title or claim redraws nothing."""
        name, keys = experiment.name, experiment.keys
        runs = digest(_code(), experiment.seeds, [*experiment.looks.items()], [*map(_contents, experiment.cases)])

        def key(without: set[str], *more: object) -> str:
            return digest(runs, repr({key: value for key, value in keys if key not in without}), more)  # order counts

        appendix = [plugin.code for plugin in appendix_parts(experiment)]
        yield "tables", key(set() if keys.appendix else WORDS | {"figures"}, appendix), self.tables(name)
        yield "section", key(set(), appendix), [self.section(name), self.latex(name)]
        claimed = sorted({agent for claim in keys.claims for agent in (claim.agent, claim.beats) if agent})
        drawn = key(WORDS | {"figures", "claims", "appendix"}, claimed, fonts_needed(experiment))
        for figure in figure_keys(experiment):
            yield f"figure {figure.name}", digest(drawn, repr(figure)), self.figure(name, figure.name)


def users_appendix(experiment: Experiment) -> Path | None:
    return file if (file := experiment.appendix) and not file.is_relative_to(PACKAGE) else None


def appendix_parts(experiment: Experiment) -> list[Plugin]:
    return [load_plugin(file)] if (file := users_appendix(experiment)) else []


@cache
def _code() -> str:
    return digest(package_digest(), [checksum(script) for script in sorted(SCRIPTS.glob("*.py"))])


def _contents(case: Experiment) -> list:
    """Names of states and arms change no run, but they do change the tables."""
    environment = case.environment
    names = (environment.table.states, environment.table.actions) if isinstance(environment, Mdp) else None
    identities = [jobs[0].setup.identity for jobs in case.jobs.values()]
    plugin = plugin_of(type(environment))
    return [identities, environment.identity(), repr(environment.recorded()), names, plugin and plugin.code]
