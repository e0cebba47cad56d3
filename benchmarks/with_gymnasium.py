"""FrozenLake stepped from Python: ours, Gymnasium's, and Gymnasium's without its wrappers."""

from functools import partial

import gymnasium
import numpy as np

import rltestbed
from workers import Work

LAKE = "FrozenLake-v1"


def prepare(steps: int) -> list[Work]:
    actions = np.random.default_rng(0).integers(4, size=steps).tolist()
    lakes = rltestbed.make({"kind": "gymnasium", "id": LAKE}), gymnasium.make(LAKE), gymnasium.make(LAKE).unwrapped
    for lake in lakes:
        play(lake, actions[:100])
    return [Work(partial(play, lake, actions), steps, np.diff) for lake in lakes]


def play(lake: gymnasium.Env, actions: list[int]) -> list[int]:
    """The steps at which episodes ended."""
    ends = []
    lake.reset(seed=0)
    for t, action in enumerate(actions):
        _, _, terminated, truncated, _ = lake.step(action)
        if terminated or truncated:
            ends.append(t)
            lake.reset()
    return ends
