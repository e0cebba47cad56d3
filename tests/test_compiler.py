"""Compiled or not, alone or in company, and on any processor, a run gives the same numbers."""

import math
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from helpers import CLIFF, POLITICIAN, TESTBED, epsilon, mdp, run_file, runs_of
from rltestbed.agents.algorithm import Algorithm
from rltestbed.agents.learner import Learner
from rltestbed.agents.rule import Rule
from rltestbed.compiler.machine import processor
from rltestbed.config.components import built_in
from rltestbed.core.exponential import exp, log

SOFTMAX, UCB = {"explore": "softmax", "temperature": 0.5}, {"explore": "ucb", "c": 2}
COINS = {"kind": "bernoulli_bandit", "means": [0.5, 0.5, 0.4]}  # estimates tie often
RIVER, STAGED = {"kind": "river_swim"}, {"episodes": 6, "horizon": 20}
STEPS, EPISODES = {"steps": 150}, {"episodes": 4, "discount": 0.95, "max_episode_steps": 60}
BY_STEP = {"start": 1, "power": 0.1, "per": "step"}
DISCOUNTED = STEPS | {"discount": 0.8}


def on_the_cliff(learner, **more):
    return CLIFF, epsilon(0.1, learner=learner, step_size=0.5, **more), EPISODES


def in_a_room(learner, **more):
    """Episodes end at other times in each run, and some are cut off."""
    keys = {"steps": 250, "discount": 0.9, "max_episode_steps": 20}
    return {"kind": "gridworld", "map": ["S..", "..G"]}, epsilon(0.3, learner=learner, step_size=0.5, **more), keys


CASES = {
    "ties": (COINS, epsilon({"start": 1, "decay": 0.9}), STEPS),
    "drift": (TESTBED | {"drift": 0.1}, epsilon(0.1, step_size=0.1, unbiased=True), STEPS),
    "uniform": (TESTBED, {"explore": "uniform"}, STEPS),
    "softmax": (TESTBED, SOFTMAX, STEPS),
    "ucb": (TESTBED, UCB, STEPS),
    "gradient": (TESTBED, {"explore": "gradient", "step_size": 0.1}, STEPS),
    "thompson": (TESTBED, {"explore": "thompson"}, STEPS),
    "beta": (COINS, {"explore": "beta_thompson", "prior_successes": 0.5, "prior_failures": 0.5}, STEPS),
    "kl": (COINS, {"explore": "kl_ucb"}, STEPS),
    "window": (COINS, {"explore": "sliding_window_ucb", "window": 20, "c": 1}, STEPS),
    "discounted ucb": (COINS, {"explore": "discounted_ucb", "discount": 0.9, "c": 1}, STEPS),
    "discounted thompson": (COINS, {"explore": "discounted_thompson", "discount": 0.9}, STEPS),
    "exp3": (COINS, {"explore": "exp3", "gamma": 0.1}, STEPS),
    "moss": (COINS, {"explore": "moss"}, STEPS),
    "steps": (POLITICIAN, SOFTMAX | {"learner": "sarsa", "step_size": {"start": 1, "power": 0.7}}, DISCOUNTED),
    "episodes": on_the_cliff("q_learning"),
    "clock": (CLIFF, epsilon(BY_STEP, learner="sarsa", step_size=BY_STEP), EPISODES | {"max_episode_steps": 999}),
    "expected": on_the_cliff("expected_sarsa"),
    "double": on_the_cliff("double_q_learning"),
    "n-step": on_the_cliff("n_step_sarsa", n=3),
    "monte carlo": on_the_cliff("monte_carlo"),
    "traces": on_the_cliff("sarsa_lambda", traces="dutch", **{"lambda": 0.3}),
    "dyna": on_the_cliff("dyna_q", planning_steps=2),
    "traces in lanes": in_a_room("sarsa_lambda", **{"lambda": 0.01}),  # which runs out of periods
    "dyna in lanes": in_a_room("dyna_q", planning_steps=2),
    "r-max": (RIVER, {"algorithm": "r_max", "known_after": 2}, DISCOUNTED),
    "mbie": (RIVER, {"algorithm": "mbie_eb", "beta": 0.4}, DISCOUNTED),
    **{name: (RIVER, {"algorithm": name}, STAGED) for name in ("psrl", "ucbvi", "optimistic_q")},
}


def contents(case, runs, **more):
    environment, agent, keys = CASES[case]
    file = run_file(environment, agent, runs, **keys, **more)
    return list(file.runs()), file.curves()


