"""How a bandit agent's estimates form: the weights of past rewards, and single runs."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rltestbed.figures import style
from rltestbed.figures.style import EXACT, INK, Sheet, styled

OTHER_ARMS = "#c4c4c4"
RUN = ["seed", "run"]


@styled
def plot_weights(weights: pd.DataFrame, agents: pd.DataFrame | None = None) -> Figure:
    """The weight of each past reward, and of the initial value, in an arm's estimate."""
    sheet = Sheet(7)
    for facet in style.by_facet(style.looks_of(weights, agents)):
        sheet.legend([look.handle() for look in facet.values()])
        (panel,) = sheet.row(1)
        for agent, look in facet.items():
            rows = weights[weights.agent == agent]
            panel.plot(rows.pull[1:], rows.weight[1:], color=look.colour, marker=look.marker, markersize=3)
            panel.plot(0, rows.weight.iloc[0], color=look.colour, marker=look.marker, markersize=7, fillstyle="none")
        last = weights.pull.max()
        panel.set_xticks(range(0, last + 1, 5), ["Q₁", *map(str, range(5, last + 1, 5))])
        panel.set(xlabel="Pull (Q₁ is the initial value)", ylabel=f"Weight after {last} pulls")
    return sheet.finish()


@styled
def plot_single_runs(traces: pd.DataFrame, agents: pd.DataFrame | None = None) -> Figure:
    """Every arm's estimate in two recorded runs. Each agent meets the same problem in a row."""
    looks = dict(list(style.looks_of(traces, agents).items())[:4])
    sheet = Sheet(max(3.3 * len(looks), 7))
    keys = [Line2D([], [], color=INK, linewidth=2, label="Estimate of the best arm (in the agent's colour)")]
    keys += [Line2D([], [], color=OTHER_ARMS, label="Other arms"), Line2D([], [], label="Its true mean", **EXACT)]
    sheet.legend([keys[0], keys[2], keys[1]])
    first_agent = next(iter(looks))
    for (seed, run), story in _examples(traces[traces.agent == first_agent]).items():
        panels = sheet.row(len(looks), 2.0, gap=0.5, above=0.42)
        panels[0].set_ylabel("Estimate")
        for panel, (agent, look) in zip(panels, looks.items(), strict=True):
            rows = traces[(traces.agent == agent) & (traces.seed == seed) & (traces.run == run)]
            q, means = _by_arm(rows, "q"), _by_arm(rows, "mean")
            best = means[-1].argmax()
            panel.plot(rows.t, np.delete(q, best, axis=1)[:, :50], color=OTHER_ARMS, linewidth=0.9)
            panel.plot(rows.t, q[:, best], color=look.colour, linewidth=2)
            panel.plot(rows.t, means[:, best], **EXACT)
            told = story if agent == first_agent else f"the same problem (seed {seed}, run {run})"
            panel.set(title=f"{style.wrapped(look.label, 36)}:\n{told}", xlabel="Step")
    return sheet.finish()


def _by_arm(rows: pd.DataFrame, prefix: str) -> np.ndarray:
    return rows[[column for column in rows if column.startswith(f"{prefix} ")]].to_numpy()


def _examples(traces: pd.DataFrame) -> dict[tuple, str]:
    """The run that recovered latest from a wrong leader, and the one that underrated its best arm most, for good."""
    recoveries, losses = {}, {}
    for key, rows in traces.groupby(RUN):
        q, means, pulls = _by_arm(rows, "q"), _by_arm(rows, "mean")[-1], rows.action.to_numpy()
        best = means.argmax()
        wrong = np.flatnonzero(q.argmax(axis=1) != best)
        if len(wrong) and wrong[-1] < len(rows) / 2:
            recoveries[key] = wrong[-1]
        elif best not in pulls[len(rows) // 4 :] and q[-1, best] < means[best]:
            losses[key] = means[best] - q[-1, best]
    stories = (recoveries, "recovers from overrating a worse arm"), (losses, "gives up on an underrated best arm")
    examples = {max(found, key=found.__getitem__): story for found, story in stories if found}
    return examples or {tuple(traces[RUN].iloc[0]): "its first recorded run"}
