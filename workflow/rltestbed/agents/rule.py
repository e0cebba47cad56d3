"""The interface of an exploration rule. One rule serves bandits and every learner."""

from typing import Any, ClassVar

from rltestbed.agents.algorithm import Problem
from rltestbed.agents.state import State
from rltestbed.core.choice import argmax, sample, share_among_best
from rltestbed.core.random import Random
from rltestbed.core.settings import Component


class Rule(Component):
    """Define `probabilities`, or `choose`, or both. Fields are the rule's settings."""

    bandits_only: ClassVar[bool] = False
    needs_binary_rewards: ClassVar[bool] = False
    takes_estimator: ClassVar[bool] = True  # if not, `state.q` is the sample average
    reads_estimates: ClassVar[bool] = True
    tries_every_action_first: ClassVar[bool] = False
    one_fixed_point: ClassVar[bool] = False  # if not, SARSA's is sought from several starts

    def per_action(self) -> dict[str, float]:
        """Numbers to keep for each action, as `state.<name>[a]`, with their first values."""
        return {}

    def per_state(self) -> dict[str, float]:
        """Numbers to keep for each state, as `state.<name>`, with their first values."""
        return {}

    def memory(self, problem: Problem) -> dict[str, Any]:
        """The same for arrays, and for numbers that depend on the problem. Raise ValueError to refuse the problem."""
        return {}

    def greedy_in_the_limit(self) -> bool:
        return False

    def optimal_action_ceiling(self, optimal_share: float) -> float | None:
        """How often at most the rule can choose optimally, if this share of the actions is optimal."""
        return None

    def probabilities(self, state: State) -> None:
        """Write the chance of each action into `state.score`."""
        raise NotImplementedError

    def choose(self, state: State, rng: Random) -> int:
        self.probabilities(state)
        return sample(state.score, 1.0, rng)

    def before_choice(self, state: State, rng: Random) -> None:
        """Called before each choice on a bandit."""

    def after_choice(self, state: State, action: int) -> None:
        """Called when `state.n[action]` has gone up."""

    def after_update(self, state: State, action: int, reward: float) -> None:
        """Called when `state.q[action]` has been updated."""

    @classmethod
    def has_probabilities(cls) -> bool:
        return cls.probabilities is not Rule.probabilities


class IndexRule(Rule):
    """A rule that takes the action with the highest score. Define `scores`."""

    def scores(self, state: State) -> None:
        """Write the score of each action into `state.score`."""
        raise NotImplementedError

    def choose(self, state: State, rng: Random) -> int:
        self.scores(state)
        return argmax(state.score, rng)

    def probabilities(self, state: State) -> None:
        self.scores(state)
        share_among_best(state.score, 1.0, state.score)

    def greedy_in_the_limit(self) -> bool:
        """True of a bonus that fades with the counts. Override it if yours does not."""
        return True
