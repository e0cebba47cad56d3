"""An experiment's run files -> its tables."""

import sys
from collections import deque
from pathlib import Path

from rltestbed.analysis.summarise import summarise
from rltestbed.config.agents import Entrant
from rltestbed.config.outputs import tables_of
from rltestbed.core.errors import StudyError
from rltestbed.core.identity import save_reads
from rltestbed.pipeline.layout import Layout, appendix_parts
from rltestbed.pipeline.receipts import write_receipt
from rltestbed.pipeline.worker import main_of
from rltestbed.simulation.job import Job
from rltestbed.simulation.runfile import RunFile


def main(layout: Layout, name: str) -> None:
    def open_runs(entrant: Entrant, job: Job) -> RunFile:
        return RunFile(layout.run_file(name, entrant.group, job), job)

    experiment = layout.study.experiments[name]
    try:
        tables = summarise(experiment, open_runs)
    except StudyError:
        if not (damaged := [path for path, job in layout.run_files[name].items() if is_damaged(Path(path), job)]):
            raise
        for path in damaged:
            print(f"{path} is damaged, and is simulated again.", file=sys.stderr)
            main_of("simulate")(layout, name, path)
        tables = summarise(experiment, open_runs)
    tables.write(layout.table_folder(name), tables_of(experiment))
    step = layout.steps(name)["tables"]
    save_reads(layout.reads(layout.root / step.receipt), *appendix_parts(experiment))
    write_receipt(layout.root, step)


def is_damaged(path: Path, job: Job) -> bool:
    try:
        file = RunFile(path, job)
        deque(file.runs(), maxlen=0)
        file.curves()
    except StudyError:
        return True
    return False
