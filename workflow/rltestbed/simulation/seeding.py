"""Keeps a plain function's runs independent, even if it sets a seed of its own."""

import inspect
import pickle
import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import takewhile
from typing import Any

import gymnasium
import numpy as np

from rltestbed.agents.function import FunctionAgent
from rltestbed.checking.variables import callers, variables_of
from rltestbed.core.global_random import seeded_globals

GLOBAL_GENERATORS = {"random": random.random, "np.random": np.random.random}  # each by one of its methods
States = dict[tuple[str, bytes], object]  # generators, by their name and pickled state


@contextmanager
def seeded(seed: int, env: gymnasium.Env) -> Iterator[None]:
    """Seed the shared generators for a run. A seed that the function gives them is mixed with the run's."""
    owners = random, np.random, env.action_space, env.observation_space
    seeders = [*((owner, "seed") for owner in owners), (np.random, "default_rng")]
    with seeded_globals(seed), ExitStack() as stack:
        env.np_random = np.random.default_rng([seed, 2])
        for stream, (owner, name) in enumerate(seeders):
            stack.callback(setattr, owner, name, seeder := getattr(owner, name))
            setattr(owner, name, _mixing(seeder, seed, stream))
        for owner in owners:
            owner.seed(0)
        yield


def _mixing(seeder: Callable, seed: int, stream: int) -> Callable:
    def seed_with(*arguments: Any, **named: Any) -> Any:
        given, *rest = [*arguments, *named.values()] or [None]
        if not isinstance(given, int | np.integer):
            return seeder(*arguments, **named)
        return seeder(int(np.random.SeedSequence([seed, stream, abs(int(given))]).generate_state(1)[0]), *rest)

    return seed_with


def generator_states() -> States:
    """Of each generator that the running function can draw from."""
    frames = takewhile(lambda frame: frame.f_code is not FunctionAgent.call.__code__, callers(inspect.currentframe()))
    named = [(variable.name, variable.value) for variable in variables_of(list(frames))]
    states = {}
    for name, value in [*named, *GLOBAL_GENERATORS.items()]:
        generator = value.__self__ if inspect.ismethod(value) or inspect.isbuiltin(value) else value
        if type(generator) in (random.Random, np.random.RandomState, np.random.Generator):
            states[name, pickle.dumps(generator)] = generator
    return states


def with_fixed_seed(one: States, other: States) -> list[str]:
    """The generators that were in the same state under two seeds, but for any that outlives the calls unused."""
    return [
        name
        for (name, state), generator in one.items()
        if (name, state) in other
        if generator is not other[name, state] or name in GLOBAL_GENERATORS or pickle.dumps(generator) != state
    ]
