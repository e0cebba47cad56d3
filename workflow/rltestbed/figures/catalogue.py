"""Draws and describes an experiment's figures for the pipeline. A caption needs no Matplotlib."""

from pathlib import Path
from typing import TYPE_CHECKING

from rltestbed.analysis.tables import Tables
from rltestbed.config.experiment import Experiment
from rltestbed.config.figure_kinds import KINDS
from rltestbed.config.figures import FigureKeys, figure_keys
from rltestbed.config.looks import panels_of
from rltestbed.config.metrics import METRICS
from rltestbed.config.outputs import tables_of
from rltestbed.config.vary import describe
from rltestbed.core.errors import StudyError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw(name: str, experiment: Experiment, folder: Path) -> "Figure":
    from rltestbed.figures import plots, sheet

    figure = _named(name, experiment)
    names = [table for table in ("agents", *KINDS[str(figure.kind)].tables) if table in tables_of(experiment)]
    options = {key: value for key, value in figure if value and key not in ("name", "kind", "caption")}
    try:
        return getattr(plots, f"plot_{figure.kind}")(Tables.read(folder, names), **options)
    except StudyError as error:  # only the runs show, for example, that a function returns no table
        return sheet.notice(f"No figure: {error}", figure.width)


def caption(name: str, experiment: Experiment) -> str:
    figure = _named(name, experiment)
    if figure.caption:
        return figure.caption
    titles = [METRICS[m].curve_title if figure.kind == "curves" else METRICS[m].title for m in figure.metrics or []]
    text = KINDS[str(figure.kind)].caption.format(
        metrics=" and ".join(
            titles[:1] + [title[0].lower() + title[1:] if title[1].islower() else title for title in titles[1:]]
        ),
        varied=" and ".join(key for key in experiment.keys.vary if key not in (figure.where or {})),
    )
    notes = [f"At {describe(figure.where)}."] if figure.where else []
    if figure.kind != "sensitivity" and not figure.agents:
        lines, drawn = len(experiment.groups if experiment.tunes else experiment.entrants), panels_of(experiment)
        notes += ["Each agent at its chosen setting."] if experiment.tunes else []
        notes += [f"{shown} of the {lines:,} agents, evenly spaced."] if (shown := sum(map(len, drawn))) < lines else []
    return " ".join([text, *notes])


def _named(name: str, experiment: Experiment) -> FigureKeys:
    return next(figure for figure in figure_keys(experiment) if figure.name == name)
