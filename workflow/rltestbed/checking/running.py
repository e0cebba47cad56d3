"""Runs the user's code once, in a thread of its own, so that an endless loop can be found and ended."""

import ctypes
import random
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

from rltestbed.checking.episodes import MOST_STOPS, Plan, Recording, ScriptedEnv, Stop
from rltestbed.checking.sandbox import is_importing, sandbox
from rltestbed.checking.variables import is_users
from rltestbed.checking.world import World, world_named

BUSY_SECONDS = 3.0  # of processor time without a step
WAITING_SECONDS = 30.0
Place = tuple[str, int]  # a file and a line


@dataclass
class Run:
    plan: Plan
    world: World | None  # for a function; a script makes its own
    stand_in: bool  # that world is the check's guess, not the user's choice
    made: dict[str, World]  # by the arguments of `gymnasium.make`, and shared between runs
    recordings: dict[World, Recording] = field(default_factory=dict)
    may_step: bool = True  # not while a file is being loaded for one of its functions
    finished: bool = False
    error: BaseException | None = None
    stuck: bool = False
    stack: list[Place] = field(default_factory=list)  # where it crashed or stuck, outermost first
    lines: dict[Place, None] = field(default_factory=dict)  # those that ran, if traced, in order

    def env(self) -> ScriptedEnv:
        assert self.world
        return ScriptedEnv(self._recording(self.world), self.stand_in, lambda: self.may_step)

    def make(self, id: Any, *arguments: Any, **options: Any) -> ScriptedEnv:
        key = repr((id, arguments, {name: value for name, value in options.items() if name != "render_mode"}))
        if key not in self.made:
            self.made[key] = world_named(id, *arguments, **options)
        return ScriptedEnv(self._recording(self.made[key]), False, lambda: self.may_step, options.get("render_mode"))

    @property
    def recording(self) -> Recording | None:
        """The recording of the world in which it learned most."""
        return max(
            self.recordings.values(), key=lambda each: (each.learned, each.calls, len(each.shapes)), default=None
        )

    def _recording(self, world: World) -> Recording:
        if world not in self.recordings:
            self.recordings[world] = Recording(world, self.plan)
        return self.recordings[world]

    def execute(self, program: Callable[["Run"], None], trace: bool, copied: list[Path]) -> "Run":
        def work(confine: Callable[[], None]) -> None:
            confine()
            if trace:
                sys.settrace(self._trace)
            try:
                program(self)
                self.finished = True
            except Stop:
                pass
            except BaseException as error:
                self.finished = isinstance(error, SystemExit) and not error.code
                if not self.finished:
                    self.error, self.stack = error, _places(traceback.walk_tb(error.__traceback__))

        seed = random.Random(f"{self.plan.number} {self.plan.seed}").getrandbits(32)
        with sandbox(self.make, seed, copied) as confine:
            thread = threading.Thread(target=work, args=(confine,), daemon=True)
            thread.start()
            try:
                self._wait_for(thread)
            finally:
                if not self._is_asleep():
                    _end(thread)
        if self.finished and self.recording and not self.recording.stops:
            self.recording.copy_tables()
        return self

    def _is_asleep(self) -> bool:
        return any(each.stops > MOST_STOPS for each in list(self.recordings.values()))

    def _wait_for(self, thread: threading.Thread) -> None:
        calls, busy, waiting = -1, 0.0, 0.0
        while thread.join(0.05) or thread.is_alive():  # type: ignore[func-returns-value]
            frame = sys._current_frames().get(thread.ident or 0)
            if self._is_asleep():
                return
            if (now := sum(each.calls for each in list(self.recordings.values()))) != calls or is_importing(frame):
                calls, busy, waiting = now, time.process_time(), time.monotonic()
            elif time.process_time() - busy > BUSY_SECONDS or time.monotonic() - waiting > WAITING_SECONDS:
                self.stuck, self.stack = True, _places(traceback.walk_stack(frame))[::-1]
                return

    def _trace(self, frame: FrameType, event: str, argument: Any) -> Any:
        if not is_users(frame.f_code.co_filename):
            return None
        self.lines[frame.f_code.co_filename, frame.f_lineno] = None
        return self._trace


def _places(frames: Any) -> list[Place]:
    return [(frame.f_code.co_filename, line) for frame, line in frames if is_users(frame.f_code.co_filename)]


def _end(thread: threading.Thread) -> None:
    """Raise Stop in the thread, and again if it is caught. A signal could do this only on POSIX."""
    for _ in range(10):
        if thread.is_alive():
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(Stop))
            thread.join(0.01)
