"""All sections and tables -> the report, the overall summary and the provenance."""

import json

import pandas as pd

from rltestbed.analysis.tables import read_csv, write_table
from rltestbed.core.files import write_text
from rltestbed.pipeline.folder import record_checksums
from rltestbed.pipeline.layout import Layout
from rltestbed.pipeline.provenance import provenance
from rltestbed.pipeline.receipts import write_receipt
from rltestbed.report.document import write_report
from rltestbed.report.page import write_page


def main(layout: Layout, partial: bool) -> None:
    layout = layout if partial else layout.whole
    names = layout.study.experiments
    write_table(pd.concat(read_csv(layout.table_folder(name) / "summary.csv") for name in names), layout.summary)
    sections = {name: json.loads(layout.section(name).read_bytes()) for name in names}
    markdown = write_report(layout.study, sections)
    write_text(layout.report, markdown)
    write_text(layout.html, write_page(layout.study, markdown, layout.root))
    write_text(layout.provenance, json.dumps(provenance(layout), indent=1, ensure_ascii=False) + "\n")
    write_receipt(layout.root, layout.report_step)
    record_checksums(layout.root)
