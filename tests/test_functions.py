"""Plain functions as agents, and the Gymnasium environment that they get."""

import random
import warnings
from functools import partial

import gymnasium
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env
from numpy.random import default_rng
from numpy.random import seed as set_seed

import rltestbed
from helpers import CLIFF, TESTBED, Project, agrees, epsilon, mdp, noiseless, owners, run_file, runs_of
from rltestbed import StudyError, simulate

RAGGED = mdp({"a": {"x": [{"to": "b"}]}, "b": {"loop": [{"to": "b"}], "stop": [{"to": "end", "reward": 1}]}})
LAKE = {"kind": "gymnasium", "id": "FrozenLake-v1"}
SWITCH = noiseless(1, 0, changes=[{"at": 4, "means": [0, 2]}])


def q_learning(env, episodes, discount, alpha=0.5):
    q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(episodes):
        (s, _), done = env.reset(seed=42), False
        while not done:
            best = np.flatnonzero(q[s] == q[s].max())
            a = env.action_space.sample() if np.random.rand() < 0.1 else np.random.choice(best)
            following, reward, ended, cut_off, _ = env.step(a)
            q[s, a] += alpha * (reward + discount * (not ended) * q[following].max() - q[s, a])
            s, done = following, ended or cut_off
    return q, "notes"


def always(env, arm=0):
    env.reset()
    while True:
        env.step(arm)


def test_a_function_learns_what_the_built_in_learner_does():
    corridor, keys = {"kind": "gridworld", "map": ["....", "SCCG"]}, {"episodes": 60, "discount": 1}
    mine = runs_of(corridor, {"python": q_learning}, 40, **keys)
    theirs = runs_of(corridor, epsilon(0.1, learner="q_learning", step_size=0.5), 4000, **keys)
    assert agrees(mine["return"], theirs["return"].mean(), theirs["return"].std() / 4000**0.5)
    assert np.median(mine["greedy_value"]) == -5
    assert len(set(mine["return"])) > 30  # the seed given to reset did not make the runs alike


def test_a_function_faces_the_same_problems_and_is_stopped_at_the_end():
    drifting = TESTBED | {"drift": 0.1}
    mine, theirs = (runs_of(drifting, each, 5, steps=30, record_runs=5) for each in ({"python": always}, epsilon(0.1)))
    assert (mine["trace_means"] == theirs["trace_means"]).all()
    _, regret, _ = run_file(SWITCH, {"python": always}, 2, steps=6).curves()["regret"]
    assert regret.tolist() == [0, 0, 0, 2, 4, 6]


def test_a_reset_in_mid_episode_is_a_cut_off_and_a_mask_shows_the_actions():
    def impatient(env, episodes):
        for _ in range(episodes):
            _, info = env.reset()
            assert info["action_mask"].tolist() == [1, 0]
            assert env.step(0)[4]["action_mask"].tolist() == [1, 1]
            env.step(np.array([0]))
        return {(0, 0): 1.0, (1, 0): 1.0, (1, 1): 3.0}

    runs = runs_of(RAGGED, {"python": impatient}, episodes=3, discount=1)
    assert (runs["cut_offs"], runs["episode_length"], runs["visits"].tolist()) == (3, 2, [[3, 3, 0]])
    assert runs["q_error"] == pytest.approx(np.sqrt(4 / 3))  # Q* is 1 everywhere


def unseeded(env):
    rng = np.random.default_rng()
    env.reset()
    while True:
        env.step(rng.integers(2))


def stubborn(env):
    env.reset()
    while True:
        env.step(0)
        env.step(1)


@pytest.mark.parametrize(
    ("environment", "agent", "words"),
    [
        (SWITCH, {"python": lambda env: None}, "finished after 0 steps, but a run has 50"),
        (SWITCH, {"python": unseeded}, "does not repeat.*`rng`"),
        (SWITCH, {"python": always, "arm": 2}, r"line \d+: env.step was given 2"),
        (SWITCH, {"python": always, "arms": 1}, "no such parameter. Did you mean 'arm'"),
        (SWITCH, {"python": lambda env, alpha: None}, "'alpha' is required"),
        (SWITCH, {"python": "train"}, "must name a file and a function"),
        (RAGGED, {"python": stubborn}, "needs env.reset first"),
        (RAGGED, {"python": always, "learner": "dyna_q"}, "cannot be checked"),
    ],
)
def test_a_mistake_is_named(environment, agent, words):
    keys = {"discount": 1} if environment is RAGGED else {}
    with pytest.raises(StudyError, match=words):
        simulate(environment, {"a": agent}, steps=50, seeds=1, runs_per_seed=2, **keys)


