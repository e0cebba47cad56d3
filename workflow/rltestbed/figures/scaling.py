"""How a metric depends on the keys that an experiment varies."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from rltestbed.config.agents import show
from rltestbed.config.vary import describe
from rltestbed.core.errors import StudyError
from rltestbed.figures.arguments import chosen_metrics, plot, ranking_metric, varied_keys
from rltestbed.figures.axes import band, dots, is_near, label_metric, name_ticks, reference_line, scale_x_for
from rltestbed.figures.looks import Look, by_facet, looks_of
from rltestbed.figures.sheet import Sheet

UNORDERED = {"instance"}  # numbers that only name a case
MOST_PANELS = 12


@plot
def plot_scaling(
    sheet: Sheet,
    scaling: pd.DataFrame,
    agents: pd.DataFrame | None = None,
    references: pd.DataFrame | None = None,
    metrics: list[str] | None = None,
) -> None:
    """A metric against the varied key, with 95% intervals. The values of any other varied keys get a panel each."""
    metrics = chosen_metrics(metrics, scaling, [ranking_metric(scaling, agents)])
    if not (keys := varied_keys(scaling)):
        raise StudyError("leaves no varied key to draw along", "where")
    across, *others = sorted(keys, key=lambda key: (not _is_ordered(scaling[key]), -scaling[key].nunique()))
    if agents is not None:
        scaling, agents = _by_line(scaling, agents)
    cases = scaling[others].drop_duplicates().to_dict("records") if others else [{}]
    if len(cases) > MOST_PANELS:
        sheet.title = f"the first {MOST_PANELS} of {len(cases)} cases"
    parts = [(metric, case) for metric in metrics for case in cases[:MOST_PANELS]]
    exact = None if references is None else references[references.agent == ""]
    marks: dict = {} if _is_ordered(scaling[across]) else {"linestyle": "", "marker": "_", "markersize": 16}
    for facet in by_facet(looks_of(scaling, agents)):
        handles = [look.handle() for look in facet.values()]
        for panel, (metric, case) in zip(sheet.panels(len(parts)), parts, strict=True):
            rows = _rows(scaling[scaling.agent.isin(list(facet))], metric, case)
            places = _draw(panel, rows, scaling[across], facet)
            label_metric(panel, metric, rows["mean"])
            panel.set_title(describe(case), loc="left")
            for name, own in [] if exact is None else _rows(exact, metric, case).groupby("name"):
                if all(is_near(value, rows["mean"]) for value in own.value) and len(own) == len(places):
                    x = own[across].map(places).sort_values()
                    handles += panel.plot(x, own.value[x.index], **reference_line(name) | marks)
        sheet.legend(handles)


def _is_ordered(values: pd.Series) -> bool:
    numbers = pd.to_numeric(values, errors="coerce")
    return values.name not in UNORDERED and values.dtype != bool and bool(numbers.notna().all())


def _by_line(scaling: pd.DataFrame, agents: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A tuned agent is one line under its own name, though its best setting may differ from case to case."""
    if agents.tuned.any():
        scaling = scaling.assign(agent=scaling.agent.replace(dict(zip(agents.agent, agents.group, strict=True))))
        agents = agents[agents.shown].assign(agent=agents.group, label=agents.group_label)
    return scaling, agents.drop_duplicates("agent")


def _rows(table: pd.DataFrame, metric: str, case: dict) -> pd.DataFrame:
    return table[np.all([table[key] == value for key, value in ({"metric": metric} | case).items()], axis=0)]


def _draw(panel: Axes, rows: pd.DataFrame, values: pd.Series, looks: dict[str, Look]) -> dict[object, float]:
    """Returns where each value lies on the axis."""
    ordered = _is_ordered(values)
    places = {value: float(value if ordered else i) for i, value in enumerate(values.unique())}
    for i, (agent, look) in enumerate(looks.items()):
        x = rows[values.name][rows.agent == agent].map(places).astype(float).sort_values()
        if ordered:
            band(panel, x, rows.loc[x.index], look)
        else:
            dots(panel, x + 0.5 * ((i + 0.5) / len(looks) - 0.5), rows.loc[x.index], look)
    if ordered:
        scale_x_for(panel, [np.array(list(places.values()))])
    else:
        name_ticks(panel, "x", list(map(show, places)))
        panel.set_xlim(-0.5, len(places) - 0.5)
        panel.grid(False, axis="x")
    panel.set_xlabel(str(values.name).replace("_", " ").capitalize())
    return places
