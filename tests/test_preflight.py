"""The trials that users' code makes before any job runs."""

import signal

import pytest

from helpers import TESTBED, experiment_of
from rltestbed import StudyError
from rltestbed.config.study import Source
from rltestbed.pipeline.preflight import try_out
from rltestbed.pipeline.runner import Runner

FUNCTION = """import os
import numpy as np
def train(env, steps, seed, mode):
    if mode == "crash":
        os._exit(7)
    rng = np.random.default_rng(None if mode == "unseeded" else seed)
    env.reset()
    for _ in range(steps):
        env.step(int(rng.integers(env.action_space.n)))
"""
ALGORITHM = """from rltestbed import Algorithm
class ThirdArm(Algorithm):
    name = "third_arm"
    def memory(self, problem):
        return {}
    def act(self, memory, state, rng):
        return 2
    def observe(self, memory, state, action, reward, next_state, ended, cut_off, rng):
        pass
"""


@pytest.fixture(autouse=True)
def plugins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(FUNCTION)
    (tmp_path / "third.py").write_text(ALGORITHM)


@pytest.fixture
def runner_with(monkeypatch):
    def runner(mode):
        agents = {"f": {"python": "mine.py:train", "mode": mode}}
        return Runner(Source({"experiments": {"e": {"environment": TESTBED, "steps": 5, "agents": agents}}}, {}))

    monkeypatch.setattr(signal, "signal", lambda *arguments: None)  # Ctrl-C stays pytest's
    return runner


def test_a_function_that_does_not_repeat_at_one_sweep_point_is_refused_with_the_cure():
    try_out(experiment_of(TESTBED, {"python": "mine.py:train", "mode": ["a", "b"]}, steps=20))
    with pytest.raises(StudyError, match=r"agents\.a: .*mine\.py.*not repeat.*`seed`"):
        try_out(experiment_of(TESTBED, {"python": "mine.py:train", "mode": ["a", "unseeded", "b"]}, steps=20))


def test_a_whole_algorithm_is_tried_in_every_case():
    def experiment(*arms):
        keys = {"steps": 5, "vary": {"arms": list(arms)}, "compiled": False}
        return experiment_of(TESTBED, {"algorithm": "third_arm"}, ["third.py"], **keys)

    try_out(experiment(3, 4))
    with pytest.raises(StudyError, match=r"third\.py"):
        try_out(experiment(3, 2, 4))


def test_a_function_that_takes_its_process_with_it_is_named(tmp_path, runner_with):
    runner = runner_with("crash")
    with pytest.raises(StudyError, match=r"died \(exit code 7\) while running mine\.py \(experiment e, agent f\)"):
        runner.try_out()
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("edited", ["mine.py", "data.txt"])
def test_code_or_data_edited_after_the_plan_never_runs_under_its_old_name(tmp_path, runner_with, edited):
    (tmp_path / "data.txt").write_text("0")
    reading = "SHIFT = int(open('data.txt').read())\n"
    (tmp_path / "mine.py").write_text(reading + FUNCTION.replace("seed)", "seed + SHIFT + 0)"))
    runner = runner_with("seeded")
    (tmp_path / edited).write_text((tmp_path / edited).read_text().replace("0", "1"))
    with pytest.raises(StudyError, match="changed while the study was running"):
        runner.try_out()
