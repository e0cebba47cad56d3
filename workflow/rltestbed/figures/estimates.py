"""How a bandit agent's estimates form: the weights of past rewards, and single runs."""

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from rltestbed.core.errors import StudyError
from rltestbed.figures.arguments import plot
from rltestbed.figures.axes import drawable, set_scale
from rltestbed.figures.looks import COLOURS, by_facet, looks_of
from rltestbed.figures.sheet import Sheet
from rltestbed.figures.style import EXACT, INK

BEST_ARM, OTHER_ARMS = COLOURS[0], "#c4c4c4"
RUN = ["seed", "run"]
MOST_AGENTS, MOST_ARMS = 3, 50


@plot
def plot_weights(sheet: Sheet, weights: pd.DataFrame, agents: pd.DataFrame | None = None) -> None:
    """The weight of each past reward, and of the initial value, in an arm's estimate."""
    if not (looks := looks_of(weights, agents)):
        raise StudyError("none of these agents keeps an estimate with a step size")
    for facet in by_facet(looks):
        (panel,), last = sheet.panels(), weights.pull.max()
        for agent, look in facet.items():
            rows = weights[weights.agent == agent]
            panel.plot(rows.pull[1:], rows.weight[1:], **look.line())
            panel.plot(0, rows.weight.iloc[0], color=look.colour, marker=look.marker, markersize=7, fillstyle="none")
        panel.set_xticks(range(0, last + 1, 5), ["Q₁", *map(str, range(5, last + 1, 5))])
        panel.set(xlabel="Pull (Q₁ is the initial value)", ylabel=f"Weight after {last} pulls")
        sheet.legend([look.handle() for look in facet.values()])


@plot
def plot_single_runs(sheet: Sheet, traces: pd.DataFrame, agents: pd.DataFrame | None = None) -> None:
    """Every arm's estimate in two recorded runs. The agents in a row meet the same problem."""
    if "state" in traces:
        raise StudyError("plot_single_runs draws the runs of a bandit, and these are of an MDP")
    arms = [column.removeprefix("mean ") for column in traces if column.startswith("mean ")]
    traces = traces.assign(action=pd.Index(arms).get_indexer(traces.action.astype(str)))
    with_estimates = traces[~np.isnan(_by_arm(traces, "q")).all(axis=1)]
    if not (looks := dict(list(looks_of(with_estimates, agents).items())[:MOST_AGENTS])):
        raise StudyError("none of these agents keeps estimates to draw")
    first_agent = next(iter(looks))
    examples = list(_examples(traces[traces.agent == first_agent]).items())
    most = max(len(sheet.given) // len(looks), 1) if sheet.given else 2
    for number, ((seed, run), outcome) in enumerate(examples[:most]):
        panels = sheet.panels(len(looks), narrowest=2.1, aspect=0.62)
        panels[0].set_ylabel("Estimate")
        problem = traces[(traces.seed == seed) & (traces.run == run)]
        marked = _rival_and_best(problem[problem.agent == first_agent])
        for panel, (agent, look) in zip(panels, looks.items(), strict=True):
            rows = problem[problem.agent == agent]
            q, means = drawable(_by_arm(rows, "q")), _by_arm(rows, "mean")
            panel.plot(rows.t, q[:, :MOST_ARMS], color=OTHER_ARMS, linewidth=0.8)
            for arm, colour, width in zip(marked, (INK, BEST_ARM), (1.2, 2), strict=True):
                panel.plot(rows.t, q[:, arm], color=colour, linewidth=width)
                panel.plot(rows.t, means[:, arm], color=colour, linestyle=EXACT["linestyle"], linewidth=1)
            title = outcome if agent == first_agent else f"the same problem (seed {seed}, run {run})"
            panel.set_title(f"{look.label}:\n{title}", loc="left")
            panel.set_xlabel("Step")
            set_scale(panel, "x", "log")
        low, high = np.transpose([panel.get_ylim() for panel in panels])
        for panel in panels:
            panel.set_ylim(low.min(), high.max())
        if not number:
            sheet.legend(
                [
                    Line2D([], [], color=BEST_ARM, linewidth=2, label="Best arm"),
                    Line2D([], [], color=INK, label="Its main rival"),
                    Line2D([], [], color=OTHER_ARMS, label="Other arms"),
                    Line2D([], [], label="True means", **EXACT),
                ]
            )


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
        later = rows.action.to_numpy()[len(rows) // 2 :]
        lost = (rows.action == rival).sum() * (means[best] - means[rival])
        if (later == best).mean() > 0.5 and ((q[:, rival] > q[:, best]) & (q[:, rival] > means[rival])).any():
            recoveries[key] = lost
        elif best not in later and q[-1, best] < means[best]:
            losses[key] = lost
    outcomes = {"recovers from an overrated arm": recoveries, "abandons an underrated best arm": losses}
    examples = {max(found, key=found.__getitem__): outcome for outcome, found in outcomes.items() if found}
    return examples or {tuple(traces[RUN].iloc[0]): "its first recorded run"}
