"""What a rule and an estimator remember about one state. A bandit has a single state."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from rltestbed.core.choice import among_equals, argmax, largest
from rltestbed.core.instructions import maximum
from rltestbed.core.random import Random


class State:
    """Rules and learners add fields of their own, through `per_action` and `per_state`."""

    k: int  # the number of actions
    t: int  # choices made here, the coming one included
    q: np.ndarray  # the estimate of each action
    n: np.ndarray  # how often each action was chosen
    score: np.ndarray  # scratch space, one number for each action
    tally: np.ndarray  # the estimator's own number for each action

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...

    def best(self) -> float:
        """The largest estimate."""
        return largest(self.q)

    def greedy(self, rng: Random) -> int:
        """An action with the largest estimate, with ties broken uniformly at random."""
        return argmax(self.q, rng)

    def note_change(self, action: int) -> None:
        """Called when this action's estimate has changed."""


class RankedState(State):
    """The same for many actions. The best one seldom changes, so it is sought only when another may have caught up."""

    leader: int  # the best action at the last search
    runner_up: float  # no other action's estimate is above this

    def best(self) -> float:
        self.rank()
        return self.q[self.leader]

    def greedy(self, rng: Random) -> int:
        self.rank()
        return self.leader if self.q[self.leader] > self.runner_up else argmax(self.q, rng)

    def note_change(self, action: int) -> None:
        self.runner_up = maximum(self.runner_up, -math.inf if action == self.leader else self.q[action])

    def rank(self) -> None:
        q = self.q
        if not q[self.leader] >= self.runner_up:
            self.leader = leader = among_equals(q, largest(q), 0)
            runner_up = -math.inf
            for a in range(self.k):
                runner_up = maximum(runner_up, -math.inf if a == leader else q[a])
            self.runner_up = runner_up
