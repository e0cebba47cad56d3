"""The spread across runs, and across a bandit's arms."""

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from rltestbed.figures.arguments import chosen_metrics, plot, ranking_metric
from rltestbed.figures.axes import drawable, is_near, label_metric, name_ticks, reference_line
from rltestbed.figures.looks import DASHES, by_facet, looks_of
from rltestbed.figures.sheet import Sheet
from rltestbed.figures.style import GREY, INK
from rltestbed.figures.text import wrapped

MOST_ARMS = 12
HATCHES = "", "////", "....", "xxxx"  # for bars, what dashes are for lines


@plot
def plot_spread(
    sheet: Sheet,
    summary: pd.DataFrame,
    agents: pd.DataFrame | None = None,
    references: pd.DataFrame | None = None,
    metrics: list[str] | None = None,
) -> None:
    """How much runs differ (pale bars), apart from how well their mean is known (dark marks)."""
    metrics, looks = chosen_metrics(metrics, summary, [ranking_metric(summary, agents)]), looks_of(summary, agents)
    labels, y = [wrapped(each.label, 0.36 * sheet.width, 3) for each in looks.values()], np.arange(len(looks))
    height = len(looks) * (0.17 + 0.13 * max(label.count("\n") + 1 for label in labels)) + 0.1
    handles = [
        Line2D([], [], color=INK, marker="o", label="Mean, 95% interval"),
        Line2D([], [], color=INK, linestyle="", marker="|", markersize=10, label="Median"),
        Patch(color=GREY, alpha=0.6, label="Middle half of runs"),
        Patch(color=GREY, alpha=0.25, label="Middle 90%"),
    ]
    for panel, metric in zip(sheet.panels(len(metrics), narrowest=np.inf, height=height), metrics, strict=True):
        rows = summary[summary.metric == metric].set_index("agent").reindex(list(looks)).select_dtypes("number")
        rows, colours = rows.apply(drawable), [each.colour for each in looks.values()]
        panel.hlines(y, rows.q05, rows.q95, colors=colours, linewidth=11, alpha=0.25)
        panel.hlines(y, rows.q25, rows.q75, colors=colours, linewidth=11, alpha=0.5)
        panel.hlines(y, rows.ci_low, rows.ci_high, colors=INK)
        panel.plot(rows["mean"], y, "o", color=INK, markersize=3.5)
        panel.plot(rows["median"], y, "|", color=INK, markersize=11)
        for place, row in enumerate(rows.itertuples()):
            if np.isnan(row.mean):
                cause = "overflowed" if row.overflowed > 0 else "not measured"
                cause = f"not finite in {row.infinite:,.0f} of {row.runs:,.0f} runs" if row.infinite > 0 else cause
                panel.text(0.5, place, cause, transform=panel.get_yaxis_transform(), ha="center", va="center")
        for exact in [] if references is None else references.itertuples():
            if exact.metric == metric and not exact.agent and is_near(exact.value, rows[["q05", "mean", "q95"]]):
                handles.append(panel.axvline(exact.value, **reference_line(exact.name)))
        label_metric(panel, metric, rows["mean"], which="x")
        panel.set_yticks(y, labels)
        panel.set_ylim(len(looks) - 0.4, -0.6)
        panel.grid(False, axis="y")
    sheet.legend(handles)


@plot
def plot_pulls(sheet: Sheet, pulls: pd.DataFrame, agents: pd.DataFrame | None = None) -> None:
    """How often each agent pulled each arm, with 95% intervals. Of many arms, those pulled most."""
    looks = looks_of(pulls, agents)
    pulls = pulls[pulls.agent.isin(list(looks))].astype({"arm": str})
    totals = pulls.groupby("arm", sort=False)["mean"].sum()
    arms = list(totals.index[totals.rank(method="first", ascending=False) <= MOST_ARMS])
    labels = [wrapped(arm, 0.3 * sheet.width, 2) for arm in arms]
    for facet in by_facet(looks):
        (panel,), thickness = sheet.panels(height=len(arms) * max(0.075 * len(facet) + 0.07, 0.3)), 0.8 / len(facet)
        handles = []
        for place, (agent, look) in enumerate(facet.items()):
            rows = pulls[pulls.agent == agent].set_index("arm").loc[arms]
            y = np.arange(len(arms)) + (place + 0.5) * thickness - 0.4
            fill: dict = {"color": look.colour, "edgecolor": "white", "hatch": HATCHES[DASHES.index(look.dash)]}
            handles.append(panel.barh(y, rows["mean"], thickness, linewidth=0, label=look.label, **fill))
            panel.hlines(y, rows.ci_low, rows.ci_high, colors=INK, linewidth=0.9)
        name_ticks(panel, "y", labels, MOST_ARMS)
        some = "Arm" if len(arms) == len(totals) else f"The {len(arms)} most pulled of {len(totals):,} arms"
        panel.set(xlabel="Pulls in a run", ylabel=some, ylim=(len(arms) - 0.5, -0.5))
        panel.grid(False, axis="y")
        sheet.legend(handles)
