"""Runs a learner until there is a verdict."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from rltestbed.checking.episodes import Plan, Recording
from rltestbed.checking.faults import untested
from rltestbed.checking.fixes import changed_reward, old_gym, place
from rltestbed.checking.judging import TABLE_NAME, Judgement, judge
from rltestbed.checking.programs import File, Function, program_of
from rltestbed.checking.result import LEARNERS, Finding, Result
from rltestbed.checking.running import Run
from rltestbed.checking.source import Source, line_at
from rltestbed.checking.world import BY_SHAPE, World, world_named, world_of, world_shaped
from rltestbed.core.errors import StudyError, suggest

EXPLORATIONS = 12  # wanted, as the learners' targets differ only where the next action is not the best
SKIPS = (2_000, 20_000, 200_000)  # episodes, for an ε that starts at 1 to fall
MOST_RUNS = 60
HIDE_CHOICES = {"shared_rows", "state_not_advanced", "own_numbering"}  # with these, choices cannot be judged
NEEDS_ENV = "check a function that takes env, or a script that calls gymnasium.make and trains when it is run"
LARGE, SMALL = 1e6, 0.01  # scales of reward


def check(
    code: Callable | str | Path,
    learner: str,
    *,
    arguments: dict[str, Any] | None = None,
    options: list[str] | None = None,
    environment: str | gymnasium.Env | None = None,
    seed: int = 0,
) -> Result:
    """Is this code the `learner` that it is meant to be: "sarsa", "q_learning" or "expected_sarsa"?

    `code` is a function of a Gymnasium environment, "file.py:function", or a script that calls `gymnasium.make`.
    `arguments` go to a function, and `options` to a script's command line. A function's environment looks like
    FrozenLake, or like `environment`. The result is true only if the code passes; print it for the reasons.
    """
    if learner not in LEARNERS:
        raise StudyError(f"there is no check for the learner '{learner}'. {suggest(learner, LEARNERS)}")
    with np.errstate(all="ignore"):
        return Examination(program_of(code, arguments or {}, options or []), learner, environment, seed).result()


class CannotTell(Exception):
    """Its arguments are the findings that say why."""


class Examination:
    def __init__(self, program: Function | File, learner: str, environment: Any, seed: int) -> None:
        self.program, self.learner, self.seed = program, learner, seed
        self.stand_in, self.scale = environment is None, 1.0
        self.world = _world(environment or BY_SHAPE[16, 4])
        self.made: dict[str, World] = {}
        self.runs: list[Run] = []

    def result(self) -> Result:
        try:
            judgement = self._examine_at_any_scale()
        except CannotTell as reasons:
            return Result(self.learner, list(reasons.args))
        findings = list({each.name: each for each in judgement.findings[::-1]}.values())[::-1]  # the first of each name
        if judgement.is_clean and judgement.lacks:
            title = f"it learned from too few {' and '.join(judgement.lacks)}"
            findings.append(untested("too_short", title, "give it more episodes, and let each last 30 steps or more"))
        if findings:
            findings = self._in_context(findings, judgement.table.variable.name)
        findings.sort(key=lambda each: each.level == "caution")
        return Result(self.learner, findings, judgement.measured, judgement.updates, judgement.choices_are_clear)

    def _examine_at_any_scale(self) -> Judgement:
        """A table that rounds loses small updates, and hides its other faults, unless the rewards are large."""
        try:
            judgement = self._examine()
        except CannotTell as reasons:
            if reasons.args[0].name != "no_learning":
                raise
            self.runs, self.scale = [], LARGE
            return self._examine()
        if rounding := [each for each in judgement.findings if each.name == "integer_table"]:
            self.runs, self.scale = [], LARGE
            with contextlib.suppress(CannotTell):
                judgement = self._examine()
            judgement.findings = rounding + [each for each in judgement.findings if each.name != "wrong_update"]
        return judgement

    def _examine(self) -> Judgement:
        self._first_run()
        for _ in range(3):
            self._run()
        for _ in range(2):
            self._run(skip=200)
        self._run(steps=80, ends_anywhere=True)
        judgement = self._judge()
        if judgement.is_clean and (judgement.lacks or judgement.explored < EXPLORATIONS):
            while sum(recording.learned for recording in self._recordings()) < 4000 and len(self.runs) < MOST_RUNS:
                self._run(steps=800)
            judgement = self._judge()
        if not judgement.choices_are_clear and not judgement.names & HIDE_CHOICES:
            judgement = self._after_exploring(judgement)
        return judgement

    def _first_run(self) -> None:
        """The first run shows whether a function has other sizes written into it, and how large its values are."""
        run = self._attempt(self._plan())
        shapes = [shape for each in run.recordings.values() for shape in each.shapes if 1 < shape[1] <= 100]
        if self.stand_in and shapes and self.world in run.recordings and self.world.shape not in shapes:
            known = [shape for shape in shapes if shape in BY_SHAPE]
            if known or run.error or not _has_learned(run):
                self.world = world_shaped(*(known or shapes)[0])
                run = self._attempt(self._plan())
        tables = run.recording.tables.values() if run.recording else []
        learned = [each.copies[0] for each in tables if each.copies and each.copies[0] is not each.copies[-1]]
        first = max((np.abs(np.nan_to_num(table)).max() for table in learned), default=0)
        if 10 * self.scale < first < LARGE:  # rewards must not be tiny beside the first values
            self.scale = float(first) / 2
            run = self._attempt(self._plan())
        self._keep(run)

    def _plan(self, **changes: Any) -> Plan:
        return replace(Plan(self.seed, len(self.runs), scale=self.scale), **changes)

    def _attempt(self, plan: Plan, trace: bool = False) -> Run:
        """Code that crashes may lack a file that C code opens, so it is run again in a copy of its folders."""
        beside = [self.program.path.parent] if isinstance(self.program, File) else []
        for copied in [], list(dict.fromkeys([*beside, Path.cwd()])):
            with self.program.isolated():
                run = Run(plan, self.world, self.stand_in, self.made).execute(self.program, trace, copied)
            if not run.error:
                break
        return run

    def _run(self, **changes: Any) -> Run:
        return self._keep(self._attempt(self._plan(**changes)))

    def _keep(self, run: Run) -> Run:
        if isinstance(run.error, ValueError | ArithmeticError) and _has_learned(run) and not run.plan.skip:
            rescaled = self._attempt(replace(run.plan, scale=SMALL))  # a softmax may overflow
            if not rescaled.error:
                run, self.scale = rescaled, SMALL
        # Past its usual length, or in an unusual ending, code may reach parts that need a real environment.
        if (run.error or run.stuck) and not (run.plan.skip or run.plan.ends_anywhere):
            raise CannotTell(*_crash(run))
        if not self.runs and not (run.recording and run.recording.calls):
            raise CannotTell(untested("no_steps", "it never stepped the check's environment", NEEDS_ENV))
        if not self.runs and not _has_learned(run):
            raise CannotTell(self._no_table(run))
        self.runs.append(run)
        return run

    def _recordings(self) -> list[Recording]:
        world = self.runs[0].recording and self.runs[0].recording.world
        return [run.recordings[world] for run in self.runs if world in run.recordings]

    def _judge(self) -> Judgement:
        if judgement := judge(self._recordings(), self.learner):
            return judgement
        raise CannotTell(self._no_table(self.runs[0]))

    def _no_table(self, run: Run) -> Finding:
        tables = run.recording.tables.values() if run.recording else []
        if name := next((each.variable.name for each in tables if TABLE_NAME.fullmatch(each.variable.name)), None):
            fix = f"see that it is set to train, that its step size is above 0, and that the update assigns to {name}"
            return untested("no_learning", f"the table {name} never changed", fix)
        fix = "keep Q in a variable or an attribute, as an array, a list of rows or a dict, by state and then action"
        return untested("no_table", "no table of action values was found changing", fix)

    def _after_exploring(self, judgement: Judgement) -> Judgement:
        """While it acts at random, nothing shows which row it would choose from. So look again later in its run."""
        scale = SMALL if self.scale == SMALL else max(self.scale, 20)  # so that even a hot softmax is nearly greedy
        for skip in SKIPS:
            recording = self._run(skip=skip, steps=600, scale=scale).recording
            episodes = recording.episodes if recording else 0
            if is_over := not (recording and recording.learned >= 600):
                for share in 0.4, 0.7, 0.7:
                    self._run(skip=int(share * episodes), steps=3000, scale=scale)
            judgement = self._judge()
            if is_over or judgement.choices_are_clear:
                break
        return judgement

    def _in_context(self, findings: list[Finding], table: str) -> list[Finding]:
        """Add the user's lines, and withdraw a fault that is harmless in this program or may be intended."""
        source = Source(self._attempt(Plan(self.seed, 0, 40, self.scale), trace=True).lines, table)
        findings = [place(each, source, self.learner) for each in findings]
        names = {each.name for each in findings}
        if "wrong_update" in names and (shaping := changed_reward(source)):
            reason = untested("own_rewards", "it changes some rewards", "check it once without this line")
            return [replace(reason, line=shaping.line()), *(each for each in findings if each.name != "wrong_update")]
        learners = {each.scope for each in source.all if source.is_update(each)}
        if "other_learner" in names and isinstance(self.program, File) and not self.program.name and len(learners) > 1:
            other = next(each for each in findings if each.name == "other_learner")
            title = f"the script has several learners, and of the first, {other.title}"
            fix = f"name the one to check, as in {self.program.path.name}:function"
            return [replace(untested("several_learners", title, fix), line=other.line)]
        return [self._unless_harmless(each) for each in findings]

    def _unless_harmless(self, fault: Finding) -> Finding:
        """Code that makes its own environment may never meet a time limit there, or may stop at it by counting."""
        recording = self._recordings()[0]
        if fault.name not in ("cut_off_as_end", "ignores_cut_off") or recording.world is self.world:
            return fault
        reason = "its environment has no time limit"
        if limit := recording.time_limit:
            long = self._attempt(self._plan(steps=2 * limit + 2, time_limit=limit)).recordings.get(recording.world)
            met = [step.after if fault.name == "ignores_cut_off" else step.end for step in long.steps] if long else []
            if not met or any(met):
                return fault
            reason = f"its own step limit is within the environment's {limit}"
        effect = f"Harmless here, as {reason}. Otherwise: {fault.effect[0].lower()}{fault.effect[1:]}"
        return replace(fault, level="caution", effect=effect)


def _world(environment: Any) -> World:
    if isinstance(environment, gymnasium.Env):
        return world_of(environment.unwrapped, time_limit=None)
    try:
        return world_named(environment)
    except gymnasium.error.Error as error:
        raise StudyError(str(error)) from None


def _has_learned(run: Run) -> bool:
    return bool(run.recording and run.recording.learned)


def _crash(run: Run) -> list[Finding]:
    error, line = run.error, line_at(*run.stack[-1]) if run.stack else None
    if run.stuck:
        reason = untested("endless_loop", "it seems stuck here, as it is not stepping the check's environment")
        if not (run.recording and run.recording.calls):
            reason.fix = NEEDS_ENV
    elif isinstance(error, StudyError):
        reason = untested("cannot_run", str(error))
    elif isinstance(error, TypeError | IndexError | ValueError | KeyError) and (changes := old_gym(run.stack)):
        return changes
    else:
        reason = untested("crash", f"it raised {type(error).__name__}: {getattr(error, 'msg', error)}"[:300])
        if isinstance(error, SyntaxError) and error.filename and error.lineno:
            line = line_at(error.filename, error.lineno)
    return [replace(reason, line=line)]
