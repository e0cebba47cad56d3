"""The usual agent: a rule chooses by estimates, which an estimator moves towards the rewards."""

import math
from typing import Any

import numpy as np

from rltestbed.agents.algorithm import Algorithm, Memory, Problem
from rltestbed.agents.estimator import Estimator
from rltestbed.agents.learner import Learner
from rltestbed.agents.rule import Rule
from rltestbed.agents.state import RankedState, State
from rltestbed.core.choice import argmax, offered
from rltestbed.core.errors import StudyError
from rltestbed.core.plugins import file_of
from rltestbed.core.random import Random
from rltestbed.core.records import Records, Row, check_size, is_numeric

FEW_ACTIONS = 4  # which are quicker to search than to keep ranked


class Agent(Algorithm):
    """As it is, it plays a bandit. `MdpAgent` adds a learner."""

    rule: Rule
    estimator: Estimator
    learner: Learner | None = None
    warmup_pulls: int = 0

    def memory(self, problem: Problem) -> dict[str, Any]:
        return {"arms": self.fresh_state(problem)}

    def act(self, memory: Memory, state: int, rng: Random) -> int:
        self.rule.before_choice(memory.arms, rng)
        return self.choose(memory.arms, rng)

    def observe(
        self,
        memory: Memory,
        state: int,
        action: int,
        reward: float,
        next_state: int,
        ended: bool,
        cut_off: bool,
        rng: Random,
    ) -> None:
        arms = memory.arms
        self.count(arms, action)
        self.estimator.update(arms.q, arms.n, arms.tally, action, reward)
        arms.note_change(action)
        self.rule.after_update(arms, action, reward)

    def choose(self, state: State, rng: Random) -> int:
        if self.warms_up and state.t <= self.warmup_pulls * state.k:
            return least_tried(state, rng)
        return offered(self.rule.choose(state, rng), state.k)

    def count(self, state: State, action: int) -> None:
        state.t += 1
        state.n[action] += 1
        self.rule.after_choice(state, action)

    def report(self, memory: Memory) -> None:
        """The loop reads the states themselves, and is told of each change."""

    @property
    def warms_up(self) -> bool:
        return self.warmup_pulls > 0

    def fresh_states(self, problem: Problem) -> Records:
        states = self.fresh_state(problem).repeated(problem.states)
        if "k" in states.fields:
            states["k"][:] = problem.action_counts
        return states

    def fresh_state(self, problem: Problem) -> Records:
        """A `State`, with all that the rule and the learner keep in it."""
        first, most = self.estimator.initial_value, problem.actions
        ranked = most > FEW_ACTIONS and not self.plugin_files()  # users' code may change any estimate unannounced
        fields: dict[str, Any] = {"q": Row(first, most), "n": Row(0, most), "t": 1}
        fields |= {"k": 0} if problem.is_ragged else {}
        fields |= {"leader": 0, "runner_up": math.inf} if ranked else {}
        for part, name, value in self._own_fields(problem):
            if name in fields or name in State.__annotations__ or hasattr(State, name):
                raise StudyError(
                    f"{file_of(type(part)) or part.name}: it keeps a number called '{name}', which is taken"
                )
            fields[name] = value
        fields |= {"tally": Row(0, most), "score": Row(0, most)}
        check_size(8 * most * len(fields) * problem.states)
        return Records(RankedState if ranked else State, fields, constants={} if problem.is_ragged else {"k": most})

    def _own_fields(self, problem: Problem) -> list[tuple[Any, str, Any]]:
        rule, learner, first = self.rule, self.learner, self.estimator.initial_value
        found: list[tuple] = [
            (rule, name, value) for name, value in _numbers(rule, "per_state", rule.per_state()).items()
        ]
        for part, values in (rule, rule.per_action()), (learner, learner.per_action(first) if learner else {}):
            found += [(part, name, Row(x, problem.actions)) for name, x in _numbers(part, "per_action", values).items()]
        return found + [(rule, name, np.array(value)) for name, value in rule.memory(problem).items()]

    def has_values(self) -> bool:
        return True

    def overflowed(self, memories: Records) -> np.ndarray | bool:
        return self.learner is None and np.isnan(memories["arms"]["score"]).any(axis=1)

    def loop_memory(self, problem: Problem) -> dict[str, Any]:
        return {}

    def q_tables(self, memories: Records) -> np.ndarray:
        return memories["arms"]["q"][:, None].copy()

    def counts_visits(self) -> bool:
        return not self.plugin_files()

    def visits(self, memories: Records) -> np.ndarray:
        return memories["arms"]["n"][:, None]

    def settings(self) -> dict[str, Any]:
        learner = {"learner": self.learner.name, **self.learner.by_key()} if self.learner else {}
        estimator = self.estimator.by_key() if self.rule.takes_estimator else {}
        if estimator and self.estimator.averages:
            estimator["step_size"] = "sample_average"
        rule = {"explore": self.rule.name, **self.rule.by_key()}
        return learner | rule | estimator | {"warmup_pulls": self.warmup_pulls}

    def parts(self) -> list[Any]:
        return [type(part) for part in (self, self.rule, self.estimator, self.learner) if part is not None]

    def is_checked(self) -> bool:
        return file_of(type(self.learner)) is not None

    def seconds_per_step(self, problem: Problem) -> float:
        return 1e-9 * (50 + 40 * problem.actions) * (self.learner.updates_per_step(problem) if self.learner else 1)


def least_tried(state: State, rng: Random) -> int:
    for a in range(state.k):
        state.score[a] = -state.n[a]
    return argmax(state.score, rng)


def _numbers(part: Any, method: str, values: Any) -> dict[str, float]:
    if not isinstance(values, dict) or not all(is_numeric(each) and np.ndim(each) == 0 for each in values.values()):
        advice = "For an array, define memory(self, problem) in a rule, or write an Algorithm."
        raise StudyError(f"{file_of(type(part))}: {method} must return a dict of names and single numbers. {advice}")
    return {name: float(value) for name, value in values.items()}
