"""Where each of a study's files goes."""

from functools import cached_property
from pathlib import Path

from rltestbed.config.experiment import Experiment
from rltestbed.config.outputs import figures_of, table_file, tables_of
from rltestbed.config.study import Study
from rltestbed.core.digests import PACKAGE, digest, package_digest, syntax_digest
from rltestbed.core.plugins import code_of, load_plugin
from rltestbed.simulation.job import Job

# A wheel carries the workflow inside the package; in a checkout, the package is inside the workflow.
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parents[1]
SCRIPTS = PROJECT / "workflow" / "scripts"
STATE = ".rltestbed"


class Layout:
    def __init__(self, study: Study) -> None:
        self.study, self.root = study, study.output
        self.part = ".partial" if study.partial else ""
        self.state = self.root / STATE
        self.report = self.root / f"report{self.part}.md"
        self.html = self.report.with_suffix(".html")
        self.summary = self.root / "tables" / f"summary{self.part}.csv"
        self.provenance = self.root / f"provenance{self.part}.json"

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

    def table_folder(self, experiment: str) -> Path:
        return self.root / "tables" / experiment

    def tables(self, experiment: str) -> list[Path]:
        return [
            self.table_folder(experiment) / table_file(name) for name in tables_of(self.study.experiments[experiment])
        ]

    def latex(self, experiment: str) -> Path:
        return self.table_folder(experiment) / "summary.tex"

    def figures(self, experiment: str) -> list[Path]:
        names, folder = figures_of(self.study.experiments[experiment]), self.root / "figures" / experiment
        return [folder / f"{name}.{suffix}" for name in names for suffix in ("png", "pdf")]

    def section(self, experiment: str) -> Path:
        return self.state / "sections" / f"{experiment}.json"

    def receipt(self, experiment: str) -> Path:
        """Written after the tables, and named by all that they, the figures and the section depend on."""
        return self.state / "receipts" / experiment / self._keys[experiment]

    @cached_property
    def report_receipt(self) -> Path:
        source = self.study.source.file
        return (
            self.state
            / f"report{self.part}"
            / digest(self.study.title, self.study.description, source and source.name, list(self._keys.items()))
        )

    def report_inputs(self) -> list[Path]:
        names = self.study.experiments
        return [path for name in names for path in (*self.tables(name), *self.figures(name), self.section(name))]

    def published(self) -> list[Path]:
        """The files with fixed names, which a file of the user's could also have."""
        names = self.study.experiments
        own = [path for name in names for path in (*self.tables(name), *self.figures(name))]
        return [self.report, self.summary, self.provenance, *own]

    def derived(self) -> list[Path]:
        """All that is made from the run files."""
        receipts = [self.report_receipt, *map(self.receipt, self.study.experiments)]
        return list(dict.fromkeys([*self.published(), *self.report_inputs(), *receipts]))

    def everything(self) -> list[str]:
        return [*map(str, self.derived()), *(path for files in self.run_files.values() for path in files)]

    @cached_property
    def _keys(self) -> dict[str, str]:
        code = package_digest(), [syntax_digest(script) for script in sorted(SCRIPTS.glob("*.py"))]
        return {name: digest(code, _contents(each)) for name, each in self.study.experiments.items()}


def _contents(experiment: Experiment) -> list:
    identities = [jobs[0].setup.identity for jobs in experiment.jobs.values()]
    names = (experiment.table.states, experiment.table.actions) if experiment.is_mdp else None
    appendix = load_plugin(file).code if (file := experiment.appendix) and not file.is_relative_to(PACKAGE) else None
    as_written = repr(dict(experiment.keys))  # order matters here, as it orders the tables
    return [as_written, experiment.seeds, identities, names, appendix, code_of(type(experiment.environment))]