def test_a_function_is_swept_and_reruns_only_when_its_code_or_data_changes(tmp_path):
    agents = {"mine": {"python": "mine.py:train", "shift": [0, 1]}, "eps": epsilon(0.1)}
    experiment = {"environment": noiseless(1, 0, 0), "steps": 10, "agents": agents, "figures": ["curves"]}
    project = Project(tmp_path, {"seeds": 1, "runs_per_seed": 2, "experiments": {"e": experiment}})
    source = "def train(env, steps, shift):\n    arm = int(open('arm.txt').read()) + shift\n    env.reset()\n"
    (tmp_path / "mine.py").write_text(source + "    for _ in range(steps):\n        env.step(arm)\n")

    def regrets(arm):
        (tmp_path / "arm.txt").write_text(arm)
        written = owners(project.run())
        summary = rltestbed.load(project.results)["e"].summary
        return written, summary.query("metric == 'regret'")["mean"].tolist()[:2]

    assert regrets("0") == (["e/eps/seed0", "e/mine/seed0", "e/mine/seed0"], [0, 10])
    assert regrets("1") == (["e/mine/seed0", "e/mine/seed0"], [10, 10])


@pytest.mark.parametrize(
    ("environment", "more"), [(TESTBED, {}), (CLIFF, {}), (LAKE, {}), ({"kind": "river_swim"}, {"horizon": 3})]
)
def test_make_passes_gymnasiums_checker(environment, more):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(rltestbed.make(environment, **more), skip_render_check=True)


def test_make_keeps_gymnasiums_numbers():
    ours, theirs = (
        rltestbed.make(LAKE | {"options": {"is_slippery": False}}),
        gymnasium.make(LAKE["id"], is_slippery=False),
    )
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    assert ours.reset()[0] == theirs.reset()[0]
    for action in 1, 1, 2, 1, 2, 2:
        assert ours.step(action)[:4] == theirs.step(action)[:4]


def test_make_gives_a_studys_first_run():
    env = rltestbed.make(TESTBED, seed=3)
    env.reset()
    run = runs_of(TESTBED, {"python": always}, steps=5, record_runs=1, seeds=[3])
    assert [env.step(0)[1] for _ in range(5)] == run["trace_reward"][0].tolist()
    changing = rltestbed.make(SWITCH)
    for _ in range(2):
        changing.reset(seed=1)
        assert [changing.step(1)[1] for _ in range(5)] == [0, 0, 0, 2, 2]


def test_a_replay_ends_with_its_rows():
    env = rltestbed.make({"kind": "data_bandit", "data": pd.DataFrame({"a": [3, 5], "b": [0, 1]}), "replay": True})
    env.reset()
    assert [env.step(0)[1], env.step(1)[1]] == [3, 1]
    with pytest.raises(StudyError, match="only 2 rows"):
        env.step(0)


LASTING = random.Random()
DRAWS = {  # each gives a function that tosses a coin
    "global": lambda env, seed: lambda: np.random.randint(2),
    "default_rng": lambda env, seed: partial(np.random.default_rng(seed=seed).integers, 2),
    "action space": lambda env, seed: env.action_space.sample,
    "environment": lambda env, seed: lambda: env.np_random.integers(2),
}
OWN_GENERATORS = {
    "RandomState": lambda env, seed: partial(np.random.RandomState(seed).randint, 2),
    "Random": lambda env, seed: partial(random.Random(seed).getrandbits, 1),
    "PCG64": lambda env, seed: partial(np.random.Generator(np.random.PCG64(seed)).integers, 2),
    "seeded again": lambda env, seed: LASTING.seed(seed) or partial(LASTING.getrandbits, 1),
    "imported default_rng": lambda env, seed: partial(default_rng(seed).integers, 2),
    "imported seed": lambda env, seed: set_seed(seed) or (lambda: np.random.randint(2)),
}


def tossing(env, seed, source):
    np.random.seed(42)
    env.action_space.seed(42)
    toss = (DRAWS | OWN_GENERATORS)[source](env, seed)
    env.reset(seed=42)
    while True:
        env.step(toss())


def assert_independent(agent):
    regrets = runs_of(noiseless(1, 0), agent, 100, steps=20)["regret"]
    assert agrees(regrets, 10)
    assert agrees(np.square(regrets - 10), 5)  # the variance of 20 fair tosses


@pytest.mark.parametrize("source", DRAWS)
def test_a_seed_of_its_own_does_not_make_the_runs_alike(source):
    assert_independent({"python": tossing, "source": source, "seed": 42})
    assert (np.random.seed, np.random.default_rng) == (set_seed, default_rng)


@pytest.mark.parametrize("source", OWN_GENERATORS)
def test_a_generator_with_a_fixed_seed_is_refused_and_the_advice_mends_it(source):
    agent, keys = {"python": tossing, "source": source}, {"steps": 5, "seeds": 1, "runs_per_seed": 1}
    with pytest.raises(StudyError, match="same seed in every run"):
        simulate(noiseless(1, 0), {"a": agent | {"seed": 42}}, **keys)
    simulate(noiseless(1, 0), {"a": agent}, **keys)
    assert_independent(agent)


def test_a_generator_that_it_could_reach_but_does_not_use_is_no_fault():
    def train(env):
        always(env, arm=LASTING is None)

    simulate(noiseless(1, 0), {"a": {"python": train}}, steps=5, seeds=1, runs_per_seed=1)


def test_what_carries_over_is_refused_even_if_it_shows_only_late():
    calls = []

    def train(env):
        calls.append(env.reset())
        for t in range(10**9):
            env.step(t > 300 and len(calls) > 1)

    with pytest.raises(StudyError, match="does not repeat"):
        runs_of(noiseless(1, 0), {"python": train}, 2, steps=400)
