"""A study's report, written in this process."""

import io
import re

from rltestbed.analysis.summarise import summarise
from rltestbed.config.study import Source, build_study
from rltestbed.report.document import write_report
from rltestbed.report.section import write_section
from rltestbed.simulation.run import run_job
from rltestbed.simulation.runfile import RunFile


def study_of(experiments, **keys):
    return build_study(Source({"seeds": 2, "runs_per_seed": 100, "experiments": experiments, **keys}, {}))


def tables_of(experiment):
    def run(entrant, job):
        run_job(job, file := io.BytesIO())
        return RunFile(file)

    return summarise(experiment, run)


def report_of(study, **tables):
    """Of these tables, by experiment, or else of new runs."""
    experiments = study.experiments.items()
    return write_report(study, {name: write_section(e, tables.get(name) or tables_of(e)) for name, e in experiments})


def unfolded(report):
    return re.sub(r"<details><summary>(.*?)</summary>.*?</details>", r"\1", report, flags=re.DOTALL)


def line_with(words, report):
    (line,) = (line for line in unfolded(report).splitlines() if words in line)
    return line
