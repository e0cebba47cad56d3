"""An experiment's set-up, in words."""

from collections.abc import Iterator

from rltestbed.config.agents import Entrant, show
from rltestbed.config.experiment import Experiment
from rltestbed.core.numbers import counted
from rltestbed.environments.environment import Bandit
from rltestbed.report.markdown import listed, table, text

UNSET = "0", "false"  # the defaults of the settings below
OPTIONAL = "initial_value", "initial_count", "unbiased", "warmup_pulls"


def describe(experiment: Experiment) -> str:
    environment, protocol = experiment.environment, experiment.protocol
    if isinstance(environment, Bandit):
        sentences = list(_bandit(environment))
    else:
        states, pairs = counted(len(experiment.table.states), "state"), counted(environment.estimates(), "pair")
        sentences = [f"{environment.describe()}, with {states} and {pairs} of state and action."]
        sentences.append(f"The discount is {protocol.discount:g}.")
        if protocol.episodic or protocol.cut_off < protocol.length:
            sentences.append(f"An episode is cut off after {counted(protocol.cut_off, 'step')}.")
    runs, seeds = len(experiment.seeds) * protocol.runs, counted(len(experiment.seeds), "seed")
    unit = "episode" if protocol.episodic else "step"
    sentences.append(f"Each agent has {counted(runs, 'run')} of {counted(protocol.length, unit)}, from {seeds}.")
    sentences.append(f"“Final” means the last {counted(protocol.length - protocol.final_start, unit)}.")
    return text(" ".join(sentences))


def agents_table(experiment: Experiment) -> str:
    rows = ((text(points[0].group_label), _settings(points)) for points in experiment.groups.values())
    return table(["Agent", "Settings"], rows, left=2)


def _settings(points: list[Entrant]) -> str:
    values: dict[str, dict[str, None]] = {}
    for point in points:
        for key, value in point.agent.settings().items():
            values.setdefault(key, {})[show(value)] = None
    rule = points[0].agent.rule
    unused = () if rule.reads_estimates or points[0].agent.learner or not rule.takes_estimator else ("step_size",)
    shown = {key: list(each) for key, each in values.items() if key not in unused}
    shown = {key: each for key, each in shown.items() if key not in OPTIONAL or not set(each) <= set(UNSET)}
    return text("; ".join(f"{key}: {listed(each, most=12)}" for key, each in shown.items()))


def _bandit(bandit: Bandit) -> Iterator[str]:
    opening, *changes = bandit.walks()
    yield f"A bandit with {counted(len(opening.centers), 'arm')}: {bandit.describe()}."
    if opening.spread:
        yield f"Each run draws the means anew, around {opening.centers[0]:g} (standard deviation {opening.spread:g})."
    elif len(set(opening.centers)) == 1:
        yield f"The means all start at {opening.centers[0]:g}."
    else:
        yield f"The means are {listed(map(show, opening.centers), most=12)}."
    if opening.drift:
        yield f"After each step every mean drifts, with standard deviation {opening.drift:g}."
    if changes:
        yield f"The means change at step {listed(f'{change.first:,}' for change in changes)}."
