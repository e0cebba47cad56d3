"""From an entry under `experiments` to a validated experiment."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from rltestbed.config import metrics
from rltestbed.config.agents import Entrant, entrants_of, sweep_size, told_apart
from rltestbed.config.claims import Claim
from rltestbed.core.digests import PACKAGE
from rltestbed.core.errors import StudyError, suggest, under
from rltestbed.core.limits import check_limit
from rltestbed.core.plugins import blaming_plugins
from rltestbed.core.settings import Component, Count, Name, Natural, Positive, Probability, Settings, canonical
from rltestbed.environments.environment import Bandit, Environment, Mdp
from rltestbed.environments.table import Table
from rltestbed.simulation.job import Job, Protocol, Setup


class _SeedCount(Settings):
    seeds: Count


def _seed_list(value: Any) -> Any:
    if type(value) is str and "," in value:  # from the command line. In a file, 1,000 could mean a thousand
        return value.split(",")
    if isinstance(value, list | tuple | range):
        return value
    try:
        count = _SeedCount.parse({"seeds": value}).seeds
    except StudyError as error:
        raise StudyError(error.message) from None
    check_limit("jobs", count)
    return list(range(count))


def _distinct(seeds: list[int]) -> list[int]:
    if len(set(seeds)) < len(seeds):
        raise ValueError("a seed is listed twice, which would count its runs twice")
    return sorted(seeds)


def _tuning_metric(value: Any) -> Any:
    return {"true": "", "yes": "", "on": "", "false": None, "no": None, "off": None}.get(canonical(value), value)


Seeds = Annotated[
    list[Annotated[Natural, Field(lt=2**32)]],
    Field(min_length=1),
    BeforeValidator(_seed_list, json_schema_input_type=int | list[int]),
    AfterValidator(_distinct),
]


class ExperimentKeys(Settings):
    title: Name | None = None
    description: Name | None = None
    environment: dict[Name, Any]
    agents: dict[Name, Any] = Field(min_length=1)
    steps: Count | None = None
    episodes: Count | None = None
    discount: Probability | None = None
    max_episode_steps: Annotated[Count, Field(lt=2**62)] | None = None
    seeds: Seeds | None = None
    runs_per_seed: Count | None = None
    final_fraction: float = Field(0.1, gt=0, le=1)
    record_runs: Natural = 0
    tolerance: Positive | None = None
    metric: Name | None = None
    tune: Annotated[str | None, BeforeValidator(_tuning_metric, json_schema_input_type=str | bool | dict)] = None
    claims: list[Claim] = Field([])
    appendix: Name | None = None


@dataclass(frozen=True, eq=False)
class Experiment:
    name: str
    keys: ExperimentKeys
    environment: Environment
    protocol: Protocol
    seeds: list[int]
    entrants: list[Entrant]
    appendix: Path | None

    @property
    def title(self) -> str:
        return self.keys.title or self.name

    @property
    def is_mdp(self) -> bool:
        return isinstance(self.environment, Mdp)

    @property
    def table(self) -> Table:
        assert isinstance(self.environment, Mdp)
        return self.environment.table

    @property
    def metrics(self) -> list[str]:
        return metrics.run_metrics(self.is_mdp, self.protocol.episodic)

    @property
    def curves(self) -> list[str]:
        return metrics.curve_metrics(self.is_mdp, self.protocol.episodic)

    @property
    def main_metric(self) -> str:
        """The one that ranks the agents."""
        return canonical(self.keys.tune or self.keys.metric or self.metrics[0])

    @property
    def tunes(self) -> bool:
        """Whether best settings are named, which takes even seeds to choose and odd ones to score."""
        return self.keys.tune is not None and len({seed % 2 for seed in self.seeds}) == 2

    @property
    def groups(self) -> dict[str, list[Entrant]]:
        """The points of each agent in the config."""
        return {group: list(points) for group, points in groupby(self.entrants, lambda entrant: entrant.group)}

    @cached_property
    def jobs(self) -> dict[Entrant, list[Job]]:
        setups = {entrant: Setup(self.environment, entrant.agent, self.protocol) for entrant in self.entrants}
        return {entrant: [Job(setup, seed) for seed in self.seeds] for entrant, setup in setups.items()}


def build_experiment(
    name: str, entry: object, seeds: list[int], runs: int, known: list[type[Component]], folder: Path
) -> Experiment:
    keys = ExperimentKeys.parse(entry)
    with under("environment"), blaming_plugins():
        environment = _build_environment(keys.environment, known)
    with under("agents"):
        check_names(keys.agents)
        check_limit("agents in one experiment, sweep points included", sum(map(sweep_size, keys.agents.values())))
    entrants = []
    for group, agent in keys.agents.items():
        with under("agents", group):
            entrants += entrants_of(group, agent, environment, known)
    protocol = _protocol(keys, environment, keys.runs_per_seed or runs)
    experiment = Experiment(
        name, keys, environment, protocol, keys.seeds or seeds, told_apart(entrants), _appendix(keys, folder)
    )
    _check_sizes(experiment)
    _check_choice(experiment.main_metric, experiment.metrics, "tune" if keys.tune else "metric")
    if keys.tune and keys.metric and canonical(keys.metric) != experiment.main_metric:
        raise StudyError(f"does not apply, as tune ranks the agents by {keys.tune}", "metric")
    if keys.tune is not None and not any(entrant.swept for entrant in entrants):
        raise StudyError("does not apply, as no agent has a list of values to choose from", "tune")
    for number, claim in enumerate(keys.claims):
        with under("claims", number):
            _check_claim(claim, experiment)
    return experiment


def check_names(names: Collection[str]) -> None:
    """These become folders, on systems that may not tell upper case from lower."""
    seen: dict[str, str] = {}
    for name in names:
        if not re.fullmatch(r"\w([\w.+ -]*[\w+-])?", name) or len(name.encode()) > 100:
            allowed = "up to 100 letters, digits, spaces and _ . + -, and starts with a letter or digit"
            raise StudyError(f"a name has {allowed}. Put other text in a label or title.", name)
        if seen.setdefault(name.casefold(), name) != name:
            raise StudyError(f"differs from '{seen[name.casefold()]}' only by case", name)


def _build_environment(entry: dict, known: list[type[Component]]) -> Environment:
    if "kind" not in entry:
        raise StudyError(f"'kind' is required. {suggest('', [c.name for c in known if issubclass(c, Environment)])}")
    with under("kind"):
        kind = Environment.named(entry["kind"], known)
    environment = kind.parse({key: value for key, value in entry.items() if key != "kind"})
    if isinstance(environment, Mdp):
        _ = environment.table  # building it checks it
    return environment


def _protocol(keys: ExperimentKeys, environment: Environment, runs: int) -> Protocol:
    if isinstance(environment, Bandit):
        for key in "episodes", "discount", "max_episode_steps", "tolerance":
            if getattr(keys, key) is not None:
                raise StudyError("applies to MDPs only, and this is a bandit", key)
        for change in environment.changes:
            if keys.steps and change.at > keys.steps:
                raise StudyError(f"step {change.at} is after the last step, {keys.steps}", "environment", "changes")
    elif keys.discount is None:
        raise StudyError("'discount' is required on an MDP")
    if (keys.steps is None) == (keys.episodes is None):
        raise StudyError("give either steps or episodes" if isinstance(environment, Mdp) else "'steps' is required")
    return Protocol(
        length=keys.steps or keys.episodes or 0,
        episodic=keys.episodes is not None,
        discount=1.0 if keys.discount is None else keys.discount,
        cut_off=keys.max_episode_steps or (environment.episode_limit() if isinstance(environment, Mdp) else 0),
        runs=runs,
        final_fraction=keys.final_fraction,
        record_runs=min(keys.record_runs, runs),
    )


def _appendix(keys: ExperimentKeys, folder: Path) -> Path | None:
    if keys.appendix is None:
        return None
    built_in = {path.stem: path for path in (PACKAGE / "studies").glob("[!_]*.py")}
    if not keys.appendix.endswith(".py"):
        _check_choice(keys.appendix, built_in, "appendix")
    return built_in.get(keys.appendix, folder / keys.appendix)


def _check_sizes(experiment: Experiment) -> None:
    protocol, environment = experiment.protocol, experiment.environment
    jobs = len(experiment.entrants) * len(experiment.seeds)
    check_limit("steps or episodes", protocol.length)
    check_limit("runs for each seed", protocol.runs)
    check_limit("jobs", jobs)
    check_limit("rows of runs.parquet", jobs * protocol.runs)
    if experiment.is_mdp:
        check_limit("final Q-values in one job (runs × pairs)", protocol.runs * environment.estimates())
    if protocol.record_runs:
        traced = jobs * protocol.record_runs * len(protocol.recorded_times()) * (2 * environment.estimates() + 2)
        check_limit("recorded values in one experiment (record_runs)", traced)


def _check_claim(claim: Claim, experiment: Experiment) -> None:
    if claim.reference:
        names = metrics.reference_names(experiment.is_mdp, experiment.protocol.episodic)
        _check_choice(claim.reference, names, "reference")
        return
    tuned = [entrant.group for entrant in experiment.entrants if experiment.keys.tune is not None and not claim.at]
    for key, agent in ("agent", claim.agent), ("beats", claim.beats):
        if agent is not None:
            _check_choice(agent, [*(entrant.name for entrant in experiment.entrants), *tuned], key)
    if claim.at and claim.at not in experiment.protocol.recorded_times():
        nearest = min(experiment.protocol.recorded_times(), key=lambda t: abs(t - claim.at))
        raise StudyError(f"{claim.at} is not a recorded time. The nearest is {nearest}.", "at")
    metric = claim.metric or experiment.main_metric
    _check_choice(metric, experiment.curves if claim.at else experiment.metrics, "metric")
    for key in "near", "within", "above", "below", "by":
        if metrics.METRICS[metric].is_share and (bound := getattr(claim, key) or 0) > 1:
            raise StudyError(f"{metric} is a share from 0 to 1: for {bound:g}% write {bound / 100:g}", key)


def _check_choice(word: str, choices: Collection[str], key: str) -> None:
    if word not in choices:
        raise StudyError(f"'{word}' is not known here. {suggest(word, dict.fromkeys(choices))}", key)
