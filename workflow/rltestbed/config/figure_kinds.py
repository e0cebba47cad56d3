"""The kinds of figure: what each is drawn from, and which experiments get it without asking.

A kind is drawn by the function `plot_<kind>`. Planning reads this file, so it imports no Matplotlib.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from rltestbed.agents.agent import Agent
from rltestbed.agents.function import FunctionAgent
from rltestbed.environments.environment import Bandit

if TYPE_CHECKING:
    from rltestbed.config.experiment import Experiment

MOST_CURVES, FEWEST_POINTS, MOST_Q_CURVES = 12, 6, 8


class Kind(NamedTuple):
    tables: list[str]  # those that it reads, beside `agents`. It cannot be drawn without the first
    column: str  # one by which the first table can be recognised
    needs: str  # what an experiment must have for it
    caption: str  # if it has a place for {metrics}, the kind takes a choice of them
    automatic: Callable[["Experiment"], bool]


def is_possible(kind: str, experiment: "Experiment") -> bool:
    from rltestbed.config.outputs import tables_of  # which imports the experiment, and so this file

    if (kind == "sensitivity" and _longest_sweep(experiment) < 2) or (kind == "single_runs" and experiment.is_mdp):
        return False
    return KINDS[kind].tables[0] in tables_of(experiment)


def curve_of(metric: str, curves: list[str]) -> str | None:
    """The curve that shows how a metric of whole runs came about: `return` for `final_return`, for example."""
    if metric in ("reward", "final_reward") and "mean_reward" in curves:  # one step's reward on an MDP is mostly noise
        return "mean_reward"
    return next((name for name in (metric, metric.partition("_")[2]) if name in curves), None)


def _longest_sweep(experiment: "Experiment") -> int:
    values: dict[tuple[str, str], set] = {}
    for entrant in experiment.entrants:
        for key, value in entrant.swept.items():
            if type(value) in (int, float):
                values.setdefault((entrant.group, key), set()).add(value)
    return max(map(len, values.values()), default=0)


def _has_too_many_lines(experiment: "Experiment") -> bool:
    """Whether a sweep has too many points to give each a line."""
    return not experiment.tunes and len(experiment.entrants) > MOST_CURVES and _longest_sweep(experiment) > 1


def _has_curves(experiment: "Experiment") -> bool:
    curve = curve_of(experiment.main_metric, experiment.curves)
    if curve == "q_error" and any(isinstance(entrant.agent, FunctionAgent) for entrant in experiment.entrants):
        return False  # a function shows its table only at the end
    return curve is not None and not _has_too_many_lines(experiment)


def _has_sweep(experiment: "Experiment") -> bool:
    points = _longest_sweep(experiment)
    return points >= FEWEST_POINTS or (points > 1 and (experiment.tunes or not _has_curves(experiment)))


def _shows_values(experiment: "Experiment") -> bool:
    """A tuned experiment or a large sweep is about settings, and a grid shows its own values."""
    learners = any(isinstance(entrant.agent, Agent) for entrant in experiment.entrants)
    elsewhere = (
        experiment.tunes
        or experiment.keys.horizon
        or _has_too_many_lines(experiment)
        or is_possible("grid", experiment)
    )
    return learners and not elsewhere


def _shows_values_over_time(experiment: "Experiment") -> bool:
    few = experiment.environment.estimates() <= MOST_Q_CURVES
    return few and is_possible("q_curves", experiment) and _shows_values(experiment)


def _names_arms(experiment: "Experiment") -> bool:
    bandit = experiment.environment
    return isinstance(bandit, Bandit) and not all(name.isdigit() for name in bandit.arm_names())


KINDS = {  # in the order in which the report shows them
    "scaling": Kind(
        ["scaling", "references"],
        "metric",
        "`vary`",
        "{metrics} against {varied}.",
        lambda experiment: True,
    ),
    "curves": Kind(
        ["curves", "reference_curves"],
        "t",
        "an agent that has the curve",
        "{metrics}, as the agents learn.",
        _has_curves,
    ),
    "sensitivity": Kind(
        ["summary", "tuning"],
        "median",
        "an agent with a list of numbers to sweep",
        "{metrics} at each setting, over all runs.",
        _has_sweep,
    ),
    "spread": Kind(
        ["summary", "references"],
        "median",
        "an agent that has the metric",
        "{metrics}: how much runs differ, and how well their mean is known.",
        lambda experiment: not (_has_curves(experiment) or _has_sweep(experiment)),
    ),
    "pulls": Kind(
        ["pulls"],
        "arm",
        "a bandit",
        "How often each arm was pulled.",
        _names_arms,
    ),
    "grid": Kind(
        ["grid"],
        "symbol",
        "a grid, such as `kind: gridworld`",
        "Values and greedy moves: exact, and from each agent's mean Q-values. Single runs may differ.",
        lambda experiment: not _has_too_many_lines(experiment),
    ),
    "q_curves": Kind(
        ["q_curves", "q_values"],
        "t",
        "a small MDP, and an agent whose Q table is followed as it learns",
        "Each Q-value's mean over up to 100 runs a seed, against its exact limits.",
        _shows_values_over_time,
    ),
    "q_values": Kind(
        ["q_values"],
        "verdict",
        "an MDP, and an agent with a Q table",
        "Each final Q-value's mean against its exact value.",
        lambda experiment: _shows_values(experiment) and not _shows_values_over_time(experiment),
    ),
    "weights": Kind(
        ["weights"],
        "weight",
        "a bandit that changes, and an agent with a step size",
        "The weight of each past reward, and of the initial value, in an arm's estimate.",
        lambda experiment: not (experiment.tunes or _has_too_many_lines(experiment)),
    ),
    "single_runs": Kind(
        ["traces"],
        "seed",
        "a bandit, and `record_runs`",
        "Estimates in single runs, picked as the clearest cases and so not typical.",
        lambda experiment: True,
    ),
}
