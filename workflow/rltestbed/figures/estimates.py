"""How a bandit agent's estimates form: the weights of past rewards, and single runs."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rltestbed.figures import style
from rltestbed.figures.style import EXACT, INK, Sheet, styled

BEST_ARM, OTHER_ARMS = style.COLOURS[0], "#c4c4c4"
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
    """Every arm's estimate in two recorded runs. The agents in a row meet the same problem."""
    looks = dict(list(style.looks_of(traces, agents).items())[:4])
    sheet = Sheet()
    sheet.legend(
        [
            Line2D([], [], color=BEST_ARM, linewidth=2, label="Estimate of the best arm"),
            Line2D([], [], color=INK, label="Of its main rival"),
            Line2D([], [], color=OTHER_ARMS, label="Of the other arms"),
            Line2D([], [], label="True means", **EXACT),
        ]
    )
    first_agent = next(iter(looks))
    for (seed, run), story in _examples(traces[traces.agent == first_agent]).items():
        panels = sheet.row(len(looks), 2.2, gap=0.5, above=0.42)
        panels[0].set_ylabel("Estimate")
        problem = traces[(traces.seed == seed) & (traces.run == run)]
        marked = _rival_and_best(problem[problem.agent == first_agent])
        for panel, (agent, look) in zip(panels, looks.items(), strict=True):
            rows = problem[problem.agent == agent]
            q, means = _by_arm(rows, "q"), _by_arm(rows, "mean")
            panel.plot(rows.t, q[:, :50], color=OTHER_ARMS, linewidth=0.8)
            for arm, colour, width in zip(marked, (INK, BEST_ARM), (1.2, 2), strict=True):
                panel.plot(rows.t, q[:, arm], color=colour, linewidth=width)
                panel.plot(rows.t, means[:, arm], color=colour, linestyle=EXACT["linestyle"], linewidth=1)
            told = story if agent == first_agent else f"the same problem (seed {seed}, run {run})"
            panel.set(title=f"{style.wrapped(look.label, 36)}:\n{told}", xlabel="Step")
            style.log_x(panel)
        low, high = np.transpose([panel.get_ylim() for panel in panels])
        for panel in panels:
            panel.set_ylim(low.min(), high.max())
    return sheet.finish()


def _by_arm(rows: pd.DataFrame, prefix: str) -> np.ndarray:
    return rows[[column for column in rows if column.startswith(f"{prefix} ")]].to_numpy()


def _rival_and_best(rows: pd.DataFrame) -> tuple[int, int]:
    means = _by_arm(rows, "mean")[-1]
    pulls = np.bincount(rows.action, minlength=len(means))
    pulls[means.argmax()] = -1
    return int(pulls.argmax()), int(means.argmax())


def _examples(traces: pd.DataFrame) -> dict[tuple, str]:
    """Of the runs that recover and of those that do not, the one that lost most to its rival arm."""
    recoveries, losses = {}, {}
    for key, rows in traces.groupby(RUN):
        (rival, best), q, means = _rival_and_best(rows), _by_arm(rows, "q"), _by_arm(rows, "mean")[-1]
        later, lost = (
            rows.action.to_numpy()[len(rows) // 2 :],
            (rows.action == rival).sum() * (means[best] - means[rival]),
        )
        if (later == best).mean() > 0.5 and ((q[:, rival] > q[:, best]) & (q[:, rival] > means[rival])).any():
            recoveries[key] = lost
        elif best not in later and q[-1, best] < means[best]:
            losses[key] = lost
    stories = (
        (recoveries, "recovers from overrating a worse arm"),
        (losses, "never returns to an underrated best arm"),
    )
    examples = {max(found, key=found.__getitem__): story for found, story in stories if found}
    return examples or {tuple(traces[RUN].iloc[0]): "its first recorded run"}
