"""From an entry under `agents` to the agents that it sweeps."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rltestbed.agents.agent import Agent
from rltestbed.agents.algorithm import Algorithm
from rltestbed.agents.schedule import Schedule
from rltestbed.config.agent_kinds import KINDS, LOOKS, build_agent
from rltestbed.core.errors import StudyError
from rltestbed.core.settings import Component, Name, Settings, is_null
from rltestbed.environments.environment import Environment
from rltestbed.simulation.problem import problem_of
from rltestbed.simulation.protocol import Protocol

SYMBOLS = {
    "epsilon": "ε",
    "step_size": "α",
    "initial_value": "Q₁",
    "initial_count": "K",
    "temperature": "τ",
    "lambda": "λ",
    "beta": "β",
    "gamma": "γ",
}
NAMED_SETTING = re.compile(r"\{([a-z_][\w.]*)\}")


class Looks(Settings):
    label: Name | None = None
    color: Name | None = None


@dataclass(frozen=True, eq=False)
class Entrant:
    """An agent as it appears in an experiment: on its own, or as one point of a sweep."""

    name: str
    group: str  # the name in the config
    label: str
    group_label: str
    swept: dict[str, Any]
    agent: Algorithm
    color: str | None
    with_setting: Callable[[str, object], Algorithm]  # the same agent with one setting changed

    def is_at_bound(self, key: str, value: Any) -> bool:
        """Whether a swept setting is at an end of its allowed range."""
        step = 1 if isinstance(value, int) else 1e-9 * abs(value) or 1e-9
        try:
            for nearby in value - step, value + step:
                self.with_setting(key, nearby)
        except StudyError:
            return True
        return False


def sweep_size(entry: object) -> int:
    return math.prod(map(len, _swept_lists(entry).values())) if isinstance(entry, dict) else 1


def with_distinct_labels(entrants: list[Entrant]) -> list[Entrant]:
    """Agents that share a label, as after a YAML merge, get their names added."""
    uses = Counter(entrant.label for entrant in entrants)
    return [replace(each, label=f"{each.label} ({each.group})") if uses[each.label] > 1 else each for each in entrants]


def entrants_of(
    group: str, entry: object, environment: Environment, known: list[type[Component]], protocol: Protocol
) -> list[Entrant]:
    if not isinstance(entry, dict):
        raise StudyError("must be a mapping, such as {explore: epsilon_greedy, epsilon: 0.1}")
    if entry.get("color") == "":
        raise StudyError('is empty. A colour such as "#0072B2" needs quotes, as # starts a comment.', "color")
    looks = Looks.parse({key: entry[key] for key in LOOKS if key in entry})
    keys = {
        str(key): value for key, value in entry.items() if key not in LOOKS and not _is_left_empty(key, value, entry)
    }
    build = partial(build_agent, environment=environment, problem=problem_of(environment, protocol), known=known)
    axes, entrants = _swept_lists(keys), {}
    if empty := next((path for path, values in axes.items() if not values), None):
        raise StudyError("the list is empty", *empty)
    for values in itertools.product(*axes.values()):
        point = _with_values(keys, dict(zip(axes, values, strict=True)))
        try:
            agent = build(point)
        except StudyError as error:
            if error.keys in axes and error.message.startswith("must be a list"):
                hint = "A list sweeps, so put one value that is a list inside another: [[1, 2]]"
                raise StudyError(f"{error.message}. {hint}", *error.keys) from None
            raise
        swept = {".".join(path): _setting(agent, *path) for path in axes}
        name = " ".join([group, *(f"{key}={show(value).replace(' ', '')}" for key, value in swept.items())])
        if name in entrants:
            raise StudyError(f"the sweep lists '{name}' twice")
        labels = _labels(looks.label or group, agent, swept, group)
        entrants[name] = Entrant(name, group, *labels, swept, agent, looks.color, partial(_rebuilt, build, point))
    return list(entrants.values())


def show(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def show_setting(key: str, value: object) -> str:
    return show(value) if key in KINDS else f"{SYMBOLS.get(key, key.replace('_', ' '))} = {show(value)}"


def _is_left_empty(key: object, value: object, entry: dict) -> bool:
    """Such a key takes its default. A stray one, such as the 1 of `{epsilon: 0,1}`, stays and is refused."""
    return is_null(value) and str(key).isidentifier() and (value == "" or key == "learner" or "python" not in entry)


def _swept_lists(entry: dict) -> dict[tuple[str, ...], list]:
    """The lists in an entry and in its schedules, sorted by key so that the order of keys changes nothing."""
    paths: dict[tuple[str, ...], Any] = {(key,): value for key, value in entry.items() if key not in LOOKS}
    for key, value in entry.items():
        paths |= {(key, inner): item for inner, item in value.items()} if isinstance(value, dict) else {}
    return {path: list(value) for path, value in sorted(paths.items()) if isinstance(value, list | tuple)}


def _with_values(keys: dict, values: dict[tuple[str, ...], object]) -> dict:
    point = dict(keys)
    for (key, *inner), value in values.items():
        point[key] = {**point[key], inner[0]: value} if inner else value
    return point


def _rebuilt(build: Callable[[dict], Algorithm], point: dict, key: str, value: object) -> Algorithm:
    return build(_with_values(point, {tuple(key.split(".", 1)): value}))


def _setting(agent: Algorithm, key: str, inner: str | None = None) -> object:
    value = agent.settings().get(key)
    if inner and isinstance(agent, Agent) and value == "sample_average":
        value = agent.estimator.step_size
    if inner:
        return value[inner] if isinstance(value, dict) else getattr(value, inner)
    return (str(value) if value.varies else value.start) if isinstance(value, Schedule) else value


def _labels(written: str, agent: Algorithm, swept: dict[str, Any], group: str) -> tuple[str, str]:
    """This point's label, and that of its whole sweep. Braces around anything but a setting are text."""
    settings = {key: _setting(agent, key) for key in agent.settings()} | swept

    def filled(text: str) -> str:
        return NAMED_SETTING.sub(lambda found: show(settings[found[1]]) if found[1] in settings else found[0], text)

    named = set(NAMED_SETTING.findall(written))
    words = [filled(written)]
    words += [show_setting(key, each) for key, each in swept.items() if key not in {*named, "learner"}]
    if "learner" in swept.keys() - named:
        learner = agent.learner if isinstance(agent, Agent) else None
        words.insert(0, (learner and learner.title) or swept["learner"])
    common = [part for part in written.split(",") if not swept.keys() & set(NAMED_SETTING.findall(part))]
    return ", ".join(words), filled(",".join(common).strip()) or group