def test_the_cases_cover_every_built_in_agent():
    named = {agent.get(key) for _, agent, _ in CASES.values() for key in ("explore", "learner", "algorithm")}
    assert {each.name for each in built_in() if issubclass(each, Rule | Learner | Algorithm)} <= named


@pytest.mark.parametrize("case", CASES)
def test_the_compiler_changes_no_number(case):
    """The recorded run goes alone, and the other five together where they can."""
    np.testing.assert_equal(contents(case, 6, record_runs=1), contents(case, 6, record_runs=1, compiled=False))


SCHEDULES = st.sampled_from([0.3, {"start": 1, "power": 0.6}, {"start": 1, "decay": 0.9}, {"start": 1, "over": 9}])
RULES = st.builds(epsilon, SCHEDULES) | st.sampled_from([SOFTMAX, UCB, {"explore": "uniform"}])
LEARNERS = [{"learner": name} for name in ("sarsa", "q_learning", "expected_sarsa", "double_q_learning", "monte_carlo")]
LEARNERS += [{"learner": "n_step_sarsa", "n": 3}, {"learner": "dyna_q", "planning_steps": 2}]
LEARNERS += [{"learner": "sarsa_lambda", "lambda": 0.2, "traces": kind} for kind in ("replacing", "dutch")]
WIDTHS = st.sampled_from([1, 2, 3, 4, 5, 7, 12, 17, 33])


@st.composite
def bandit_jobs(draw):
    _, agent, _ = draw(st.sampled_from([case for case in CASES.values() if case[0] in (COINS, TESTBED)]))
    means = np.random.default_rng(draw(st.integers(0, 99))).integers(1, 5, draw(WIDTHS)) / 5
    return {"kind": "bernoulli_bandit", "means": means.tolist()}, agent, {"steps": 40}


@st.composite
def mdp_jobs(draw):
    """Each shape of problem has a loop of its own."""
    states, most, is_ragged, can_end = draw(st.integers(1, 6)), draw(WIDTHS), draw(st.booleans()), draw(st.booleans())
    rng, noise = np.random.default_rng(draw(st.integers(0, 99))), draw(st.sampled_from([0, 1]))

    def outcomes():
        targets = rng.integers(states + can_end, size=rng.integers(1, 4)).tolist()
        each = {"probability": 1 / len(targets), "reward": rng.integers(-1, 2).item(), "noise": noise}
        return [{"to": "end" if to == states else to} | each for to in targets]

    counts = rng.integers(1, most + 1, states) if is_ragged else [most] * states
    problem = mdp({s: {a: outcomes() for a in range(count)} for s, count in enumerate(counts)})
    keys = draw(st.sampled_from([{"steps": 40, "max_episode_steps": 15}, {"episodes": 6, "horizon": 5}]))
    whole = [{"algorithm": "r_max", "known_after": 2}, {"algorithm": "mbie_eb", "beta": 0.4}]
    whole = [{"algorithm": name} for name in ("psrl", "ucbvi", "optimistic_q")] if "horizon" in keys else whole
    parts = draw(st.sampled_from(LEARNERS + whole))
    agent = parts if "algorithm" in parts else parts | draw(RULES) | {"step_size": draw(SCHEDULES)}
    return problem, agent, keys | {"discount": 0.5}


@given(bandit_jobs() | mdp_jobs(), st.sampled_from([2, 5, 18]))
@example(({"kind": "random_mdp", "states": 3, "actions": 6, "branching": 2}, {"algorithm": "psrl"}, STAGED), 5)
def test_the_compiler_changes_no_number_on_any_shape_of_problem(job, runs):
    environment, agent, keys = job
    ours, plain = (run_file(environment, agent, runs, compiled=each, **keys) for each in (True, False))
    np.testing.assert_equal((list(ours.runs()), ours.curves()), (list(plain.runs()), plain.curves()))


@pytest.mark.parametrize("case", ["ties", "drift", "window", "steps", "episodes", "traces", "traces in lanes", "psrl"])
def test_a_run_is_the_same_alone_and_in_any_company(case):
    environment, agent, keys = CASES[case]
    many, few = runs_of(environment, agent, 300, **keys), runs_of(environment, agent, 7, record_runs=3, **keys)
    for name, values in runs_of(environment, agent, 1, **keys).items():
        np.testing.assert_array_equal(values, many[name][:1], name)
        np.testing.assert_array_equal(few[name], many[name][:7], name)


