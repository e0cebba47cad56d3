"""An experiment's tables -> one figure, as PNG and PDF."""

from rltestbed.figures.catalogue import draw
from rltestbed.figures.style import save
from rltestbed.pipeline.layout import Layout
from rltestbed.pipeline.receipts import write_receipt


def main(layout: Layout, name: str, figure: str) -> None:
    drawn = draw(figure, layout.study.experiments[name], layout.table_folder(name))
    save(drawn, layout.figure(name, figure))
    write_receipt(layout.root, layout.steps(name)[f"figure {figure}"])
