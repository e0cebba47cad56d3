"""The few states of a real environment in which the scripted episodes take place."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import make
from gymnasium.spaces import Discrete, Tuple

from rltestbed.core.errors import StudyError

STATES = 6  # few, so that their rows fill up quickly
BY_SHAPE = {(16, 4): "FrozenLake", (64, 4): "FrozenLake8x8", (48, 4): "CliffWalking", (500, 6): "Taxi"}


@dataclass(eq=False)
class World:
    """States are known by their place in `observations`."""

    real: Any
    observations: list[Hashable]
    starts: list[int]
    live: list[int]
    terminal: list[int]
    time_limit: int | None

    @property
    def actions(self) -> int:
        return int(self.real.action_space.n)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """Of an array with a row for each state."""
        space = self.real.observation_space
        return (*(int(part.n) for part in (space if isinstance(space, Tuple) else [space])), self.actions)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.ravel_multi_index(np.array(self.observations).reshape(len(self.observations), -1).T, self.shape[:-1])

    @cached_property
    def place_of(self) -> dict[Hashable, int]:
        """Under each key that people give a state in a dict."""
        width = getattr(self.real, "ncol", None) or getattr(self.real, "shape", [None])[-1]
        places: dict[Hashable, int] = {}
        for place, seen in enumerate(self.observations):
            places |= {seen: place, str(seen): place, (seen,): place}
            if width and isinstance(seen, int):
                places[divmod(seen, int(width))] = place
        return places


def world_named(name: Any, *arguments: Any, **options: Any) -> World:
    """The world of what `gymnasium.make` would return. A version that is gone stands for the newest one."""
    options.pop("render_mode", None)
    if isinstance(name, str) and name not in gymnasium.registry:
        stem = re.sub(r"-v\d+$", "", name)
        versions = [known for known in gymnasium.registry if known.startswith(f"{stem}-v")]
        name = max(versions, default=name)
    env = make(name, *arguments, **options)
    return world_of(env.unwrapped, env.spec.max_episode_steps if env.spec else None)


def world_shaped(states: int, actions: int) -> World:
    """For a function with these sizes written into it."""
    if (states, actions) in BY_SHAPE:
        return world_named(BY_SHAPE[states, actions])
    blank: Any = gymnasium.Env()
    blank.observation_space, blank.action_space = Discrete(states), Discrete(actions)
    live = list(range(min(STATES, max(states - 1, 2), states)))
    return _world(blank, [0], live, [states - 1], None)


def world_of(real: Any, time_limit: int | None) -> World:
    space = real.observation_space
    parts = [*(space if isinstance(space, Tuple) else [space]), real.action_space]
    if not all(isinstance(part, Discrete) and part.start == 0 for part in parts):
        raise StudyError(
            f"{type(real).__name__} has {type(space).__name__} states and {type(real.action_space).__name__} actions, "
            "but the check needs both to be numbered from 0. Move the learner into a function train(env) that takes "
            "its sizes from a Discrete environment, and check that"
        )
    starts = list(dict.fromkeys(_plain(real.reset(seed=seed)[0]) for seed in range(3)))
    moves = _listed_moves(real) if isinstance(getattr(real, "P", None), dict) else _sampled_moves(real)
    terminal = list(dict.fromkeys(to for outcomes in moves.values() for to, ends in outcomes if ends))
    live = list(starts)
    for state in live:  # breadth first, as the list grows
        if len(live) < STATES:
            live += dict.fromkeys(to for to, ends in moves.get(state, []) if not ends and to not in live)
    return _world(real, starts, live[:STATES], terminal[-5:], time_limit)


def _world(real: Any, starts: list, live: list, terminal: list, time_limit: int | None) -> World:
    observations = list(dict.fromkeys([*live, *terminal]))
    places = ([observations.index(state) for state in states] for states in (starts, live, terminal))
    return World(real, observations, next(places), next(places), next(places), time_limit)


def _listed_moves(real: Any) -> dict[Hashable, list[tuple[Hashable, bool]]]:
    return {
        state: [(_plain(to), ends) for outcomes in row.values() for chance, to, _, ends in outcomes if chance]
        for state, row in real.P.items()
    }


def _sampled_moves(real: Any) -> dict[Hashable, list[tuple[Hashable, bool]]]:
    moves: dict[Hashable, list[tuple[Hashable, bool]]] = {}
    state = real.reset(seed=0)[0]
    for action in np.random.default_rng(0).integers(real.action_space.n, size=3000).tolist():
        to, _, terminated, truncated, _ = real.step(action)
        moves.setdefault(_plain(state), []).append((_plain(to), terminated))
        state = real.reset()[0] if terminated or truncated else to
    return moves


def _plain(observation: Any) -> Hashable:
    return tuple(map(int, observation)) if isinstance(observation, tuple) else int(observation)
