"""The scripted environment, which copies the learner's tables at every step."""

import copy
import operator
import random
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from types import FrameType
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from rltestbed.checking.variables import Variable, callers, rows_of, variables_of
from rltestbed.checking.world import World

LENGTHS = (9, 3, 6, 2, 14, 4, 5, 8, 3, 7, 26)  # mostly short, to stay under the learner's own step limit
MOST_STOPS = 100  # how often the code may catch Stop
SECONDS = 20  # for one run of a slow learner
IDLE_STEPS = 30_000  # how long to wait for a table to change


class Stop(BaseException):
    """Ends the user's code. `except Exception` lets it through."""


@dataclass(frozen=True)
class Plan:
    """What happens in one run of the learner."""

    seed: int
    number: int
    steps: int = 150
    scale: float = 1.0  # of the rewards
    skip: int = 0  # episodes of one step, unwatched, that let ε and α decay first
    time_limit: int = 0  # no episode ends but by this
    ends_anywhere: bool = False  # episodes end in ordinary states, whose rows are not 0


class Step(NamedTuple):
    state: int
    action: int
    reward: float
    to: int
    end: str  # "terminated", "truncated" or ""
    episode: int
    after: str  # the end that this step ignores, if any
    fixed_reward: bool  # it is always the same here, so that estimates come to tie


@dataclass
class Watched:
    variable: Variable
    first: int  # the step before which it was first copied
    copies: list[np.ndarray] = field(default_factory=list)


class Recording:
    """All that one run of the learner did in one world."""

    def __init__(self, world: World, plan: Plan) -> None:
        self.world, self.plan = world, plan
        self.random = random.Random(f"{plan.seed} {plan.number}")
        self.deadline = time.monotonic() + SECONDS
        self.steps: list[Step] = []
        self.tables: dict[tuple, Watched] = {}
        self.numbers: dict[str, float] = {}  # the learner's variables
        self.constants: set[float] = set()
        self.shapes: list[tuple[int, ...]] = []
        self.terminal = world.terminal
        self.time_limit = world.time_limit  # that the code would meet on the real environment
        self.state = 0
        self.episodes = self.calls = self.learned = self.stops = 0
        self._places: set[tuple] = set()
        self._before_skip: list[Any] = []

    def watch(self, frames: list[FrameType]) -> None:
        """Before each step. Searching is slow, so it is done at each new call site and at a few early steps."""
        for watched in self.tables.values():
            watched.variable.refresh(frames)
        place, count = tuple((frame.f_code, frame.f_lineno) for frame in frames), len(self.steps)
        if place not in self._places or count in (1, 2, 16) or (not self.learned and count.bit_count() == 1):
            self._places.add(place)
            self.find_tables(frames)
        if self.copy_tables():
            self.learned += 1
        if self.learned >= self.plan.steps or count > IDLE_STEPS + self.plan.steps:
            self.stop()

    def stop(self) -> None:
        self.stops += 1
        if self.stops > MOST_STOPS:
            threading.Event().wait()  # a bare `except` swallows Stop, so the thread is left asleep
        raise Stop

    def find_tables(self, frames: list[FrameType]) -> None:
        """Note the tables, numbers and shapes among the code's variables."""
        known = {id(watched.variable.value) for watched in self.tables.values()}
        for variable in variables_of(frames):
            value = variable.value
            if isinstance(value, float | int | np.floating | np.integer):
                self.numbers.setdefault(variable.name, float(value))
            elif id(value) not in known:
                known.add(id(value))
                if isinstance(value, np.ndarray) and value.ndim == 2:
                    self.shapes.append(value.shape)
                elif isinstance(value, list) and value and isinstance(value[0], list):
                    self.shapes.append((len(value), len(value[0])))
                if rows_of(value, self.world) is not None:
                    self.tables.setdefault((variable.code.co_name, *variable.names), Watched(variable, len(self.steps)))
        for frame in frames:
            self.constants |= {value for value in frame.f_code.co_consts if type(value) in (int, float)}
            if isinstance(wrapper := frame.f_locals.get("self"), gymnasium.wrappers.TimeLimit):
                self.time_limit = wrapper._max_episode_steps

    def copy_tables(self) -> bool:
        """Copy each watched table, and say whether any has changed."""
        changed = False
        for key, watched in list(self.tables.items()):
            rows = rows_of(watched.variable.value, self.world)
            if rows is None and not watched.copies:
                del self.tables[key]
            elif rows is None or (watched.copies and rows.tobytes() == watched.copies[-1].tobytes()):
                watched.copies.append(watched.copies[-1])
            else:
                changed |= bool(watched.copies)
                watched.copies.append(rows)
        return changed

    def start_skipping(self, frames: list[FrameType]) -> None:
        self._before_skip = [variable.value for variable in variables_of(frames)]

    def is_one_run(self, watched: Watched) -> bool:
        """A table that was made during the skipped episodes may be another learner's."""
        return not self.plan.skip or any(watched.variable.value is value for value in self._before_skip)

    def respect_zeroed_rows(self) -> None:
        """Code that zeroes only some rows of its first table has those in mind as the terminal states."""
        for watched in self.tables.values():
            zero = np.count_nonzero(watched.copies[0], axis=1) == 0
            if not zero[self.world.live].any() and zero[self.terminal].any():
                self.terminal = [state for state in self.terminal if zero[state]]


