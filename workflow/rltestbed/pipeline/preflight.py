"""Finds the faults that only solving or running can show, before any job runs.

Each check imports what it needs, as most studies need none of them.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextvars import copy_context
from functools import partial
from typing import NamedTuple, TypeVar

from rltestbed.agents.function import FunctionAgent
from rltestbed.config.experiment import Experiment
from rltestbed.core.errors import StudyError, under
from rltestbed.core.plugins import load_plugin
from rltestbed.pipeline.layout import Layout, users_appendix
from rltestbed.simulation.job import Job, Setup

T = TypeVar("T")


class Trial(NamedTuple):
    keys: tuple[str, ...]  # those of the experiment under which a fault belongs
    run: Callable[[], object]
    jobs: list[Job]  # once all of these have run files, the trial has nothing to find
    setup: Setup | None = None  # if it runs a user's code


def trials_of(experiment: Experiment) -> Iterator[Trial]:
    """Every sweep point of every case is tried, as a setting can steer a plug-in into other code."""
    for case in experiment.cases:
        if case.is_mdp and case.protocol.discount == 1 and not case.protocol.horizon:
            yield Trial(("discount",), partial(_solve, case), next(iter(case.jobs.values()))[:1])
        for entrant, jobs in case.jobs.items():
            if (setup := jobs[0].setup).plugin_files():
                yield Trial(("agents", entrant.group), partial(_run_briefly, setup), jobs, setup)


def try_out(experiment: Experiment) -> None:
    """All of an experiment's trials, in this process."""
    check_appendix(experiment)
    for trial in trials_of(experiment):
        with under(*trial.keys):
            interruptibly(trial.setup, trial.run) if trial.setup else trial.run()


def run_trials(layout: Layout, experiment: str, numbers: list[int]) -> None:
    """The trials with these numbers, in a worker."""
    trials = list(trials_of(layout.study.experiments[experiment]))
    for number in numbers:
        with under(*trials[number].keys):
            trials[number].run()


def check_appendix(experiment: Experiment) -> None:
    if (file := users_appendix(experiment)) and not hasattr(load_plugin(file).module, "write"):
        raise StudyError(f"{file} must define write(experiment, tables)", "appendix")


def interruptibly(setup: Setup, work: Callable[[], T]) -> T:
    """Compiled code never looks for Ctrl-C, so a plug-in's loop gets a thread of its own while this one waits."""
    files = setup.plugin_files()
    if not (files and setup.compiled) or isinstance(setup.agent, FunctionAgent):
        return work()
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    try:
        while not result.done():
            wait([result], timeout=0.2)  # not every system interrupts a wait that has no end
    except KeyboardInterrupt:
        cost = "If it is in an endless loop, that keeps a core busy until Python is restarted."
        raise KeyboardInterrupt(f"while running {' and '.join(files)}. {cost}") from None
    return result.result()


def _solve(case: Experiment) -> None:
    from rltestbed.exact.optimal import optimum

    optimum(case.table, 1.0)


def _run_briefly(setup: Setup) -> None:
    from rltestbed.simulation.trial import try_briefly

    try_briefly(setup)
