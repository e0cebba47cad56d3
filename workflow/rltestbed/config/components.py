"""Finds the rules, learners, algorithms and environments: the built-in ones, and those in the user's plug-ins."""

import importlib
import pkgutil
from difflib import get_close_matches
from functools import cache
from os import PathLike
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from rltestbed.agents import algorithms, exploration, learners
from rltestbed.agents.algorithm import Algorithm
from rltestbed.agents.learner import Learner
from rltestbed.agents.rule import IndexRule, Rule
from rltestbed.core.errors import StudyError
from rltestbed.core.plugins import adopt, file_of, load_plugin
from rltestbed.core.settings import Component, canonical
from rltestbed.environments import kinds
from rltestbed.environments.environment import Bandit, Environment, Mdp

FAMILIES = "Rule, Learner, Algorithm, Bandit or Mdp"
# For each base class, lists of methods: a plug-in defines at least one from each list.
REQUIRED_METHODS: dict[type[Component], list[list[str]]] = {
    Rule: [["choose", "probabilities"]],
    IndexRule: [["scores"]],
    Learner: [["bootstrap", "update", "learn"]],
    Algorithm: [["act"]],
    Bandit: [["reward", "pull"]],
    Mdp: [["actions"]],
}


@cache
def built_in() -> list[type[Component]]:
    packages = exploration, learners, algorithms, kinds
    names = [module.name for p in packages for module in pkgutil.iter_modules(p.__path__, f"{p.__name__}.")]
    found = [cls for name in names for cls in _components_in(importlib.import_module(name)) if cls.name]
    return list(dict.fromkeys(found))


def known_components(plugins: Any) -> list[type[Component]]:
    """A plug-in is a file, or from Python a class."""
    known = list(built_in())
    for plugin in dict.fromkeys([plugins] if isinstance(plugins, str | PathLike | type) else plugins):
        if isinstance(plugin, type):
            adopt(plugin)
            found, where = [plugin] if issubclass(plugin, Component) else [], str(file_of(plugin))
        else:
            found, where = _components_in(load_plugin(Path(plugin)).module), str(plugin)
        own = [cls for cls in found if file_of(cls) and "name" in vars(cls)]
        if not own:
            raise StudyError(f'{where} defines no {FAMILIES} that has a name, as in name = "mine"')
        for cls in (cls for cls in own if cls not in known):
            _check(cls, known, f"{where}: {cls.__name__}")
            known.append(cls)
    return known


def _components_in(module: ModuleType) -> list[type[Component]]:
    classes = [value for value in vars(module).values() if isinstance(value, type) and issubclass(value, Component)]
    return list(dict.fromkeys(classes))


def _check(cls: type[Component], known: list[type[Component]], where: str) -> None:
    if not issubclass(cls, tuple(REQUIRED_METHODS)):
        raise StudyError(f"{where} must derive from {FAMILIES}")
    if cls.name != canonical(cls.name):
        raise StudyError(f"{where}: write its name as '{canonical(cls.name)}'")
    family = next(family for family in (Rule, Learner, Algorithm, Environment) if issubclass(cls, family))
    if any(other.name == cls.name and issubclass(other, family) for other in known):
        raise StudyError(f"{where}: the name '{cls.name}' is taken. Give it another.")
    if issubclass(cls, Algorithm) and cls.converges_to not in ("optimal", None):
        raise StudyError(f'{where}: converges_to must be "optimal" or None')
    if issubclass(cls, Bandit) and "reward" in vars(cls) and "pull" not in vars(cls) and cls.pull is not Bandit.pull:
        raise StudyError(f"{where} inherits a `pull` that would never call its `reward`. Define `pull` instead.")
    _check_methods(cls, where)


def _check_methods(cls: type[Component], where: str) -> None:
    methods = {name: value for name, value in vars(cls).items() if isinstance(value, FunctionType)}
    if "__init__" in methods:
        raise StudyError(f"{where} needs no __init__. Declare each setting as a field, as in c: float = 1.0")
    hooks = [name for base in REQUIRED_METHODS if issubclass(cls, base) for name in vars(base) if name not in methods]
    for name, method in methods.items():
        overrides = name in hooks or hasattr(cls.__mro__[1], name)
        if not overrides and (meant := get_close_matches(name, hooks, n=1, cutoff=0.9)):
            raise StudyError(f"{where} has a method '{name}'. Did you mean '{meant[0]}'?")
        if issubclass(cls, Learner) and "next_action" in method.__code__.co_names and not cls.draws_next_action:
            raise StudyError(f"{where} reads step.next_action, so it must set draws_next_action = True")
    for base, needs in REQUIRED_METHODS.items():
        for either in needs if issubclass(cls, base) else []:
            if all(getattr(cls, method) is getattr(base, method) for method in either):
                raise StudyError(f"{where} must define {' or '.join(either)}")
