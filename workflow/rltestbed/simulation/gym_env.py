"""Any world as a Gymnasium environment. Each step is a call into the same compiled code that the loop uses."""

import struct
from collections.abc import Callable
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete

from rltestbed.core.errors import StudyError
from rltestbed.core.records import Records
from rltestbed.simulation.batch import bind
from rltestbed.simulation.numbering import Numbering

RESET, CUT_SHORT = -1, -2  # in place of an action
RESULT = {"reward": 0.0, "state": 0, "ended": 0, "cut_off": 0, "t": 0, "point": 0}
_read_result = struct.Struct("dqqqq").unpack_from


def interact(result: Any, action: int) -> None:
    run, world = result.runs[0], result.world
    if action >= 0:
        world.begin_step(run)
        run.action = action
        world.step(run)
        result.reward, result.state, result.ended, result.cut_off = run.reward, run.next_state, run.ended, run.cut_off
        time_passes = run.ended or run.cut_off or not world.episodic
    else:
        time_passes = world.cut_short(run) and world.episodic
    if time_passes:
        result.t += 1
        if result.point < len(result.points) and result.t == result.points[result.point].t:
            world.record(0, run, 0.0, result.points[result.point])
            result.point += 1
    if action == RESET:
        result.state = world.begin_step(run)


class TabularEnv(gymnasium.Env):
    """`pause(t)` is called at time `next_pause`, and returns the time of the one after."""

    metadata: ClassVar[dict] = {"render_modes": []}  # type: ignore[misc]

    def __init__(self, numbering: Numbering, parts: dict[str, Records], users_files: list[str], compiled: bool) -> None:
        self.observation_space, self.action_space = Discrete(numbering.states), Discrete(numbering.actions)
        self.state_names, self.action_names = numbering.state_names, numbering.action_names
        self.next_pause: float = np.inf
        self.pause: Callable[[int], float] = lambda t: np.inf
        self._numbering, self._result = numbering, Records(object, RESULT | parts)
        self._interact, self._bytes = (
            bind(interact, self._result, users_files, compiled),
            self._result.data.view(np.uint8).data,
        )
        self._slots: dict[int, int] = {}  # of the actions on offer. Between episodes there are none

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[int, dict]:
        super().reset(seed=seed)
        self._command(RESET)
        return self._enter(_read_result(self._bytes)[1])

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict]:
        try:
            slot = self._slots[action]
        except (KeyError, TypeError):
            slot = self._slot_of(action)
        self._interact(slot)
        reward, state, ended, cut_off, t = _read_result(self._bytes)
        observation, info = self._enter(state)
        if ended or cut_off:
            self._slots = {}
        if t == self.next_pause:
            self.next_pause = self.pause(t)
        return observation, reward, ended == 1, cut_off == 1, info

    def render(self) -> None:
        """There is nothing to draw, and a loop that asks should not fail."""

    def _command(self, command: int) -> None:
        self._interact(command)
        if (t := _read_result(self._bytes)[4]) == self.next_pause:
            self.next_pause = self.pause(t)

    def _enter(self, state: int) -> tuple[int, dict]:
        observation, self._slots, mask = self._numbering.of_state[state]
        return observation, {} if mask is None else {"action_mask": mask.copy()}

    def _slot_of(self, action: Any) -> int:
        if not self._slots:
            raise StudyError("env.step needs env.reset first: at the start, and after `terminated` or `truncated`")
        if np.size(action) == 1 and (number := np.asarray(action).item()) in self._slots:
            return self._slots[number]
        hint = ' Read them from info["action_mask"].' if len(self._slots) < self._numbering.actions else ""
        raise StudyError(f"env.step was given {action!r}, but the actions on offer are {list(self._slots)[:20]}.{hint}")