class ScriptedEnv(gymnasium.Env):
    """Looks like the real environment, but draws each next state and reward whatever the action."""

    def __init__(
        self, recording: Recording, stand_in: bool, may_step: Callable[[], bool], render_mode: str | None = None
    ) -> None:
        real = recording.world.real
        self._recording, self._stand_in, self._may_step = recording, stand_in, may_step
        self.observation_space, self.action_space = real.observation_space, copy.deepcopy(real.action_space)
        self.action_space.seed(recording.random.getrandbits(32))
        self.metadata, self.spec, self.render_mode = real.metadata, real.spec, render_mode
        self._mask = np.ones(recording.world.actions, np.int8)
        self._state: int | None = None
        self._is_unwrapped = False
        self._end, self._left, self._episode = "", 0, 0

    def __getattr__(self, name: str) -> Any:
        if name == "_max_episode_steps":
            return self.spec and self.spec.max_episode_steps
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._recording.world.real, name)

    @cached_property
    def env(self) -> "ScriptedEnv":
        """People unwrap an environment to be rid of its time limit."""
        inner = ScriptedEnv(self._recording, self._stand_in, self._may_step, self.render_mode)
        inner._is_unwrapped = True
        return self if self._is_unwrapped else inner

    @property
    def unwrapped(self) -> "ScriptedEnv":
        return self.env

    @property
    def s(self) -> Any:
        return self._recording.world.observations[self._recording.state]

    def render(self) -> Any:
        return {"ansi": "", "rgb_array": np.zeros((8, 8, 3), np.uint8)}.get(self.render_mode or "")

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        if seed is not None:
            super().reset(seed=int(seed))
        recording = self._recording
        if not (recording.episodes or recording.plan.number):
            recording.find_tables(callers(sys._getframe()))  # for the sizes, should the first action fail
            recording.tables.clear()
        self._state, self._end, self._left = recording.random.choice(recording.world.starts), "", 0
        recording.state = self._state
        return self.s, self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        recording, world, plan = self._recording, self._recording.world, self._recording.plan
        if not self._may_step():
            raise Stop
        if recording.stops or time.monotonic() > recording.deadline:
            recording.stop()
        if self._state is None:
            raise gymnasium.error.ResetNeeded("step() was called before reset()")
        if not 0 <= (action := operator.index(action)) < world.actions:
            raise ValueError(f"the action is {action}, but they are numbered from 0 to {world.actions - 1}")
        if self._is_unwrapped and not recording.calls:
            recording.time_limit = None
        recording.calls += 1
        if not self._left:
            self._episode, recording.episodes = recording.episodes, recording.episodes + 1
            self._left = plan.time_limit or LENGTHS[(self._episode + 3 * plan.number) % len(LENGTHS)]
        if skipping := self._episode < plan.skip:
            self._left = 1
            if recording.calls == 1:
                recording.start_skipping(callers(sys._getframe()))
        else:
            recording.watch(callers(sys._getframe()))
            if self._stand_in and not recording.steps:
                recording.respect_zeroed_rows()
        self._left -= 1
        step = self._draw(self._state, action, skipping)
        if not skipping:
            recording.steps.append(step)
        self._state, recording.state, self._end = step.to, step.to, step.end
        return self.s, step.reward, step.end == "terminated", step.end == "truncated", self._info()

    def _draw(self, state: int, action: int, skipping: bool) -> Step:
        recording, live, plan = self._recording, self._recording.world.live, self._recording.plan
        odd = plan.number % 2
        ends = bool(recording.terminal) and (
            skipping or plan.ends_anywhere or (self._episode + plan.number // 2) % 2 == 0
        )
        ends &= not plan.time_limit
        end = "" if self._left else "terminated" if ends else "truncated"
        # Odd runs pay less than 0 on average, so that a greedy learner tries every action. Their endings all pay
        # the same and leave from one state, whose best actions therefore tie.
        ties = bool(odd and len(live) > 3 and not skipping and not plan.ends_anywhere)
        if end == "terminated" and not plan.ends_anywhere:
            choices = recording.terminal
        elif ties:
            choices = live[-1:] if ends and self._left == 1 else live[:-1]
        else:
            choices = live
        fixed_reward = ties and end == "terminated"
        reward = -np.pi if fixed_reward else recording.random.uniform(-4, 4) + (-1 if odd else 1)
        to = recording.random.choice(choices)
        return Step(state, action, reward * plan.scale, to, end, self._episode, self._end, fixed_reward)

    def _info(self) -> dict:
        return {"prob": 1.0, "action_mask": self._mask}
