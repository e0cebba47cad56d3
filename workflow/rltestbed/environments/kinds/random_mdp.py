from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from rltestbed.core.limits import check_limit
from rltestbed.core.settings import Count, Natural
from rltestbed.environments.building import Rows, assemble
from rltestbed.environments.environment import Mdp, settings_may_hide_methods
from rltestbed.environments.table import Table

with settings_may_hide_methods():

    class RandomMdp(Mdp):
        """A Garnet problem: each action leads to `branching` different states, with random chances."""

        name = "random_mdp"
        states: Count
        actions: Count = Field()  # type: ignore[assignment]
        branching: Count
        instance: Natural = 0

        @model_validator(mode="after")
        def _check_size(self) -> Self:
            if self.branching > self.states:
                raise ValueError(f"branching is {self.branching}, but there are only {self.states} states")
            check_limit("states", self.states)
            check_limit("outcomes or observations", self.states * self.actions * self.branching)
            return self

        @cached_property
        def whole_table(self) -> Table:
            rng, pairs = np.random.Generator(np.random.PCG64(self.instance)), self.states * self.actions
            to = _different_states(rng, self.states, pairs, self.branching).ravel()
            chance = np.diff(np.sort(rng.random((pairs, self.branching - 1))), prepend=0, append=1).ravel()
            reward = rng.random(pairs).repeat(self.branching)
            state, action = np.divmod(np.arange(pairs).repeat(self.branching), self.actions)
            states, actions = ([str(each) for each in range(count)] for count in (self.states, self.actions))
            rows = Rows(states, actions, state, action, to, chance, reward, np.zeros(len(to)))
            return assemble(rows, np.full(self.states, 1 / self.states))

        def describe(self) -> str:
            return f"Random MDP number {self.instance}, in which each action has {self.branching} possible outcomes"


def _different_states(rng: np.random.Generator, states: int, pairs: int, each: int) -> np.ndarray:
    """Only `rng.random` is used, whose numbers are the same in every version of NumPy."""
    if 4 * each > states:
        return rng.random((pairs, states)).argsort()[:, :each]
    to, again = np.zeros((pairs, each), np.int64), np.ones((pairs, each), bool)
    while again.any():
        to[again] = rng.random(again.sum()) * states
        to.sort()
        again = np.diff(to, prepend=-1) == 0
    return to
