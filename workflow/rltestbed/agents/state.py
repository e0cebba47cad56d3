"""What an agent remembers about one state. A bandit has a single state."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from rltestbed.core.choice import argmax, largest
from rltestbed.core.random import Random


class State:
    """Rules and learners add fields of their own, through `per_action` and `per_state`."""

    k: int  # the number of actions
    t: int  # choices made here, the coming one included
    q: np.ndarray  # the estimate of each action
    n: np.ndarray  # how often each action was chosen
    score: np.ndarray  # scratch space, one number for each action
    updates: np.ndarray  # how often each estimate was updated
    tally: np.ndarray  # the estimator's own number for each action
    leader: int  # an action with the largest estimate
    runner_up: float  # no other action's estimate is above this

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...

    def best(self) -> float:
        """The largest estimate."""
        return self.q[self.leader]

    def greedy(self, rng: Random) -> int:
        """An action with the largest estimate, with ties broken uniformly at random."""
        return self.leader if self.q[self.leader] > self.runner_up else argmax(self.q, rng)

    def rerank(self, changed: int) -> None:
        """Keep `leader` right after one estimate has changed. Most changes need no search."""
        q = self.q
        self.runner_up = max(self.runner_up, -math.inf if changed == self.leader else q[changed])
        if not q[self.leader] > self.runner_up:
            self.leader, self.runner_up = leader_and_runner_up(q)


def leader_and_runner_up(q: np.ndarray) -> tuple[int, float]:
    top = largest(q)
    leader = 0
    for a in range(len(q)):
        leader = max(leader, a if q[a] == top else 0)
    q[leader], kept = -math.inf, q[leader]
    runner_up = largest(q)
    q[leader] = kept
    return leader, runner_up
