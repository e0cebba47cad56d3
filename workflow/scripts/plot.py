"""An experiment's tables -> one figure, as PNG and PDF."""

from rltestbed.figures.catalogue import draw
from rltestbed.figures.style import save
from rltestbed.pipeline.layout import Layout


def main(layout: Layout, name: str, figure: str) -> None:
    drawn = draw(figure, layout.study.experiments[name], layout.table_folder(name))
    save(drawn, [path for path in layout.figures(name) if path.stem == figure])
