"""One job's runs -> one run file."""

from pathlib import Path

from rltestbed.core.files import atomic
from rltestbed.core.identity import save_reads
from rltestbed.pipeline.layout import Layout
from rltestbed.simulation.run import run_job


def main(layout: Layout, experiment: str, path: str) -> None:
    job = layout.run_files[experiment][path]
    with atomic(Path(path)) as temporary, temporary.open("wb") as file:
        run_job(job, file)
        save_reads(layout.reads(path), *job.setup.parts)
