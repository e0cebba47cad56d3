"""Tests each learner of the user's, apart from the experiment. docs/verdicts.md gives the methods and their limits."""

import io
import math
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rltestbed.agents.agent import Agent
from rltestbed.agents.function import FunctionAgent
from rltestbed.analysis.convergence import Check
from rltestbed.config.experiment import Experiment
from rltestbed.core.errors import StudyError
from rltestbed.simulation.job import Setup


def checks_table(experiment: Experiment) -> pd.DataFrame:
    """Agents that differ only in their rule or step size share a learner, which is tested once."""
    done: dict[object, Check] = {}
    rows = []
    for entrant, (job, *_) in experiment.jobs.items():
        agent = entrant.agent
        if experiment.task.checks(agent):
            key = (type(agent.learner), repr(agent.learner)) if isinstance(agent, Agent) else entrant
            if key not in done:
                done[key] = _check(job.setup)
            rows.append((entrant.name, *done[key]))
    return pd.DataFrame(rows, columns=["agent", "verdict", "detail"])


def _check(setup: Setup) -> Check:
    """Compiling changes no number, so a test is compiled whenever the code allows."""
    for compiled in dict.fromkeys([True, setup.compiled]):
        try:
            with redirect_stdout(io.StringIO()), np.errstate(all="ignore"):
                return _test(replace(setup, compiled=compiled))
        except StudyError as error:
            cause = " ".join(str(error).split())
    for file in setup.plugin_files():  # tables are the same on every machine
        cause = cause.replace(file, Path(file).name)
    if "is NaN" in cause:  # which stops a run with users' code before it can end in overflow
        return Check("fails", f"Its values stop being numbers on a test problem. {cause}")
    return Check("untested", f"It did not run on the test's problems: {cause}")


def _test(setup: Setup) -> Check:
    """Imports come late, so that an experiment with nothing to check waits for none of them."""
    if isinstance(setup.agent, FunctionAgent):
        return _check_function(setup.agent, setup.protocol.discount)
    from rltestbed.analysis.trials import check_algorithm, check_learner

    return check_learner(setup) if isinstance(setup.agent, Agent) else check_algorithm(setup)


def _check_function(agent: FunctionAgent, discount: float) -> Check:
    if agent.learner_name is None:
        return Check("untested", "It does not say what it is meant to be. Add a key such as learner: sarsa.")
    from rltestbed.checking.check import check

    def train(env: Any) -> Any:
        return agent.call(env, episodes=2000, steps=20_000, discount=0.9, seed=0)

    result = check(train, learner=agent.learner_name)
    own = None if agent.is_given("discount") else result.measured.get("discount")
    if own is None or math.isclose(own, discount, abs_tol=1e-3):
        return Check(result.verdict, result.summary)
    differs = f"Its own discount is {own:.3g} and the experiment's {discount:g}, so its Q-values will not match."
    return Check(result.verdict, f"{result.summary.rstrip('.')}. {differs}")
