"""Runs a plain function as an agent. The function has the loop, and its environment records the run."""

import io
from collections.abc import Callable, Iterator
from contextlib import ExitStack, redirect_stderr, redirect_stdout, suppress
from functools import partial
from typing import Any

import numpy as np

from rltestbed.agents.function import HOW_TO_REPEAT, FunctionAgent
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
from rltestbed.simulation.seeding import States, generator_states, seeded


class RunIsOver(BaseException):
    """Not an Exception, so that it passes through the function's own handlers."""


class RecordingEnv(TabularEnv):
    """Records a run, and stops the function at its first step past the run's length."""

    is_over = False

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[int, dict]:
        return TabularEnv.reset(self)  # a fixed seed would make the runs alike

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
        if self.is_over:  # a last `reset` gets a valid state, and records nothing
            self._result["state"][:] = 0
        else:
            super()._command(command)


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
        again = self.twin()._run(0)  # state kept between calls may matter only after the short trial's end
        if not all(np.array_equal(values, again.get(name, ()), equal_nan=True) for name, values in first.items()):
            raise unrepeatable([self.agent.python], HOW_TO_REPEAT)

    def first_generators(self, seed: int) -> States:
        """The function's generators at each `reset`, and at its first step, which stops it."""
        env: Any = self._environment(self.new_batch(0, 1))
        found: States = {}

        def reset(**options: Any) -> Any:
            found.update(generator_states())
            return RecordingEnv.reset(env)

        def step(action: Any) -> Any:
            found.update(generator_states())
            raise RunIsOver

        env.reset, env.step = reset, step
        self._call(env, seed)
        return found

    def _run(self, run: int) -> Columns:
        batch = self.new_batch(run, 1)
        return self.columns(batch, self._play(batch))

    def _call(self, env: RecordingEnv, seed: int) -> Any:
        protocol = self.protocol
        steps = protocol.length * (protocol.cut_off if protocol.episodic else 1)
        with seeded(seed, env), _quiet(self.setup.compiled), suppress(RunIsOver):
            return self.agent.call(env, episodes=protocol.length, steps=steps, discount=protocol.discount, seed=seed)

    def _play(self, batch: Batch) -> np.ndarray | None:
        protocol, env = self.protocol, self._environment(batch)
        returned = self._call(env, seed=int(batch.runs["agent_rng"]["counter"][0]) >> 33)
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
        env = RecordingEnv(self.numbering, parts, files, self.setup.compiled or not files)
        stops = iter(self.stops(batch))

        def pause(t: int) -> float:
            self.stop(batch, t, lambda: None)
            env.is_over = t == self.protocol.length
            return next(stops, np.inf)

        env.pause, env.next_pause = pause, next(stops)
        return env


class _Nowhere(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


def _quiet(silenced: bool) -> ExitStack:
    """Discard what the function prints, as there may be thousands of runs."""
    stack = ExitStack()
    for redirect in (redirect_stdout, redirect_stderr) if silenced else ():
        stack.enter_context(redirect(_Nowhere()))
    return stack