def python(code, **variables):
    command, folder = [sys.executable, "-c", code], Path(__file__).parent
    return subprocess.run(command, env=os.environ | variables, cwd=folder, stdout=subprocess.PIPE, check=True).stdout


@pytest.mark.parametrize("features", ["", "+avx2,+fma"])
def test_another_processor_gives_the_same_numbers_and_needs_no_numba(features):
    if features and "+avx2" not in processor()[1]:
        pytest.skip("this processor has no AVX2")
    cases = "gradient", "beta", "steps", "episodes", "traces in lanes", "dyna in lanes", "psrl"
    code = f"""
import pickle, sys, test_compiler
pickle.dump([test_compiler.contents(case, 50) for case in {cases}], sys.stdout.buffer)
assert "numba" not in sys.modules"""
    theirs = pickle.loads(python(code, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES=features))
    np.testing.assert_equal(theirs, [contents(case, 50) for case in cases])


@pytest.mark.parametrize("case", ["clock", "traces", "dyna", "psrl"])
def test_numba_gives_a_subclass_the_numbers_of_its_built_in(case, tmp_path):
    """Its runs take turns, though their episodes differ in length and each reads its own clock."""
    environment, agent, keys = CASES[case]
    key = "algorithm" if "algorithm" in agent else "explore"
    (parent,) = (each for each in built_in() if each.name == agent[key])
    source = f"from {parent.__module__} import {parent.__name__} as Parent\nclass Mine(Parent):\n    name = 'mine'\n"
    (plugin := tmp_path / "mine.py").write_text(source)
    theirs = runs_of(environment, agent | {key: "mine"}, 11, plugins=[plugin], **keys)
    for name, values in runs_of(environment, agent, 11, **keys).items():
        np.testing.assert_allclose(theirs[name], values, rtol=1e-12, err_msg=name)


def test_compiling_a_plug_in_leaves_numba_alone(tmp_path):
    code = """
import numba, helpers
before = {name: value for name, value in vars(numba.config).items() if name.isupper()}
agent = {"explore": "count_bonus", "beta": 1}
helpers.run_file(helpers.TESTBED, agent, steps=5, plugins=["../examples/count_bonus.py"])
print(before == {name: getattr(numba.config, name) for name in before})"""
    assert python(code, RLTESTBED_CACHE=str(tmp_path)).split() == [b"True"]


def test_no_entry_in_the_cache_can_fail_a_run(tmp_path, monkeypatch):
    from rltestbed.compiler import kernels

    def numbers(cache):
        monkeypatch.setenv("RLTESTBED_CACHE", str(tmp_path / cache))
        monkeypatch.setattr(kernels, "_loaded", {})
        return contents("uniform", 3)

    expected = numbers("cache")
    (entry,) = tmp_path.glob("cache/*.kernel")
    whole = entry.read_bytes()
    for damaged in b"", whole[:100], whole[:2000] + bytes(500) + whole[2500:]:
        entry.write_bytes(damaged)
        np.testing.assert_equal(numbers("cache"), expected)
    (tmp_path / "file").touch()
    np.testing.assert_equal(numbers("file/nowhere to write"), expected)
    monkeypatch.delattr(kernels, "_machine_code")  # so the entry must have been mended
    np.testing.assert_equal(numbers("cache"), expected)


@pytest.mark.parametrize(("case", "curve"), [("drift", "reward"), ("episodes", "return")])
def test_curves_are_the_moments_of_the_single_runs(case, curve):
    batches, curves = contents(case, 277, record_runs=277)
    rewards, (_, mean, m2) = np.concatenate([each["trace_reward"] for each in batches]), curves[curve]
    assert mean == pytest.approx(rewards.mean(axis=0))
    assert m2 == pytest.approx(rewards.var(axis=0) * 277)


def test_exp_agrees_with_the_c_library():
    x = np.concatenate([np.linspace(-708, 709, 10_001), np.random.default_rng(0).normal(size=10_000)])
    np.testing.assert_allclose(list(map(exp, x)), np.exp(x), rtol=1e-15)
    assert [exp(0.0), exp(-800.0), exp(-math.inf)] == [1, 0, 0]


def test_log_agrees_with_the_c_library():
    x = np.concatenate([np.geomspace(1e-307, 1e307, 10_000), np.random.default_rng(0).uniform(0.5, 2, 10_000)])
    np.testing.assert_allclose(list(map(log, x)), np.log(x), rtol=1e-15)
    assert log(1.0) == 0
