"""What an agent remembers about one state. A bandit has a single state."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from rltestbed.core.choice import argmax, largest
from rltestbed.core.instructions import maximum
from rltestbed.core.random import Random

FEW = 4  # actions, which are quicker to search than to keep ranked


class State:
    """Rules and learners add fields of their own, through `per_action` and `per_state`."""

    k: int  # the number of actions
    t: int  # choices made here, the coming one included
    q: np.ndarray  # the estimate of each action
    n: np.ndarray  # how often each action was chosen
    score: np.ndarray  # scratch space, one number for each action
    tally: np.ndarray  # the estimator's own number for each action
    alone: bool  # whether the loop has a single run
    ranked: bool  # whether the next two are kept
    leader: int  # the best action at the last search
    runner_up: float  # no other action's estimate is above this

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...

    def best(self) -> float:
        """The largest estimate."""
        return self.q[self.leader] if self.ranked and self.has_clear_leader() else largest(self.q)

    def greedy(self, rng: Random) -> int:
        """An action with the largest estimate, with ties broken uniformly at random."""
        return self.leader if self.ranked and self.has_clear_leader() else argmax(self.q, rng)

    def has_clear_leader(self) -> bool:
        """The best action seldom changes, so search only when `runner_up` has caught up."""
        q = self.q
        if not q[self.leader] > self.runner_up:
            top, leader = largest(q), 0
            for a in range(self.k):
                leader = max(leader, a if q[a] == top else 0)
            q[leader], kept = -math.inf, q[leader]
            self.leader, self.runner_up = leader, largest(q)
            q[leader] = kept
        return q[self.leader] > self.runner_up

    def note_change(self, action: int) -> None:
        """Keep `runner_up` true after this action's estimate has changed."""
        if self.ranked:
            self.runner_up = maximum(self.runner_up, -math.inf if action == self.leader else self.q[action])
