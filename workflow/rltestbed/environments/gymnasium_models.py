"""Makes a Gymnasium environment, and makes sure that its table `P` is what its `step` does."""

import inspect
import math
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from pydantic import TypeAdapter, ValidationError

from rltestbed.core.errors import StudyError
from rltestbed.core.settings import WANTED

HARMLESS_WRAPPERS = "PassiveEnvChecker", "OrderEnforcing", "TimeLimit", "RecordEpisodeStatistics"
TRIAL_STEPS = 20_000
MOST_DIVERGENCE = 25  # an environment that follows its table exceeds this less than once in 10^10


def checked_environment(name: str, options: dict[str, Any]) -> tuple[Any, int | None]:
    """The bare environment, and its limit on an episode's steps."""
    options = {key: value for key, value in options.items() if key != "render_mode"}
    parameters = inspect.signature(type(_make(name, options).unwrapped)).parameters
    options = {key: _typed(key, value, parameters.get(key)) for key, value in options.items()}
    made, second = _make(name, options), _make(name, options).unwrapped
    inner = made.unwrapped
    if not (hasattr(inner, "P") and hasattr(inner, "initial_state_distrib")):
        raise StudyError(f"'{name}' does not expose a transition table (P and initial_state_distrib)")
    if getattr(inner, "fickle_passenger", False):
        raise StudyError(f"fickle_passenger is not part of the transition table of '{name}'")
    for kind in [wrapper.__class__ for wrapper in _wrappers(made)]:
        acts = kind.step is not gymnasium.Wrapper.step or kind.reset is not gymnasium.Wrapper.reset
        if acts and kind not in [getattr(gymnasium.wrappers, each) for each in HARMLESS_WRAPPERS]:
            raise StudyError(f"'{name}' has the wrapper {kind.__name__}, which its transition table leaves out")
    if inner.P != second.P or not np.array_equal(inner.initial_state_distrib, second.initial_state_distrib, True):
        hint = " With no map_name the lake is random: give its rows as desc." if "map_name" in options else ""
        raise StudyError(f"'{name}' is a different problem each time that it is made.{hint}")
    if not all(method.__module__.startswith("gymnasium.envs.toy_text.") for method in (inner.step, inner.reset)):
        _compare_with_step(name, second)
    limits = [each._max_episode_steps for each in _wrappers(made) if isinstance(each, gymnasium.wrappers.TimeLimit)]
    return inner, min(limits, default=None)


def _make(name: str, options: dict[str, Any]) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):  # a lake with no S divides by 0
            return gymnasium.make(name, **options)
    except Exception as error:
        raise StudyError(f"Gymnasium could not make '{name}': {error}") from None


def _typed(key: str, value: Any, parameter: inspect.Parameter | None) -> Any:
    """Gymnasium would take any text for true, so a switch is read as the other settings are."""
    if parameter is None or not (isinstance(parameter.default, bool) or parameter.annotation in (bool, "bool")):
        return value
    try:
        return parameter.default if value is None else TypeAdapter(bool).validate_python(value)
    except ValidationError:
        raise StudyError(f"must be {WANTED['bool']}, not '{value}'", "options", key) from None


def _wrappers(made: Any) -> Iterator[Any]:
    while isinstance(made, gymnasium.Wrapper):
        yield made
        made = made.env


def _compare_with_step(name: str, env: Any) -> None:
    """Gymnasium's own `step` and `reset` draw from the table. Anyone else's are sampled and compared with it."""
    seen: dict[Any, Counter] = defaultdict(Counter)
    try:
        for where, outcome in _sampled_outcomes(env):
            seen[where][outcome] += 1
    except Exception as error:
        raise StudyError(f"'{name}' could not be compared with its transition table: {error!r}") from None
    for where, counts in seen.items():
        chances: dict[Any, float] = defaultdict(float)
        if where is None:
            chances |= dict(enumerate(env.initial_state_distrib))
        else:
            for chance, *outcome in env.P[where[0]][where[1]]:
                chances[_outcome(*outcome)] += chance
        for outcome in [*counts, *chances]:
            if _divergence(counts[outcome], counts.total(), chances[outcome]) > MOST_DIVERGENCE:
                call = "reset gave state" if where is None else f"in state {where[0]}, step({where[1]}) gave"
                found = f"{call} {outcome} in {counts[outcome]} of {counts.total()} tries"
                raise StudyError(
                    f"'{name}' does not follow its table: {found}, against a chance of {chances[outcome]:g}"
                )


def _sampled_outcomes(env: Any) -> Iterator[tuple[Any, Any]]:
    """Random play, and then every pair in turn if the state can be set as `s`, as in Gymnasium's own."""
    rng, state = np.random.default_rng(0), env.reset(seed=0)[0]
    settable = getattr(env, "s", None) == state
    for _ in range(TRIAL_STEPS):
        action = list(env.P[state])[rng.integers(len(env.P[state]))]
        following, reward, ended, cut_off, _ = env.step(action)
        yield (state, action), _outcome(following, reward, ended, cut_off)
        if following not in env.P and not ended:
            return
        state = following
        if ended or cut_off:
            yield None, (state := env.reset()[0])
    exits = {to for actions in env.P.values() for row in actions.values() for _, to, _, ends in row if ends}
    pairs = [(state, action) for state in env.P if settable and state not in exits for action in env.P[state]]
    for state, action in pairs * max(TRIAL_STEPS // max(len(pairs), 1), 1):
        yield None, env.reset()[0]
        env.s = state
        yield (state, action), _outcome(*env.step(action)[:4])


def _outcome(to: Any, reward: float, ended: bool, cut_off: bool = False) -> str:
    where = "an ending" if ended else f"state {to}"
    return f"{where} with reward {reward + 0.0:.6g}" + (", cut off," if cut_off else "")


def _divergence(count: int, tries: int, chance: float) -> float:
    """n·KL(count / n, chance), the exponent of Chernoff's bound."""
    terms = (count, tries * chance), (tries - count, tries * (1 - chance))
    return sum(seen * math.log(seen / expected) if expected > 0 else math.inf for seen, expected in terms if seen)
