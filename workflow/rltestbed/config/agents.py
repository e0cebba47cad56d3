"""From an entry under `agents` to the agents that it sweeps."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from rltestbed.agents.agent import Agent
from rltestbed.agents.estimator import Estimator
from rltestbed.agents.learner import Learner
from rltestbed.agents.rule import Rule
from rltestbed.agents.schedule import Schedule
from rltestbed.core.errors import StudyError, suggest, under
from rltestbed.core.plugins import blaming_plugins
from rltestbed.core.settings import Component, Name, Natural, Settings, is_null, unknown_key
from rltestbed.environments.environment import Bandit, Environment

SYMBOLS = {"epsilon": "ε", "step_size": "α", "initial_value": "Q₁", "initial_count": "K", "temperature": "τ"}


class AgentKeys(Settings):
    """The keys of an agent that belong to neither its rule, its learner nor its estimator."""

    explore: Name
    learner: Name | None = None
    warmup_pulls: Natural = 0
    label: Name | None = None


@dataclass(frozen=True, eq=False)
class Entrant:
    """An agent as it appears in an experiment: on its own, or as one point of a sweep."""

    name: str
    group: str  # the name in the config
    label: str
    group_label: str
    swept: dict[str, Any]
    agent: Agent
    color: str | None = None

    def bounded(self, key: str, value: object) -> bool:
        """Whether a swept setting is at an end of its allowed range."""
        at_most_one = key == "epsilon" or (key == "step_size" and self.agent.rule.takes_estimator)
        return (value == 0 and key in ("epsilon", "c", "initial_count", "warmup_pulls")) or (value == 1 and at_most_one)


def sweep_size(entry: object) -> int:
    return math.prod(map(len, _axes(entry).values())) if isinstance(entry, dict) else 1


def told_apart(entrants: list[Entrant]) -> list[Entrant]:
    """Agents that share a label, as after a YAML merge, get their names added."""
    uses = Counter(entrant.label for entrant in entrants)
    return [replace(each, label=f"{each.label} ({each.group})") if uses[each.label] > 1 else each for each in entrants]


def entrants_of(group: str, entry: object, environment: Environment, known: list[type[Component]]) -> list[Entrant]:
    if not isinstance(entry, dict):
        raise StudyError("must be a mapping, such as {explore: epsilon_greedy, epsilon: 0.1}")
    models: list[type[Settings]] = [AgentKeys, Estimator, *(cls for cls in known if not issubclass(cls, Environment))]
    valid = dict.fromkeys(key for model in models for key in model.model_fields)
    for key, value in entry.items():
        if key not in valid:
            raise unknown_key(key, value, valid)
    entry = {key: value for key, value in entry.items() if not is_null(value)}
    axes, entrants = _axes(entry), {}
    if empty := next((path for path, values in axes.items() if not values), None):
        raise StudyError("the list is empty", *empty)
    for values in itertools.product(*axes.values()):
        point = dict(entry)
        for (key, *inner), value in zip(axes, values, strict=True):
            point[key] = {**point[key], inner[0]: value} if inner else value
        keys = AgentKeys.parse({key: point[key] for key in point if key in AgentKeys.model_fields})
        agent = _build(keys, point, environment, known)
        swept = {".".join(path): _setting(agent, *path) for path in axes}
        name = " ".join([group, *(f"{key}={show(value).replace(' ', '')}" for key, value in swept.items())])
        if name in entrants:
            raise StudyError(f"the sweep lists '{name}' twice")
        words = [keys.label or group, *(show_setting(key, value) for key, value in swept.items() if key != "learner")]
        label = ", ".join(words)
        if "learner" in swept and agent.learner:
            label = f"{agent.learner.title or agent.learner.name}, {label}"
        entrants[name] = Entrant(name, group, label, keys.label or group, swept, agent)
    return list(entrants.values())


def show(value: object) -> str:
    return (
        f"{value:.10g}" if isinstance(value, float) else str(value).lower() if isinstance(value, bool) else str(value)
    )


def show_setting(key: str, value: object) -> str:
    return show(value) if key == "explore" else f"{SYMBOLS.get(key, key)} = {show(value)}"


def _axes(entry: dict) -> dict[tuple[str, ...], list]:
    """The lists in an entry and in its schedules, sorted by key so that the order of keys changes nothing."""
    paths: dict[tuple[str, ...], Any] = {(key,): value for key, value in entry.items() if key != "label"}
    for key, value in entry.items():
        paths |= {(key, inner): item for inner, item in value.items()} if isinstance(value, dict) else {}
    return {path: list(value) for path, value in sorted(paths.items()) if isinstance(value, list | tuple)}


def _setting(agent: Agent, key: str, inner: str | None = None) -> object:
    if inner:
        part = next(each for each in (agent.rule, agent.learner, agent.estimator) if hasattr(each, key))
        return getattr(getattr(part, key), inner)
    value = agent.settings()[key]
    return (str(value) if value.decays else value.start) if isinstance(value, Schedule) else value


def _build(keys: AgentKeys, point: dict, environment: Environment, known: list[type[Component]]) -> Agent:
    with under("explore"):
        rule = Rule.named(keys.explore, known)
    with under("learner"):
        learner = Learner.named(keys.learner, known) if keys.learner else None
    _check_pairing(rule, learner, environment, known)
    parts: dict[str, type[Settings]] = {"rule": rule} | ({"learner": learner} if learner else {})
    if rule.takes_estimator and (rule.reads_estimates or learner):
        parts["estimator"] = Estimator
    left = {key: value for key, value in point.items() if key not in AgentKeys.model_fields}
    given = {name: {key: left.pop(key) for key in part.model_fields if key in left} for name, part in parts.items()}
    if left:
        raise StudyError(
            f"does not apply to explore: {rule.name}" + ("" if learner else " on a bandit"), next(iter(left))
        )
    if learner and "estimator" in parts and "step_size" not in point:
        raise StudyError("'step_size' is required on an MDP")
    with blaming_plugins():
        built: dict[str, Any] = {"estimator": Estimator()} | {name: parts[name].parse(given[name]) for name in parts}
        agent = Agent.model_construct(warmup_pulls=keys.warmup_pulls, **built)
        agent.memory()
    _check_settings_matter(agent)
    return agent


def _check_pairing(rule: type[Rule], learner: type[Learner] | None, environment: Environment, known: list) -> None:
    if isinstance(environment, Bandit):
        if learner:
            raise StudyError("applies to MDPs only, and this is a bandit", "learner")
        if rule.needs_binary_rewards and not environment.binary_rewards:
            raise StudyError(f"{rule.name} needs rewards of 0 or 1, which {environment.name} does not give", "explore")
    elif rule.bandits_only:
        raise StudyError(f"{rule.name} applies to bandits only, and this is an MDP", "explore")
    elif not learner:
        learners = [cls.name for cls in known if issubclass(cls, Learner)]
        raise StudyError(f"'learner' is required on an MDP. {suggest('', learners)}")
    elif learner.needs_probabilities and not rule.has_probabilities():
        raise StudyError(f"{learner.name} needs the rule's probabilities, which {rule.name} does not define", "learner")


def _check_settings_matter(agent: Agent) -> None:
    tries_all = agent.rule.tries_every_action_first
    if tries_all and agent.warmup_pulls == 1:
        raise StudyError(f"1 does not apply, as {agent.rule.name} tries each action once anyway", "warmup_pulls")
    overwritten = (tries_all or agent.warmup_pulls) and agent.estimator.forgets_initial_value()
    if not agent.learner and agent.estimator.initial_value and overwritten:
        reason = "does not apply: each arm is pulled before any estimate is used, and that pull replaces it"
        raise StudyError(f"{reason}. Add initial_count, or a constant step_size.", "initial_value")
