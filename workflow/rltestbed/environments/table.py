"""Every MDP, whatever its source, as one sparse table that the simulation and the solvers share."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

END = -1  # in place of a next state


class Outcome(NamedTuple):
    to: object = None  # None ends the episode
    probability: float = 1.0
    reward: float = 0.0
    noise: float = 0.0  # the standard deviation of Gaussian noise on the reward


@dataclass(frozen=True, eq=False)
class Table:
    """States, their actions and the outcomes of those. A pair is a state with one of its actions."""

    states: list[str]
    actions: list[str]  # by pair
    start: np.ndarray  # by state
    first_pair: np.ndarray  # state s has the pairs from first_pair[s] up to first_pair[s + 1]
    first_outcome: np.ndarray  # the same for the outcomes of each pair
    to: np.ndarray  # by outcome, as are the rest
    probability: np.ndarray
    reward: np.ndarray
    noise: np.ndarray

    @cached_property
    def action_counts(self) -> np.ndarray:
        return np.diff(self.first_pair)

    @cached_property
    def offered(self) -> np.ndarray:
        """Which slots of a grid of states × actions are pairs."""
        return np.arange(self.action_counts.max()) < self.action_counts[:, None]

    @cached_property
    def state_of_pair(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.states)), self.action_counts)

    @cached_property
    def pair_names(self) -> list[tuple[str, str]]:
        states = self.state_of_pair.tolist()
        return [(self.states[state], action) for state, action in zip(states, self.actions, strict=True)]

    @cached_property
    def pair_of_outcome(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.actions)), np.diff(self.first_outcome))

    @cached_property
    def can_end(self) -> bool:
        return bool((self.to == END).any())

    @cached_property
    def digest(self) -> str:
        arrays = (self.start, self.first_pair, self.first_outcome, self.to, self.probability, self.reward, self.noise)
        return hashlib.sha256(b"|".join(array.tobytes() for array in arrays)).hexdigest()[:16]

    def from_start(self) -> "Table":
        """The part that can be reached from the start."""
        if (kept := self._reached()).all():
            return self
        pairs = kept[self.state_of_pair]
        outcomes = pairs[self.pair_of_outcome]
        return Table(
            states=list(compress(self.states, kept.tolist())),
            actions=list(compress(self.actions, pairs.tolist())),
            start=self.start[kept],
            first_pair=np.append(0, np.cumsum(self.action_counts[kept])),
            first_outcome=np.append(0, np.cumsum(np.diff(self.first_outcome)[pairs])),
            to=np.append(np.cumsum(kept) - 1, END)[self.to[outcomes]],
            probability=self.probability[outcomes],
            reward=self.reward[outcomes],
            noise=self.noise[outcomes],
        )

    def _reached(self) -> np.ndarray:
        """A plain search, so that planning a study need not wait for SciPy."""
        found, waiting = [*(self.start > 0).tolist(), True], np.flatnonzero(self.start).tolist()  # the last is END
        first, to = self.first_outcome[self.first_pair].tolist(), self.to.data
        for state in waiting:
            for following in to[first[state] : first[state + 1]]:
                if not found[following]:
                    found[following] = True
                    waiting.append(following)
        return np.array(found[:-1])
