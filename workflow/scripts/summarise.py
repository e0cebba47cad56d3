"""An experiment's run files -> its tables."""

from rltestbed.analysis.summarise import summarise
from rltestbed.config.outputs import tables_of
from rltestbed.pipeline.folder import Folder
from rltestbed.pipeline.layout import Layout
from rltestbed.pipeline.receipts import write_receipt
from rltestbed.simulation.runfile import RunFile


def main(layout: Layout, name: str) -> None:
    experiment = layout.study.experiments[name]
    tables = summarise(experiment, lambda entrant, job: RunFile(layout.run_file(name, entrant.group, job), job))
    Folder(layout).clear_experiment(name)
    tables.write(layout.table_folder(name), tables_of(experiment))
    write_receipt(layout, layout.receipt(name), layout.tables(name))
