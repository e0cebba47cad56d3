"""The one interface that every agent has, on bandits and on MDPs."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from rltestbed.agents.schedule import Schedule
from rltestbed.core.plugins import files_of
from rltestbed.core.random import Random
from rltestbed.core.records import Records, check_size, is_numeric
from rltestbed.core.settings import Component

END = -1  # the next state, where a problem has ended by itself


@dataclass(frozen=True, eq=False)
class Problem:
    """What an agent is told beforehand. States and actions are numbers from 0, and a bandit has one state.

    With a horizon, a state's number includes the stage: it is stage · states_per_stage + its number within the stage.
    """

    states: int
    actions: int  # the most that a state offers
    action_counts: np.ndarray  # a state offers the actions below its count
    discount: float
    horizon: int  # 0 if there is none
    length: int  # of a run, in steps or episodes
    episodic: bool  # whether that counts episodes
    longest_episode: int
    states_per_stage: int
    branching: int  # the most outcomes that an action has
    can_end: bool  # by itself, rather than by a horizon or a cut-off
    is_bandit: bool
    lowest_reward: float  # on an MDP, without noise
    highest_reward: float

    @property
    def is_ragged(self) -> bool:
        return bool(self.action_counts.min() < self.actions)

    @property
    def reward_scale(self) -> float:
        """The largest size of a reward, or 1 if all are 0."""
        return max(self.highest_reward, -self.lowest_reward) or 1.0

    def actions_in(self, state: int) -> int:
        return self.action_counts[state] if self.is_ragged else self.actions


class Memory:
    """What an agent remembers in one run: all that its `memory` returned, by name, and the `problem`."""

    problem: Problem
    reported_q: np.ndarray  # these three are the loop's
    optimal_q: np.ndarray  # NaN where there is no such pair
    squared_error: float

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

        def __setattr__(self, name: str, value: Any) -> None: ...

    def note_change(self, state: int, action: int, old: float, new: float) -> None:
        """Keep the distance from Q* up to date, for an agent that tells of each change to its table."""
        optimal = self.optimal_q[state, action]
        self.squared_error += (new - optimal) * (new - optimal) - (old - optimal) * (old - optimal)


class Algorithm(Component):
    """Define `memory`, `act` and `observe`, and if there is a Q table, `values`. Fields are settings."""

    title: ClassVar[str] = ""  # for labels, if not the name
    converges_to: ClassVar[str | None] = None  # "optimal" has it tested against Q*
    optimistic: ClassVar[bool] = False  # whether its table is meant to stay above Q*
    works_in_bursts: ClassVar[bool] = False  # whether a step's cost varies much by chance

    def memory(self, problem: Problem) -> dict[str, Any]:
        """Numbers and arrays of any shape, with which each run begins. Raise ValueError to refuse the problem."""
        return {}

    def act(self, memory: Memory, state: int, rng: Random) -> int:
        raise NotImplementedError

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
        """After `ended` or `cut_off` a new episode begins. Only after `ended` is the next state worth nothing."""

    def values(self, memory: Memory, out: np.ndarray) -> None:
        """Write the Q table into `out[state, action]`."""

    def show_table(self, memory: Memory) -> None:
        """Called before `q_tables` is read, for what `report` leaves undone."""

    def report(self, memory: Memory) -> None:
        """Bring what the loop knows of the table up to date."""
        self.values(memory, memory.reported_q)
        total = 0.0
        for s in range(len(memory.reported_q)):
            for a in range(memory.problem.actions):
                if not math.isnan(memory.optimal_q[s, a]):
                    error = memory.reported_q[s, a] - memory.optimal_q[s, a]
                    total += error * error
        memory.squared_error = total

    @property
    def reads_clock(self) -> bool:
        """Whether a schedule counts the run's steps or episodes."""
        return any(isinstance(each, Schedule) and not each.is_by_visit for each in self.settings().values())

    # The rest is plain Python, for the pipeline.

    def has_values(self) -> bool:
        return type(self).values is not Algorithm.values

    def first_memory(self, problem: Problem) -> dict[str, Any]:
        """`memory`, checked."""
        given = self.memory(problem)
        if not isinstance(given, dict):
            raise ValueError("memory must return a dict of names with numbers or arrays")
        for name, value in given.items():
            if not (isinstance(value, Records) or is_numeric(value)):
                raise ValueError(f"memory has '{name}', which is neither a number nor an array of numbers")
            if name in Memory.__annotations__ or hasattr(Memory, name):
                raise ValueError(f"memory has '{name}', a name that is taken")
        check_size(
            sum(each.nbytes if isinstance(each, Records) else np.asarray(each).nbytes for each in given.values())
        )
        return {
            name: each if isinstance(each, Records) else np.require(each, None, "W") for name, each in given.items()
        }

    def overflowed(self, memories: Records) -> np.ndarray | bool:
        """The runs that went wrong in a way that the table does not show."""
        return False

    def loop_memory(self, problem: Problem) -> dict[str, Any]:
        return {"reported_q": np.zeros((problem.states * self.has_values(), problem.actions))}

    def q_tables(self, memories: Records) -> np.ndarray:
        """A copy, as runs × states × actions."""
        return memories["reported_q"].copy()

    def counts_visits(self) -> bool:
        """Whether it has `visits`, so that the world need not count them too."""
        return False

    def visits(self, memories: Records) -> np.ndarray:
        """Runs × states × actions."""
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        """Every setting that applies, under its key in the config."""
        return {"algorithm": self.name, **{key: value for key, value in self.by_key().items() if value is not None}}

    def parts(self) -> list[Any]:
        """The classes, or the function, whose code it runs."""
        return [type(self)]

    def plugin_files(self) -> list[str]:
        return files_of(*self.parts())

    def is_checked(self) -> bool:
        """Whether it has a learner of the user's, which gets a test of its own."""
        return bool(self.plugin_files())

    def remark(self) -> str:
        """What a reader of its results should know."""
        return ""

    def seconds_per_step(self, problem: Problem) -> float:
        """A generous guess, for a cluster's time limit."""
        return 1e-9 * (100 + 20 * problem.states * problem.actions)
