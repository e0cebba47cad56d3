"""From an entry under `experiments` to a validated experiment."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from rltestbed.config import tasks
from rltestbed.config.agents import entrants_of, sweep_size, told_apart
from rltestbed.config.claims import Claim
from rltestbed.config.experiment import Experiment
from rltestbed.config.figures import check_figures
from rltestbed.config.keys import ExperimentKeys, check_choice, check_names
from rltestbed.config.metrics import METRICS
from rltestbed.config.vary import Axis, Value, axes_of, cases_of, describe, path_of
from rltestbed.core.digests import PACKAGE
from rltestbed.core.errors import StudyError, suggest, under
from rltestbed.core.limits import check_limit
from rltestbed.core.plugins import blaming_plugins
from rltestbed.core.settings import Component, canonical
from rltestbed.environments.environment import Bandit, Environment, Mdp
from rltestbed.simulation.job import Protocol


def build_experiment(
    name: str, entry: object, seeds: list[int], runs: int, known: list[type[Component]], folder: Path
) -> Experiment:
    keys = ExperimentKeys.parse(entry)
    assert isinstance(entry, dict)
    axes, cases, looks = axes_of(keys.vary), [], dict[str, int]()
    places = [_place(claim, number, axes) for number, claim in enumerate(keys.claims)]
    for varied, written in cases_of(entry, axes):
        with _in_case(varied):
            case = _build_case(name, ExperimentKeys.parse(written), seeds, runs, known, folder)
            own = {n: claim for n, claim in enumerate(keys.claims) if places[n].items() <= varied.items()}
            for number, claim in own.items():
                with under("claims", number):
                    _check_claim(claim, case)
        cases.append(replace(case, varied=varied, claims=list(own.values()), looks=looks))
    if len({case.task for case in cases}) > 1:
        raise StudyError("all cases must be the same kind of task, so that they have the same metrics", "vary")
    whole = replace(cases[0], keys=keys, claims=keys.claims, varied={}, variants=tuple(cases)) if axes else cases[0]
    _check_totals(whole)
    with under("figures"):
        check_figures(whole)
    return whole


def _place(claim: Claim, number: int, axes: dict[str, Axis]) -> dict[str, Value]:
    """The values to which a claim is confined."""
    with under("claims", number, "where"):
        if claim.where and not axes:
            raise StudyError("applies only with vary")
        for key in claim.where:
            check_choice(key, axes, key)
        return {key: axes[key].value_of(word) for key, word in claim.where.items()}


@contextmanager
def _in_case(varied: dict[str, Value]) -> Iterator[None]:
    """A fault in a varied setting belongs under `vary`. Any other says in which case it shows."""
    try:
        yield
    except StudyError as error:
        for key in varied:
            if error.keys[: len(path := path_of(key))] == path:
                raise StudyError(error.message, "vary", key, *error.keys[len(path) :]) from None
        raise StudyError(error.message + (f" (where {describe(varied)})" if varied else ""), *error.keys) from None


def _build_case(
    name: str, keys: ExperimentKeys, seeds: list[int], runs: int, known: list[type[Component]], folder: Path
) -> Experiment:
    with under("environment"), blaming_plugins():
        environment = _build_environment(keys.environment, known)
    protocol = _protocol(keys, environment, keys.runs_per_seed or runs)
    task = tasks.BANDIT if isinstance(environment, Bandit) else tasks.EPISODES if protocol.episodic else tasks.STEPS
    with under("agents"):
        check_names(keys.agents)
        check_limit("agents in one experiment, sweep points included", sum(map(sweep_size, keys.agents.values())))
    entrants = []
    for group, agent in keys.agents.items():
        with under("agents", group):
            entrants += entrants_of(group, agent, environment, known)
    entrants, appendix = told_apart(entrants), _appendix(keys, folder)
    case = Experiment(name, keys, task, environment, protocol, keys.seeds or seeds, entrants, appendix, keys.claims)
    _check_sizes(case)
    _check_ranking(case)
    return case


def _check_ranking(case: Experiment) -> None:
    keys = case.keys
    check_choice(case.main_metric, case.metrics, "tune" if keys.tune else "metric")
    if keys.tune and keys.metric and canonical(keys.metric) != case.main_metric:
        raise StudyError(f"does not apply, as tune ranks the agents by {keys.tune}", "metric")
    if keys.tune is not None and not any(entrant.swept for entrant in case.entrants):
        raise StudyError("does not apply, as no agent has a list of values to choose from", "tune")


def _check_totals(experiment: Experiment) -> None:
    check_limit("jobs", experiment.job_count)
    check_limit("rows of runs.parquet", experiment.job_count * experiment.protocol.runs)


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
        for key in "episodes", "horizon", "discount", "max_episode_steps", "tolerance":
            if getattr(keys, key) is not None:
                raise StudyError("applies to MDPs only, and this is a bandit", key)
        for change in environment.changes:
            if keys.steps and change.at > keys.steps:
                raise StudyError(f"step {change.at} is after the last step, {keys.steps}", "environment", "changes")
    elif keys.discount is None and not keys.horizon:
        raise StudyError("'discount' is required on an MDP")
    if (keys.steps is None) == (keys.episodes is None):
        raise StudyError("give either steps or episodes" if isinstance(environment, Mdp) else "'steps' is required")
    return Protocol(
        length=keys.steps or keys.episodes or 0,
        episodic=keys.episodes is not None,
        discount=1.0 if keys.discount is None else keys.discount,
        horizon=keys.horizon or 0,
        cut_off=keys.horizon
        or keys.max_episode_steps
        or (environment.episode_limit() if isinstance(environment, Mdp) else 0),
        runs=runs,
        final_fraction=keys.final_fraction,
        record_runs=min(keys.record_runs, runs),
    )


def _appendix(keys: ExperimentKeys, folder: Path) -> Path | None:
    if keys.appendix is None:
        return None
    built_in = {path.stem: path for path in (PACKAGE / "studies").glob("[!_]*.py")}
    if not keys.appendix.endswith(".py"):
        check_choice(keys.appendix, built_in, "appendix")
    return built_in.get(keys.appendix, folder / keys.appendix)


def _check_sizes(experiment: Experiment) -> None:
    protocol, environment = experiment.protocol, experiment.environment
    jobs = len(experiment.entrants) * len(experiment.seeds)
    check_limit("steps or episodes", protocol.length)
    check_limit("runs for each seed", protocol.runs)
    if experiment.is_mdp:
        check_limit("final Q-values in one job (runs × pairs)", protocol.runs * environment.estimates())
    if protocol.record_runs:
        traced = jobs * protocol.record_runs * len(protocol.recorded_times()) * (2 * environment.estimates() + 2)
        check_limit("recorded values in one experiment (record_runs)", traced)


def _check_claim(claim: Claim, experiment: Experiment) -> None:
    if claim.reference:
        names = experiment.task.references
        check_choice(claim.reference, names, "reference")
        return
    tuned = [entrant.group for entrant in experiment.entrants if experiment.keys.tune is not None and not claim.at]
    for key, agent in ("agent", claim.agent), ("beats", claim.beats):
        if agent is not None:
            check_choice(agent, [*(entrant.name for entrant in experiment.entrants), *tuned], key)
    if claim.at and claim.at not in experiment.protocol.recorded_times():
        nearest = min(experiment.protocol.recorded_times(), key=lambda t: abs(t - claim.at))
        raise StudyError(f"{claim.at} is not a recorded time. The nearest is {nearest}.", "at")
    metric = claim.metric or experiment.main_metric
    check_choice(metric, experiment.curves if claim.at else experiment.metrics, "metric")
    for key in "near", "within", "above", "below", "by":
        if METRICS[metric].is_share and (bound := getattr(claim, key) or 0) > 1:
            raise StudyError(f"{metric} is a share from 0 to 1: for {bound:g}% write {bound / 100:g}", key)
