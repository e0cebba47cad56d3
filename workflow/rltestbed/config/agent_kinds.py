"""From one set of an agent's keys to the agent: a rule with a learner, a whole algorithm, or a plain function."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches
from typing import Any

from rltestbed.agents.agent import Agent
from rltestbed.agents.algorithm import Algorithm, Problem
from rltestbed.agents.estimator import Estimator
from rltestbed.agents.function import FunctionAgent
from rltestbed.agents.learner import Learner
from rltestbed.agents.mdp_agent import MdpAgent
from rltestbed.agents.rule import Rule
from rltestbed.agents.schedule import Schedule
from rltestbed.core.errors import StudyError, suggest, under
from rltestbed.core.files import beside_study
from rltestbed.core.plugins import adopt, blaming_plugins, load_function
from rltestbed.core.settings import Component, Name, Natural, Settings, canonical, from_yaml, unknown_key
from rltestbed.environments.environment import Bandit, Environment

KINDS = "explore", "algorithm", "python"
LOOKS = "label", "color"
CHECKED_LEARNERS = "sarsa", "q_learning", "expected_sarsa"


class AgentKeys(Settings):
    """The keys of a composed agent that belong to neither its rule, its learner nor its estimator."""

    explore: Name
    learner: Name | None = None
    warmup_pulls: Natural = 0


def build_agent(keys: dict, environment: Environment, problem: Problem, known: list[type[Component]]) -> Algorithm:
    if "python" in keys:  # first, as a function may have a parameter called `explore` or `algorithm`
        return _function(keys, problem)
    if "algorithm" in keys and "explore" not in keys:
        agent = _algorithm(keys, known)
    elif "explore" in keys:
        agent = _composed(keys, environment, known)
    elif misspelt := [key for key in keys if ":" in key or get_close_matches(key, KINDS)]:
        raise unknown_key(misspelt[0], keys[misspelt[0]], KINDS)
    else:
        raise StudyError("'explore' is required, or else 'algorithm' or 'python'")
    _check_fit(agent, problem)
    return agent


def _function(keys: dict, problem: Problem) -> FunctionAgent:
    given, learner = keys["python"], canonical(keys["learner"]) if "learner" in keys else None
    if learner and problem.is_bandit:
        raise StudyError("applies to MDPs only, and this is a bandit", "learner")
    if learner and learner not in CHECKED_LEARNERS:
        raise StudyError(f"'{learner}' cannot be checked. {suggest(learner, CHECKED_LEARNERS)}", "learner")
    with under("python"):
        if callable(given):
            adopt(function := given)
            name = getattr(given, "__name__", type(given).__name__)
        else:
            file, _, attribute = str(given).rpartition(":")
            if not (file and attribute.isidentifier()):
                raise StudyError(f"must name a file and a function in it, as in my_sarsa.py:train, not '{given}'")
            function, name = load_function(f"{beside_study(file)}:{attribute}"), str(given)
    arguments = from_yaml({key: value for key, value in keys.items() if key not in ("python", "learner")})
    agent = FunctionAgent.model_construct(python=name, function=function, learner_name=learner, arguments=arguments)
    agent.check_arguments()
    return agent


def _algorithm(keys: dict, known: list[type[Component]]) -> Algorithm:
    with under("algorithm"):
        algorithm = Algorithm.named(keys["algorithm"], known)
    settings = {key: value for key, value in keys.items() if key != "algorithm"}
    _refuse_unknown(settings, algorithm.config_keys(), known, f"algorithm: {algorithm.name}")
    with blaming_plugins():
        return algorithm.parse(settings)


def _composed(keys: dict, environment: Environment, known: list[type[Component]]) -> Agent:
    own = AgentKeys.parse({key: value for key, value in keys.items() if key in AgentKeys.model_fields})
    with under("explore"):
        rule = Rule.named(own.explore, known)
    with under("learner"):
        learner = Learner.named(own.learner, known) if own.learner else None
    parts: dict[str, type[Settings]] = {"rule": rule} | ({"learner": learner} if learner else {})
    is_bandit = isinstance(environment, Bandit)
    if rule.takes_estimator and (rule.reads_estimates or not is_bandit):
        parts["estimator"] = Estimator
    remaining = {key: value for key, value in keys.items() if key not in AgentKeys.model_fields}
    accepted = [key for part in parts.values() for key in part.config_keys()]
    accepted += ["warmup_pulls"] if is_bandit else ["warmup_pulls", "learner"]
    for key in remaining:  # before the pairing is checked, which would only say that `learner` is missing
        if key not in accepted and get_close_matches(key, ["learner"], cutoff=0.8):
            raise unknown_key(key, remaining[key], accepted)
    _check_pairing(rule, learner, environment, known)
    description = f"explore: {rule.name}" + (f" with learner: {learner.name}" if learner else " on a bandit")
    _refuse_unknown(remaining, accepted, known, description)
    given = {name: {key: remaining.pop(key) for key in parts[name].config_keys() if key in remaining} for name in parts}
    if learner and "estimator" in parts and "step_size" not in keys:
        raise StudyError("'step_size' is required on an MDP")
    with blaming_plugins():
        built: dict[str, Any] = {"estimator": Estimator()} | {name: parts[name].parse(given[name]) for name in parts}
    agent = (MdpAgent if learner else Agent).model_construct(warmup_pulls=own.warmup_pulls, **built)
    _check_settings_matter(agent)
    return agent


def _refuse_unknown(keys: dict, accepted: Collection[str], known: Iterable[type[Component]], description: str) -> None:
    """A hint names only keys that this agent takes."""
    models: list[type[Settings]] = [AgentKeys, Estimator, *(cls for cls in known if not issubclass(cls, Environment))]
    for key in (key for key in keys if key not in accepted):
        if key == "algorithm" or any(key in model.config_keys() for model in models):
            hint = ". An MDP's discount is a key of the experiment." if key in ("gamma", "discount") else ""
            raise StudyError(f"does not apply to {description}{hint}", key)
        raise unknown_key(key, keys[key], [*accepted, *LOOKS])


def _check_pairing(rule: type[Rule], learner: type[Learner] | None, environment: Environment, known: list) -> None:
    if isinstance(environment, Bandit):
        if learner:
            raise StudyError("applies to MDPs only, and this is a bandit", "learner")
        if rule.needs_binary_rewards and not environment.pays_binary():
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


def _check_fit(agent: Algorithm, problem: Problem) -> None:
    """Building its memory lets the agent refuse the problem, and shows whether it would be too large."""
    for key, value in agent.settings().items():
        if isinstance(value, Schedule) and value.per == "episode" and problem.is_bandit:
            raise StudyError("a bandit has no episodes", key, "per")
    try:
        with blaming_plugins():
            agent.first_memory(problem)
    except MemoryError:
        raise StudyError("its memory is too large for this machine") from None
    except ValueError as error:
        files = "" if isinstance(error, StudyError) else " or ".join(agent.plugin_files())
        raise StudyError(f"{files}: {error}" if files else str(error)) from None
