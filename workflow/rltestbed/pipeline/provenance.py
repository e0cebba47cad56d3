"""The record beside the report: the resolved study, the versions and the commit."""

import platform
import subprocess
from dataclasses import asdict
from importlib.metadata import distributions
from pathlib import Path

from rltestbed.config.experiment import Experiment
from rltestbed.core.digests import package_digest
from rltestbed.pipeline.layout import Layout


def provenance(layout: Layout) -> dict:
    study = layout.study
    metadata = (package.metadata for package in distributions())
    packages = sorted((each["Name"].lower(), each["Version"]) for each in metadata)
    return {
        "study_file": study.source.file.name if study.source.file else None,
        "plugins": study.source.overrides.get("plugins", study.source.data.get("plugins", [])),
        "overrides": study.source.overrides,
        **_commit(study.source.file.parent if study.source.file else Path()),
        "code": package_digest(),
        "versions": {"python": platform.python_version(), **dict(packages)},
        "experiments": {name: _resolved(layout, experiment) for name, experiment in study.experiments.items()},
    }


def _resolved(layout: Layout, experiment: Experiment) -> dict:
    """With `vary`, each case has a problem and agents of its own."""
    analysis = experiment.keys.model_dump(mode="json", include={"title", "tolerance", "tune", "claims", "appendix"})
    cases = [{"varied": case.varied, **_case(layout, case)} for case in experiment.variants]
    return (
        analysis
        | {"metric": experiment.main_metric, "seeds": experiment.seeds}
        | ({"cases": cases} if cases else _case(layout, experiment))
    )


def _case(layout: Layout, case: Experiment) -> dict:
    agents = {}
    for entrant, jobs in case.jobs.items():
        files = [layout.run_file(case.name, entrant.group, job).relative_to(layout.root).as_posix() for job in jobs]
        agents[entrant.name] = {"settings": jobs[0].setup.agent_settings(), "run_files": files}
    problem = {"environment": case.environment.recorded(), "environment_identity": case.environment.identity()}
    return problem | asdict(case.protocol) | {"agents": agents}


def _commit(folder: Path) -> dict:
    """That of the repository which holds the study file, if there is one."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", "-C", folder, *arguments], capture_output=True, text=True, check=True).stdout

    try:
        return {"commit": git("rev-parse", "HEAD").strip(), "uncommitted_changes": bool(git("status", "-suno"))}
    except (OSError, subprocess.CalledProcessError):
        return {"commit": None, "uncommitted_changes": None}
