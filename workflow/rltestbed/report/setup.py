"""An experiment's set-up, in words."""

from collections.abc import Iterator

from rltestbed.agents.agent import Agent
from rltestbed.config.agents import Entrant, show
from rltestbed.config.experiment import Experiment
from rltestbed.core.numbers import counted, number
from rltestbed.environments.environment import Bandit, Mdp, Walk
from rltestbed.report.markdown import listed, table, text

UNSET = "0", "false"  # the defaults of the settings below
OPTIONAL = "initial_value", "initial_count", "unbiased", "warmup_pulls"
MOST_VALUES, LONGEST = 12, 60


def describe(experiment: Experiment) -> str:
    problem = _bandit(bandit) if isinstance(bandit := experiment.environment, Bandit) else _mdp(experiment)
    return text(" ".join([*_varied(experiment), *problem, *_runs(experiment)]))


def agents_table(experiment: Experiment) -> str:
    rows = ((text(points[0].group_label), _settings(points)) for points in experiment.groups.values())
    return table(["Agent", "Settings"], rows, left=2)


def _varied(experiment: Experiment) -> Iterator[str]:
    cases = [case.varied for case in experiment.cases]
    if len(cases) > 1:
        values = {key: dict.fromkeys(show(case[key]) for case in cases) for key in cases[0]}
        ranges = (f"{key} = {listed(each, MOST_VALUES)}" for key, each in values.items())
        yield f"The experiment is repeated for {', and for '.join(ranges)}. What follows is the first case."


def _bandit(bandit: Bandit) -> Iterator[str]:
    opening, *changes = bandit.walks()
    yield f"A bandit with {counted(len(opening.centers), 'arm')}: {bandit.describe()}."
    if opening.uniform:
        yield "Each run draws the means anew, uniformly between 0 and 1."
    elif opening.spread:
        yield f"Each run draws the means anew, around {opening.centers[0]:g} (standard deviation {opening.spread:g})."
    elif len(set(opening.centers)) == 1:
        yield f"The means all start at {opening.centers[0]:g}."
    else:
        means = zip(bandit.arm_names(), (number(mean, digits=4) for mean in opening.centers), strict=True)
        each = listed((mean if arm.isdigit() else f"{mean} for {arm}" for arm, mean in means), MOST_VALUES)
        yield f"The means {'start at' if changes or opening.drift else 'are'} {each}."
    if opening.drift:
        yield f"After each step every mean drifts, with standard deviation {opening.drift:g}."
    if changes:
        yield f"They change {listed(map(_change, changes))}."


def _change(walk: Walk) -> str:
    means = ", ".join(number(mean, digits=4) for mean in walk.centers)
    return f"at step {walk.first:,}" + ("" if walk.is_drawn or len(walk.centers) > MOST_VALUES else f" to ({means})")


def _mdp(experiment: Experiment) -> Iterator[str]:
    environment, protocol = experiment.environment, experiment.protocol
    assert isinstance(environment, Mdp)
    states, pairs = counted(len(environment.table.states), "state"), counted(environment.estimates(), "pair")
    yield f"{environment.describe()}, with {states} and {pairs} of state and action."
    yield f"The discount is {protocol.discount:g}."
    if protocol.horizon:
        yield f"An episode ends after {counted(protocol.horizon, 'step')} at the latest, and agents know the stage."
    elif protocol.episodic or protocol.cut_off < protocol.length:
        yield f"An episode is cut off after {counted(protocol.cut_off, 'step')}."


def _runs(experiment: Experiment) -> Iterator[str]:
    protocol, seeds = experiment.protocol, experiment.seeds
    unit, runs = "episode" if protocol.episodic else "step", counted(len(seeds) * protocol.runs, "run")
    yield f"Each agent has {runs} of {counted(protocol.length, unit)}, from {counted(len(seeds), 'seed')}."
    if experiment.tunes:
        yield f"It is tuned, and so scored on {counted(sum(seed % 2 for seed in seeds) * protocol.runs, 'run')}."
    yield f"“Final” means the last {counted(protocol.length - protocol.final_start, unit).removeprefix('1 ')}."


def _settings(points: list[Entrant]) -> str:
    values: dict[str, dict[str, None]] = {}
    for point in points:
        for key, value in point.agent.settings().items():
            shown = show(value)  # a function's argument can be a whole array
            values.setdefault(key, {})[shown[:LONGEST] + "…" * (len(shown) > LONGEST)] = None
    agent = points[0].agent
    if isinstance(agent, Agent):
        values = {key: each for key, each in values.items() if key not in OPTIONAL or not set(each) <= set(UNSET)}
        if agent.rule.takes_estimator and not (agent.rule.reads_estimates or agent.learner):
            values.pop("step_size", None)
    return text("; ".join(f"{key}: {listed(each, MOST_VALUES)}" for key, each in values.items()))
