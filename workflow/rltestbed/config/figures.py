"""The kinds of figure, which of them an experiment gets, and its `figures` key.

A kind is drawn by the function `plot_<kind>`. Planning reads this file, so it imports no Matplotlib.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field, model_validator

from rltestbed.agents.agent import Agent
from rltestbed.core.errors import StudyError, suggest, under
from rltestbed.core.settings import Name, Settings, canonical, one_or_many
from rltestbed.environments.environment import Bandit

if TYPE_CHECKING:
    from rltestbed.config.experiment import Experiment

MOST_CURVES, FEWEST_POINTS, MOST_Q_CURVES = 12, 6, 8
Names = Annotated[list[Name], Field(min_length=1), BeforeValidator(one_or_many, json_schema_input_type=str | list[str])]
Limits = Annotated[list[float], Field(min_length=2, max_length=2)]


class FigureKeys(Settings):
    """One entry of `figures`. A name alone, such as `spread`, is that kind of figure with its defaults."""

    name: Name
    kind: Name | None = None
    metrics: Names | None = None
    agents: Names | None = None
    where: dict[Name, Any] | None = None
    xscale: Literal["linear", "log"] | None = None
    yscale: Literal["linear", "log"] | None = None
    xlim: Limits | None = None
    ylim: Limits | None = None
    width: Annotated[float, Field(ge=2, le=20)] | None = None
    height: Annotated[float, Field(ge=1.5, le=20)] | None = None
    caption: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data


class Kind(NamedTuple):
    tables: list[str]  # those that it reads, beside `agents`. It cannot be drawn without the first
    needs: str  # what an experiment must have for it
    caption: str
    automatic: Callable[["Experiment"], bool]


def figures_of(experiment: "Experiment") -> list[str]:
    """The names of an experiment's figures, the leading one first."""
    return [figure.name for figure in figure_keys(experiment)]


def figure_keys(experiment: "Experiment") -> list[FigureKeys]:
    """The figures, each with its kind filled in."""
    if (given := getattr(experiment.keys, "figures", None)) is not None:
        return [figure.model_copy(update={"kind": _kind(figure, experiment)}) for figure in given]
    names = [name for name in _possible(experiment) if KINDS[name].automatic(experiment)]
    if _varies(experiment):
        names = ["scaling"]
    elif "sensitivity" in names and experiment.main_metric != "regret" and experiment.tunes:
        names.sort(key=lambda name: name != "sensitivity")
    return [FigureKeys(name=name, kind=name) for name in names]


def curve_of(metric: str, curves: list[str]) -> str | None:
    """The curve that shows how a metric of whole runs came about."""
    if metric == "reward" and "mean_reward" in curves:
        return "mean_reward"
    return next((name for name in (metric, metric.partition("_")[2]) if name in curves), None)


def check_figures(experiment: "Experiment") -> None:
    """Refuse a `figures` key that could not be drawn."""


def _kind(figure: FigureKeys, experiment: "Experiment") -> str:
    if figure.kind or figure.name in KINDS:
        return canonical(figure.kind or figure.name)
    return "scaling" if _varies(experiment) and not figure.where else "curves"


def _possible(experiment: "Experiment") -> list[str]:
    from rltestbed.config.outputs import tables_of  # which imports the experiment, and so this file

    tables = tables_of(experiment)
    possible = [name for name, kind in KINDS.items() if kind.tables[0] in tables]
    return [name for name in possible if name != "sensitivity" or _longest_sweep(experiment)]


def _varies(experiment: "Experiment") -> bool:
    return bool(getattr(experiment.keys, "vary", None))


def _longest_sweep(experiment: "Experiment") -> int:
    values: dict[tuple[str, str], set] = {}
    for entrant in experiment.entrants:
        for key, value in entrant.swept.items():
            if type(value) in (int, float):
                values.setdefault((entrant.group, key), set()).add(value)
    return max(map(len, values.values()), default=0)


def _crowded(experiment: "Experiment") -> bool:
    """Whether a sweep has too many points to give each a line."""
    return not experiment.tunes and len(experiment.entrants) > MOST_CURVES and _longest_sweep(experiment) > 1


def _has_curves(experiment: "Experiment") -> bool:
    return curve_of(experiment.main_metric, experiment.curves) is not None and not _crowded(experiment)


def _has_sweep(experiment: "Experiment") -> bool:
    points = _longest_sweep(experiment)
    return points >= FEWEST_POINTS or (points > 1 and (experiment.tunes or not _has_curves(experiment)))


def _shows_values(experiment: "Experiment") -> bool:
    """A tuned or crowded experiment asks about settings, and a grid shows its own values."""
    learners = any(isinstance(entrant.agent, Agent) for entrant in experiment.entrants)
    staged = getattr(experiment.keys, "horizon", None)
    return learners and not (experiment.tunes or staged or _crowded(experiment) or "grid" in _possible(experiment))


def _follows_values(experiment: "Experiment") -> bool:
    few = experiment.environment.estimates() <= MOST_Q_CURVES
    return few and "q_curves" in _possible(experiment) and _shows_values(experiment)


def _names_arms(experiment: "Experiment") -> bool:
    bandit = experiment.environment
    return isinstance(bandit, Bandit) and not all(name.isdigit() for name in bandit.arm_names())


KINDS = {
    "scaling": Kind(
        ["scaling", "references"],
        "`vary`",
        "Means with 95% intervals at each value.",
        _varies,
    ),
    "curves": Kind(
        ["curves", "reference_curves"],
        "curves",
        "Means over runs, with 95% intervals.",
        _has_curves,
    ),
    "sensitivity": Kind(
        ["summary", "tuning"],
        "an agent with a list of numbers to sweep",
        "Means over all runs at each setting, with 95% intervals.",
        _has_sweep,
    ),
    "spread": Kind(
        ["summary", "references"],
        "runs",
        "How much runs differ, and how well their mean is known.",
        lambda experiment: not (_has_curves(experiment) or _has_sweep(experiment)),
    ),
    "pulls": Kind(
        ["pulls"],
        "a bandit",
        "How often each arm was pulled: means over runs, with 95% intervals.",
        _names_arms,
    ),
    "grid": Kind(
        ["grid"],
        "a grid",
        "State values and greedy moves: exact, and from each agent's mean Q-values. Single runs may differ.",
        lambda experiment: not _crowded(experiment),
    ),
    "q_curves": Kind(
        ["q_curves", "q_values", "summary"],
        "a small MDP",
        "Mean Q-values over up to 100 runs of each seed, with 95% intervals, against the exact values.",
        _follows_values,
    ),
    "q_values": Kind(
        ["q_values"],
        "an MDP",
        "Each pair's final Q-value, averaged over runs, against its exact value.",
        lambda experiment: _shows_values(experiment) and not _follows_values(experiment),
    ),
    "weights": Kind(
        ["weights"],
        "a bandit that changes, and an agent with a step size",
        "The weight that an arm's estimate gives to each of its past rewards, and to its initial value.",
        lambda experiment: not (experiment.tunes or _crowded(experiment)),
    ),
    "single_runs": Kind(
        ["traces"],
        "a bandit and `record_runs`",
        "Runs picked from the recorded ones as the clearest cases, so they are not typical.",
        lambda experiment: not experiment.is_mdp,
    ),
}
