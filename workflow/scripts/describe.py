"""An experiment's tables -> its section of the report, and its table for LaTeX."""

import json

from rltestbed.analysis.tables import Tables
from rltestbed.core.files import write_text
from rltestbed.core.identity import save_reads
from rltestbed.pipeline.layout import Layout, appendix_parts
from rltestbed.pipeline.receipts import write_receipt
from rltestbed.report.latex import write_latex
from rltestbed.report.section import tables_needed, write_section


def main(layout: Layout, name: str) -> None:
    experiment = layout.study.experiments[name]
    tables = Tables.read(layout.table_folder(name), tables_needed(experiment))
    write_text(layout.section(name), json.dumps(write_section(experiment, tables)))
    write_text(layout.latex(name), write_latex(experiment, tables))
    step = layout.steps(name)["section"]
    save_reads(layout.reads(layout.root / step.receipt), *appendix_parts(experiment))
    write_receipt(layout.root, step)
