"""One job's runs -> one run file."""

from pathlib import Path

from rltestbed.core.files import atomic
from rltestbed.pipeline.layout import Layout
from rltestbed.simulation.run import run_job


def main(layout: Layout, experiment: str, path: str) -> None:
    with atomic(Path(path)) as temporary, temporary.open("wb") as file:
        run_job(layout.run_files[experiment][path], file)
