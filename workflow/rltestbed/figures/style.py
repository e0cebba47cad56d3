"""The style that all figures share, and how they are shown and saved."""

import io
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure

from rltestbed.core.files import atomic

SCREEN_DPI, PRINT_DPI = 150, 300
INK, GREY = "#222222", "#888888"
EXACT: dict[str, Any] = {"color": INK, "linestyle": (0, (5, 2)), "linewidth": 1.0}
RANDOM: dict[str, Any] = {"color": GREY, "linestyle": (0, (5, 2, 1, 2)), "linewidth": 1.0}
OWN_LIMIT: dict[str, Any] = {"linestyle": (0, (1, 1.2)), "linewidth": 1.6}

PLAIN_TEXT: dict[Any, Any] = {"text.parse_math": False, "text.usetex": False}  # a label is text, even with a $ in it
STYLE: dict[Any, Any] = {
    **dict.fromkeys(("axes.titlesize", "axes.labelsize", "xtick.labelsize", "ytick.labelsize"), "medium"),
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # a fixed place spares a search at every draw
    "axes.titlepad": 4,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#555555",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#ececec",
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "legend.fontsize": "medium",
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType, as journals refuse Type 3
    "ps.fonttype": 42,  # which Matplotlib also reads for a PDF: with 3, it embeds each font twice
    "pdf.use14corefonts": False,
    "savefig.bbox": "standard",
    "savefig.dpi": "figure",
}


@contextmanager
def styled(style: dict[Any, Any]) -> Iterator[None]:
    """Use this style, and leave the user's own alone."""
    with mpl.rc_context(style), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph")  # planning warns once, with the cure
        yield


class StyledFigure(Figure):
    """A figure that keeps its style whenever it is drawn, and that a notebook shows without pyplot."""

    style: dict[Any, Any] = STYLE

    def draw(self, renderer: RendererBase) -> None:
        with styled(self.style):
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        logging.getLogger("fontTools").setLevel(logging.ERROR)
        with styled(self.style):
            super().savefig(*arguments, **options)

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        self.savefig(file := io.BytesIO(), format="png", dpi=200)
        return file.getvalue(), {"width": round(100 * self.get_figwidth())}


def save(figure: Figure, paths: Iterable[Path]) -> None:
    """The files hold no date, so drawing the same figure again changes no byte."""
    for path in paths:
        with atomic(path) as temporary:
            figure.savefig(temporary, format=path.suffix[1:], metadata={"CreationDate": None})
