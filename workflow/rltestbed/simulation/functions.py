"""Runs a plain function as an agent. The function has the loop, and its environment keeps the score."""

import io
import random
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import partial
from typing import Any

import numpy as np

from rltestbed.agents.function import CURE, FunctionAgent
from rltestbed.checking.tables import as_table
from rltestbed.core.errors import StudyError, unrepeatable
from rltestbed.core.numbers import counted
from rltestbed.core.plugins import files_of
from rltestbed.simulation.arena import Arena, Batch
from rltestbed.simulation.batch import Simulation
from rltestbed.simulation.gym_env import CUT_SHORT, TabularEnv
from rltestbed.simulation.job import Job
from rltestbed.simulation.numbering import numbering_of
from rltestbed.simulation.runfile import Columns


class RunIsOver(BaseException):
    """Not an Exception, so that it passes through the function's own handlers."""


class RecordingEnv(TabularEnv):
    """Its world is the run's, whatever seed `reset` is given. Past the run's length it stops the function."""

    is_over = False

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict]:
        if self.is_over:
            raise RunIsOver
        return TabularEnv.step(self, action)

    def finish(self) -> int:
        """Count an episode that the function left, and return the time that has passed."""
        if not self.is_over:
            self._command(CUT_SHORT)
        return int(self._result["t"][0])

    def _command(self, command: int) -> None:
        if not self.is_over:
            super()._command(command)
        else:
            self._result["state"][:] = 0


class FunctionSimulation(Simulation):
    agent: FunctionAgent

    def __init__(self, job: Job, make_arena: Callable[[Job], Arena]) -> None:
        super().__init__(job, make_arena(job))
        self.twin = partial(FunctionSimulation, job, make_arena)
        self.numbering = numbering_of(self.setup.environment, self.protocol.horizon)

    def batches(self) -> Iterator[Columns]:
        yield (first := self._run(0))
        for run in range(1, self.protocol.runs):
            if ("q" in (columns := self._run(run))) != ("q" in first):
                cure = "Let it run for exactly the `episodes` or `steps` that it is given."
                raise StudyError(f"{self.agent.python} returns its table in only some runs. {cure}")
            yield columns
        again = self.twin()._run(0)  # what carries over between runs may show only late in one, where no trial looks
        if not all(np.array_equal(values, again.get(name, ()), equal_nan=True) for name, values in first.items()):
            raise unrepeatable([self.agent.python], CURE)

    def _run(self, run: int) -> Columns:
        batch = self.new_batch(run, 1)
        return self.columns(batch, self._play(batch))

    def _play(self, batch: Batch) -> np.ndarray | None:
        protocol, env = self.protocol, self._environment(batch)
        seed, returned = int(batch.runs["agent_rng"]["counter"][0]) >> 33, None
        steps = protocol.length * (protocol.cut_off if protocol.episodic else 1)
        with _seeded(seed, env), _quiet(self.setup.compiled), suppress(RunIsOver):
            returned = self.agent.call(
                env, episodes=protocol.length, steps=steps, discount=protocol.discount, seed=seed
            )
        if (passed := env.finish()) < protocol.length:
            unit = "episode" if protocol.episodic else "step"
            early = f"finished after {counted(passed, unit)}, but a run has {protocol.length:,}"
            cure = f"Give it a parameter named `{unit}s`, or set its own length among the agent's keys."
            raise StudyError(f"{self.agent.python} {early}. {cure} It must use the `env` that it is given.")
        table = as_table(returned, self.numbering.states, self.numbering.actions)
        return None if table is None else self.numbering.in_loop_order(table)[None]

    def _environment(self, batch: Batch) -> RecordingEnv:
        parts = {"world": self.arena.world, "runs": batch.runs, "points": self.points}
        files = files_of(type(self.setup.environment)) if self.setup.problem.is_bandit else []
        env, stops = (
            RecordingEnv(self.numbering, parts, files, self.setup.compiled or not files),
            iter(self.stops(batch)),
        )

        def pause(t: int) -> float:
            self.stop(batch, t, lambda: None)
            env.is_over = t == self.protocol.length
            return next(stops, np.inf)

        env.pause, env.next_pause = pause, next(stops)
        return env


@contextmanager
def _seeded(seed: int, env: RecordingEnv) -> Iterator[None]:
    """Seed the global generators, and later put them back as the caller had them.

    A seed that the function sets itself is mixed with the run's, or `np.random.seed(42)` would make all runs alike.
    """

    def mixed(seeder: Callable) -> Callable:
        def seed_with(*own: Any, **named: Any) -> Any:
            given, *rest = *own, *named.values(), None
            if not isinstance(given, int | np.integer):
                return seeder(*own, **named)
            return seeder(int(np.random.SeedSequence([seed, abs(int(given))]).generate_state(1)[0]), *rest[:-1])

        return seed_with

    before = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed)
    try:
        with ExitStack() as stack:
            for owner, name in (
                (random, "seed"),
                (np.random, "seed"),
                (np.random, "default_rng"),
                (env.action_space, "seed"),
            ):
                stack.callback(setattr, owner, name, usual := getattr(owner, name))
                setattr(owner, name, mixed(usual))
            yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])


class _Nowhere(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


def _quiet(silenced: bool) -> ExitStack:
    """What one run prints, thousands would bury the terminal in."""
    stack = ExitStack()
    for redirect in (redirect_stdout, redirect_stderr) if silenced else ():
        stack.enter_context(redirect(_Nowhere()))
    return stack
