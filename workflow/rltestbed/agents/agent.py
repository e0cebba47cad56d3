"""An agent is a rule, an estimator and, on an MDP, a learner."""

from rltestbed.agents.estimator import Estimator
from rltestbed.agents.learner import Learner
from rltestbed.agents.rule import Rule
from rltestbed.agents.state import FEW, State
from rltestbed.core.choice import argmax
from rltestbed.core.errors import StudyError
from rltestbed.core.instructions import probably, scratch_copy
from rltestbed.core.plugins import file_of
from rltestbed.core.random import Random
from rltestbed.core.settings import Settings, flag


class Agent(Settings):
    rule: Rule
    estimator: Estimator
    learner: Learner | None = None
    warmup_pulls: int = 0

    @flag
    def warms_up(self) -> bool:
        return self.warmup_pulls > 0

    @flag
    def has_users_rule(self) -> bool:
        return file_of(type(self.rule)) is not None

    @flag
    def vectorises(self) -> bool:
        return self.rule.vectorises and not self.has_users_rule

    def plugin_files(self) -> list[str]:
        return sorted({file for part in (self.rule, self.learner) if (file := file_of(type(part)))})

    def is_checked(self) -> bool:
        """Whether it has a learner of the user's, which gets a test of its own."""
        return file_of(type(self.learner)) is not None

    def memory(self) -> tuple[dict[str, float], dict[str, float]]:
        """The first values of all that the agent keeps for each state, and for each action."""
        first = self.estimator.initial_value
        per_action = {"q": first, "n": 0.0, "tally": 0.0, "score": 0.0}
        own = [self.rule.per_state(), self.rule.per_action(), self.learner.per_action(first) if self.learner else {}]
        names = [*State.__annotations__, *vars(State), *(name for kept in own for name in kept)]
        for name in names:
            if names.count(name) > 1:
                raise StudyError(f"{self.rule.name} or its learner keeps a number called '{name}', which is taken")
        return dict(own[0]), per_action | own[1] | own[2]

    def settings(self) -> dict[str, object]:
        """Every setting that applies, under its key in the config."""
        learner = {"learner": self.learner.name, **dict(self.learner)} if self.learner else {}
        estimator = dict(self.estimator) if self.rule.takes_estimator else {}
        if estimator and self.estimator.averages:
            estimator["step_size"] = "sample_average"
        rule = {"explore": self.rule.name, **dict(self.rule)}
        return learner | rule | estimator | {"warmup_pulls": self.warmup_pulls}

    def choose(self, state: State, rng: Random) -> int:
        if self.warms_up and state.t <= self.warmup_pulls * state.k:
            return least_tried(state, rng)
        copies = self.vectorises and not state.ranked and state.k <= FEW  # a write to a table would not vectorise
        action = self.rule.choose(scratch_copy(state) if copies else state, rng)
        if self.has_users_rule and not 0 <= action < state.k:
            raise IndexError("the rule chose an action that does not exist")
        if state.alone and self.rule.slow_to_choose and state.has_clear_leader():
            return probably(state.leader, action | 0)
        return action | 0  # does not compile for a fraction

    def take(self, state: State, action: int) -> None:
        state.t += 1
        state.n[action] += 1
        self.rule.after_choice(state, action)


def least_tried(state: State, rng: Random) -> int:
    for a in range(state.k):
        state.score[a] = -state.n[a]
    return argmax(state.score, rng)
