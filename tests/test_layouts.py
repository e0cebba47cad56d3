"""However runs are laid out in memory, and whatever the processor's vectors, each gives the same numbers."""

import math
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from helpers import CLIFF, POLITICIAN, TESTBED, epsilon, run_file, runs_of
from rltestbed.core.exponential import exp
from rltestbed.simulation import batch
from rltestbed.simulation.compiler import compiled

SOFTMAX, UCB = {"explore": "softmax", "temperature": 0.5}, {"explore": "ucb", "c": 2}
COINS = {"kind": "bernoulli_bandit", "means": [0.5, 0.5, 0.4]}  # estimates tie often
LARGE_GRID = {"kind": "gridworld", "slip": 0.2, "map": ["S" + "." * 29, *["." * 30] * 18, "." * 29 + "G"]}
STEPS, EPISODES = {"steps": 300}, {"episodes": 30, "discount": 1, "max_episode_steps": 200}
CASES = {
    "ties": (COINS, epsilon(0.1), STEPS),
    "drift": (TESTBED | {"drift": 0.1}, epsilon(0.1, step_size=0.1), STEPS),
    "softmax": (TESTBED, SOFTMAX, STEPS),
    "ucb": (TESTBED, UCB, {"steps": 9000}),
    "many arms": (TESTBED | {"arms": 70}, SOFTMAX, STEPS),
    "sarsa": (POLITICIAN, SOFTMAX | {"learner": "sarsa", "step_size": 0.5}, STEPS | {"discount": 0.8}),
    "large": (LARGE_GRID, UCB | {"learner": "q_learning", "step_size": 0.5}, STEPS | {"discount": 0.9}),
    "episodes": (CLIFF, epsilon(0.1, learner="q_learning", step_size=0.5), EPISODES),
}


def columns(case, runs):
    environment, agent, keys = CASES[case]
    return runs_of(environment, agent, runs, **keys)


@pytest.mark.parametrize("case", CASES)
def test_a_run_is_the_same_alone_and_in_any_company(case, monkeypatch):
    many, few = columns(case, 300), columns(case, 7)  # too few to fill a vector
    monkeypatch.setattr(batch, "LONG_RUN", 1)
    for name, values in columns(case, 1).items():
        np.testing.assert_array_equal(values, many[name][:1], name)
        np.testing.assert_array_equal(few[name], many[name][:7], name)


def all_numbers():
    files = [run_file(*CASES[case][:2], 100, **CASES[case][2]) for case in ("softmax", "episodes")]
    return [(list(file.runs()), file.curves()) for file in files]


def test_a_processor_with_narrow_vectors_gives_the_same_numbers():
    code = "import pickle, sys, test_layouts; pickle.dump(test_layouts.all_numbers(), sys.stdout.buffer)"
    plain = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    command = [sys.executable, "-c", code]
    theirs = subprocess.run(command, env=plain, cwd=Path(__file__).parent, stdout=subprocess.PIPE, check=True).stdout
    np.testing.assert_equal(pickle.loads(theirs), all_numbers())


@pytest.mark.parametrize(("case", "curve"), [("drift", "reward"), ("episodes", "return")])
def test_curves_are_the_moments_of_the_single_runs(case, curve):
    environment, agent, keys = CASES[case]
    file = run_file(environment, agent, 277, record_runs=277, **keys)
    rewards = np.concatenate([each["trace_reward"] for each in file.runs()])
    _, mean, m2 = file.curves()[curve]
    assert mean == pytest.approx(rewards.mean(axis=0))
    assert m2 == pytest.approx(rewards.var(axis=0) * 277)


def apply_exp(values):
    for i in range(len(values)):
        values[i] = exp(values[i])


def test_exp_agrees_with_the_c_library():
    x = np.concatenate([np.linspace(-708, 709, 100_001), np.random.default_rng(0).normal(size=100_000)])
    values = np.concatenate([x, [0, -800, -math.inf, math.nan]])
    compiled(apply_exp, (values,), "test", [])(values)
    np.testing.assert_allclose(values[:-4], np.exp(x), rtol=1e-15)
    np.testing.assert_array_equal(values[-4:], [1, 0, 0, math.nan])
