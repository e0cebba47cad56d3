"""From an entry under `experiments` to a validated experiment."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import permutations
from pathlib import Path

from rltestbed.config.agents import entrants_of, sweep_size, with_distinct_labels
from rltestbed.config.claims import Claim
from rltestbed.config.experiment import Experiment
from rltestbed.config.figures import check_colours, check_figures
from rltestbed.config.keys import ExperimentKeys, check_choice, check_names
from rltestbed.config.metrics import METRICS
from rltestbed.config.tasks import task_of
from rltestbed.config.vary import EXPERIMENT_KEYS, Axis, Value, axes_of, cases_of, describe, path_of
from rltestbed.core.digests import PACKAGE
from rltestbed.core.errors import StudyError, under
from rltestbed.core.limits import check_limit
from rltestbed.core.plugins import blaming_plugins
from rltestbed.core.settings import Component, canonical
from rltestbed.environments.environment import Environment, Mdp, environment_of

WHAT_VARIES = "vary takes the environment's keys, steps, episodes, horizon and discount. An agent takes its own lists."


def build_experiment(
    name: str, entry: object, seeds: list[int], runs: int, known: list[type[Component]], folder: Path
) -> Experiment:
    keys = ExperimentKeys.parse(entry)
    assert isinstance(entry, dict)
    axes, cases, jobs = axes_of(keys.vary), [], 0
    looks: dict[str, int] = {}  # shared by the cases, and filled in once the whole study is built
    environments: dict[tuple, Environment] = {}  # cases that differ only in their length, say, read their data once
    _check_varied(keys)
    wheres = [_where(claim, number, axes) for number, claim in enumerate(keys.claims)]
    for varied, written in cases_of(entry, axes):
        with _in_case(varied):
            case_keys = ExperimentKeys.parse(written)
            if (problem := tuple(varied[key] for key in varied if key not in EXPERIMENT_KEYS)) not in environments:
                with under("environment"), blaming_plugins():
                    environments[problem] = build_environment(case_keys.environment, known)
            case = _build_case(name, case_keys, environments[problem], seeds, runs, known, folder)
            own = {n: claim for n, claim in enumerate(keys.claims) if wheres[n].items() <= varied.items()}
            for number, claim in own.items():
                with under("claims", number):
                    _check_claim(claim, case)
        cases.append(replace(case, varied=varied, claims=list(own.values()), looks=looks))
        check_limit("jobs", jobs := jobs + case.job_count)
        check_limit("rows of runs.parquet", jobs * case.protocol.runs)
    if len({type(case.task) for case in cases}) > 1:
        raise StudyError("all cases must be the same kind of task, so that they have the same metrics", "vary")
    whole = replace(cases[0], keys=keys, claims=keys.claims, varied={}, variants=tuple(cases)) if axes else cases[0]
    check_colours(whole)
    with under("figures"):
        check_figures(whole)
    return whole


def _check_varied(keys: ExperimentKeys) -> None:
    paths = {key: path_of(key) for key in keys.vary}
    for key, other in permutations(paths, 2):
        if paths[key][: len(paths[other])] == paths[other]:
            raise StudyError(f"is already varied by '{other}'", "vary", key)


def _where(claim: Claim, number: int, axes: dict[str, Axis]) -> dict[str, Value]:
    """The values to which a claim is confined."""
    with under("claims", number, "where"):
        if claim.where and not axes:
            raise StudyError("applies only with vary")
        for key in claim.where:
            check_choice(key, axes, key)
        return {key: axes[key].value_of(word) for key, word in claim.where.items()}


@contextmanager
def _in_case(varied: dict[str, Value]) -> Iterator[None]:
    """An error in a varied setting is put under `vary`. Any other names the case in which it arose."""
    try:
        yield
    except StudyError as error:
        for key in varied:
            if error.keys[: len(path := path_of(key))] == path:
                hint = f" {WHAT_VARIES}" if error.keys == path and error.message.startswith("unknown key") else ""
                raise StudyError(error.message + hint, "vary", key, *error.keys[len(path) :]) from None
        raise StudyError(error.message + (f" (where {describe(varied)})" if varied else ""), *error.keys) from None


def _build_case(
    name: str,
    keys: ExperimentKeys,
    environment: Environment,
    seeds: list[int],
    runs: int,
    known: list[type[Component]],
    folder: Path,
) -> Experiment:
    task = task_of(environment, keys)
    protocol = task.protocol(keys, keys.runs_per_seed or runs)
    with under("agents"):
        check_names(keys.agents)
        check_limit("agents in one experiment, sweep points included", sum(map(sweep_size, keys.agents.values())))
    entrants = []
    for group, agent in keys.agents.items():
        with under("agents", group):
            entrants += entrants_of(group, agent, environment, known, protocol)
    entrants, appendix = with_distinct_labels(entrants), _appendix(keys, folder)
    case = Experiment(name, keys, task, environment, protocol, keys.seeds or seeds, entrants, appendix, keys.claims)
    _check_sizes(case)
    _check_ranking(case)
    return case


def _check_ranking(case: Experiment) -> None:
    keys = case.keys
    _check_metric(case.main_metric, case.metrics, case, "tune" if keys.tune else "metric")
    if keys.tune and keys.metric and canonical(keys.metric) != case.main_metric:
        raise StudyError(f"does not apply, as tune ranks the agents by {keys.tune}", "metric")
    if keys.tune is not None and not any(entrant.swept for entrant in case.entrants):
        raise StudyError("does not apply, as no agent has a list of values to choose from", "tune")


def build_environment(entry: dict, known: list[type[Component]]) -> Environment:
    environment = environment_of(entry, known)
    if isinstance(environment, Mdp):
        _ = environment.table  # building it checks it
    return environment


def _appendix(keys: ExperimentKeys, folder: Path) -> Path | None:
    if keys.appendix is None:
        return None
    built_in = {path.stem: path for path in (PACKAGE / "studies").glob("[!_]*.py")}
    if not keys.appendix.endswith(".py"):
        check_choice(keys.appendix, built_in, "appendix")
    return built_in.get(keys.appendix, folder / keys.appendix)


def _check_sizes(case: Experiment) -> None:
    protocol = case.protocol
    case.task.check_size(case)
    if protocol.record_runs:
        points = case.job_count * protocol.record_runs * len(protocol.recorded_times())
        check_limit("recorded values in one experiment (record_runs)", points * (2 * case.task.estimates(case) + 2))


def _check_metric(metric: str, choices: list[str], case: Experiment, key: str) -> None:
    check_choice(metric, choices, key)
    if metric == "regret" and not case.task.has_regret(case):
        why = "Use episodes, or a max_episode_steps of at least steps." if case.keys.steps else "Use return."
        raise StudyError(f"there is no regret here, as the best possible total is not known. {why}", key)


def _check_claim(claim: Claim, experiment: Experiment) -> None:
    if claim.reference:
        check_choice(claim.reference, experiment.task.references, "reference")
        return
    tuned = [entrant.group for entrant in experiment.entrants if experiment.keys.tune is not None and not claim.at]
    for key, agent in ("agent", claim.agent), ("beats", claim.beats):
        if agent is not None:
            check_choice(agent, [*(entrant.name for entrant in experiment.entrants), *tuned], key)
    if claim.at and claim.at not in experiment.protocol.recorded_times():
        nearest = min(experiment.protocol.recorded_times(), key=lambda t: abs(t - claim.at))
        raise StudyError(f"{claim.at} is not a recorded time. The nearest is {nearest}.", "at")
    metric = claim.metric or experiment.main_metric
    _check_metric(metric, experiment.curves if claim.at else experiment.metrics, experiment, "metric")
    for key in "near", "within", "above", "below", "by":
        if METRICS[metric].is_share and (bound := getattr(claim, key) or 0) > 1:
            raise StudyError(f"{metric} is a share from 0 to 1: for {bound:g}% write {bound / 100:g}", key)
