"""An experiment's figures: the automatic ones, or those of its `figures` key."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from rltestbed.config.figure_kinds import KINDS, curve_of, is_possible
from rltestbed.config.vary import axes_of
from rltestbed.core.errors import StudyError, suggest, under
from rltestbed.core.settings import Name, Settings, canonical, one_or_many
from rltestbed.environments.environment import Bandit

if TYPE_CHECKING:
    from rltestbed.config.experiment import Experiment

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


def figures_of(experiment: "Experiment") -> list[str]:
    """The names of an experiment's figures, the leading one first."""
    return [figure.name for figure in figure_keys(experiment)]


def figure_keys(experiment: "Experiment") -> list[FigureKeys]:
    """The figures, with their kinds, metrics and cases filled in."""
    if experiment.keys.figures is None:
        return [_completed(FigureKeys(name=kind), experiment) for kind in _automatic(experiment)]
    return [_completed(figure, experiment) for figure in experiment.keys.figures]


def check_figures(experiment: "Experiment") -> None:
    """Refuse a figure that could not be drawn."""
    from rltestbed.config.keys import check_names  # which imports this file

    names = [figure.name for figure in experiment.keys.figures or []]
    for number, figure in enumerate(experiment.keys.figures or []):
        with under(number):
            if figure.name in names[:number]:
                raise StudyError(f"two figures are named '{figure.name}'", "name")
            if figure.name.lower().endswith((".png", ".pdf")):
                raise StudyError("leave the extension out, as both a PNG and a PDF are written", "name")
            with under("name"):
                check_names(names[: number + 1])
            _check(_completed(figure, experiment), experiment)


def check_colours(experiment: "Experiment") -> None:
    for entrant in experiment.entrants:
        if entrant.color and not re.fullmatch(r"#([0-9a-fA-F]{3}){1,2}", entrant.color):
            from matplotlib import colors  # only a study that names a colour waits for it

            if not colors.is_color_like(entrant.color) or entrant.color.lower() == "none":
                hint = suggest(entrant.color, [*colors.TABLEAU_COLORS, *colors.CSS4_COLORS])
                message = f"'{entrant.color}' is not a colour's name, or a code such as \"#0072B2\". {hint}"
                raise StudyError(message, "agents", entrant.group, "color")


def named_agents(names: Iterable[str], group_of: dict[str, str]) -> list[str]:
    """The agents that these names mean. A sweep's name means all its points."""
    agents = []
    for name in names:
        if not (found := [agent for agent, group in group_of.items() if name in (agent, group)]):
            hint = suggest(name, dict.fromkeys([*group_of.values(), *group_of]))
            raise StudyError(f"there is no agent '{name}'. {hint}", "agents")
        agents += found
    return list(dict.fromkeys(agents))


def _automatic(experiment: "Experiment") -> list[str]:
    if experiment.keys.vary:
        return ["scaling"]
    kinds = [kind for kind in KINDS if is_possible(kind, experiment) and KINDS[kind].automatic(experiment)]
    if _is_parameter_study(experiment) or _share_a_sweep(experiment):
        kinds.sort(key=lambda kind: kind != "sensitivity")
    return kinds


def _is_parameter_study(experiment: "Experiment") -> bool:
    """Tuned rules on a stationary bandit all end near the best reward, so their settings say more than their curves."""
    bandit = experiment.environment
    return (
        experiment.tunes and experiment.main_metric == "reward" and isinstance(bandit, Bandit) and bandit.stationary()
    )


def _share_a_sweep(experiment: "Experiment") -> bool:
    """Agents that are all tuned on the same setting are compared along it. Regret is better seen as it grows."""
    swept = {tuple(entrant.swept) for entrant in experiment.entrants}
    return experiment.tunes and len(swept) == 1 < len(experiment.groups) and experiment.main_metric != "regret"


def _completed(figure: FigureKeys, experiment: "Experiment") -> FigureKeys:
    axes, where = axes_of(experiment.keys.vary), {}
    with under("where"):
        for key, value in (figure.where or {}).items():
            if key not in axes:
                raise StudyError(f"'{key}' is not a key of vary. {suggest(key, axes) if axes else ''}".strip())
            where[key] = axes[key].value_of(value)
    metrics = [canonical(metric) for metric in figure.metrics or []]
    if figure.kind or figure.name in KINDS:
        kind = canonical(figure.kind or figure.name)
    elif len(where) < len(axes):
        kind = "scaling"
    elif all(curve_of(metric, experiment.curves) for metric in metrics or [experiment.main_metric]):
        kind = "curves"
    else:
        kind = "sensitivity" if is_possible("sensitivity", experiment) else "spread"
    if kind not in KINDS:
        raise StudyError(f"'{kind}' is not known. {suggest(kind, KINDS)}", "kind")
    if kind != "scaling":
        where = {key: axis.values[-1] for key, axis in axes.items()} | where
    if "{metrics}" in KINDS[kind].caption:
        metrics = metrics or _usual_metrics(kind, figure, experiment)
    if kind == "curves":
        metrics = [m if m in experiment.curves else curve_of(m, experiment.curves) or m for m in metrics]
    return figure.model_copy(update={"kind": kind, "metrics": list(dict.fromkeys(metrics)), "where": where})


def _usual_metrics(kind: str, figure: FigureKeys, experiment: "Experiment") -> list[str]:
    """The one that ranks the agents. A bandit's rewards lie close together, so its optimal actions are added."""
    if kind != "curves":
        return [experiment.main_metric]
    if experiment.keys.figures is None and _is_parameter_study(experiment):
        return ["regret"]
    curve = curve_of(experiment.main_metric, experiment.curves) or experiment.curves[0]
    return [curve, "optimal_action"] if curve == "reward" and not (experiment.is_mdp or figure.width) else [curve]


def _check(figure: FigureKeys, experiment: "Experiment") -> None:
    kind = str(figure.kind)
    if figure.metrics and "{metrics}" not in KINDS[kind].caption:
        raise StudyError(f"does not apply to a figure of kind {kind}", "metrics")
    known = experiment.curves if kind == "curves" else experiment.metrics
    for metric in figure.metrics or []:
        if metric not in known and metric in experiment.metrics:
            raise StudyError(f"{metric} has no curve. Use kind: spread, or with a sweep kind: sensitivity.", "metrics")
        if metric not in known:
            raise StudyError(f"'{metric}' is not known here. {suggest(metric, known)}", "metrics")
    case = next(each for each in experiment.cases if (figure.where or {}).items() <= each.varied.items())
    if not is_possible(kind, experiment if kind == "scaling" else case):
        raise StudyError(f"a figure of kind {kind} needs {KINDS[kind].needs}")
    if kind == "scaling" and len(figure.where or {}) == len(experiment.keys.vary):
        raise StudyError("leaves no varied key to draw along", "where")
    agents = named_agents(figure.agents or [], {entrant.name: entrant.group for entrant in experiment.entrants})
    if kind == "sensitivity" and len(agents) == 1:
        raise StudyError("must name a sweep, or several of its points", "agents")
    for axis in "xy":
        scale, limits = getattr(figure, f"{axis}scale"), getattr(figure, f"{axis}lim")
        if kind == "grid" and (scale or limits):
            raise StudyError("does not apply to a grid", f"{axis}{'scale' if scale else 'lim'}")
        if limits and limits[0] == limits[1]:
            raise StudyError("must be two different numbers", f"{axis}lim")
        if limits and scale == "log" and min(limits) <= 0:
            raise StudyError("must be above 0 on a log axis", f"{axis}lim")
