"""The kinds of MDP, against their definitions and Gymnasium's own `step`."""

from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from helpers import CLIFF, GREEDY, agrees, experiment_of, runs_of, table_of
from rltestbed import StudyError
from rltestbed.exact.horizon import total_reward
from rltestbed.exact.model import model_of
from rltestbed.exact.optimal import optimum
from rltestbed.exact.policies import start_values


def gym(name, **options):
    return {"kind": "gymnasium", "id": name, "options": options}


def outcomes(table, state, action):
    """The chance of each (next state or None, reward)."""
    pair = next(p for p, a in enumerate(table.actions) if (table.states[table.state_of_pair[p]], a) == (state, action))
    chances = Counter()
    for o in range(*table.first_outcome[pair : pair + 2]):
        chances[table.states[table.to[o]] if table.to[o] >= 0 else None, table.reward[o]] += table.probability[o]
    return chances


WINDY = {"kind": "gridworld", "map": ["." * 10] * 3 + ["S......G.."] + ["." * 10] * 3, "wind": "0 0 0 1 1 1 2 2 1 0"}


@pytest.mark.parametrize(
    ("environment", "discount", "value"),
    [
        (gym("CliffWalking-v1"), 0.9, -7.458134),
        (CLIFF, 0.9, -7.458134),
        (gym("FrozenLake-v1"), 0.99, 0.542026),
        (gym("FrozenLake-v1"), 1, 14 / 17),
        (gym("FrozenLake-v1", map_name="8x8"), 1, 1),
        (gym("FrozenLake-v1", is_slippery=False), 0.5, 0.5**5),
        (gym("Taxi-v4"), 1, 7.93),
        (WINDY, 1, -15),
        (WINDY | {"moves": 8}, 1, -7),
        (WINDY | {"moves": 9}, 1, -7),
        (gym("FrozenLake-v1", is_slippery="false"), 0.5, 0.5**5),
        (gym("FrozenLake-v1", map_name=None, desc=["SG"], render_mode="human"), 1, 1),
        ({"kind": "deep_sea"}, 1, 0.99),
        ({"kind": "gridworld", "map": ["S#G", "..."], "goal_reward": 10}, 1, 7),
        ({"kind": "gridworld", "map": ["S" + "." * 99, *["." * 100] * 98, "." * 99 + "G"]}, 1, -198),
    ],
)
def test_known_optimal_values(environment, discount, value):
    table = table_of(environment)
    assert table.start @ optimum(table, discount).v == pytest.approx(value, abs=1e-6)


def test_always_going_up_the_lake_looks_optimal_and_is_worth_nothing():
    table = table_of(gym("FrozenLake-v1"))
    up = np.array(table.actions) == "3"
    assert optimum(table, 1.0).is_optimal[up][:4].all()
    values, ends = start_values(model_of(table), up[None] * 1.0, 1.0)
    assert (values, ends) == (0, False)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("FrozenLake-v1", {}),
        ("CliffWalking-v1", {"is_slippery": True}),
        ("Taxi-v4", {}),
        ("Taxi-v4", {"is_rainy": True}),
    ],
)
def test_an_import_agrees_with_the_real_step(name, options):
    table, real = table_of(gym(name, **options)), gymnasium.make(name, **options).unwrapped
    starts = {str(real.reset(seed=seed)[0]) for seed in range(200)}
    assert starts <= {state for state, chance in zip(table.states, table.start, strict=True) if chance}
    for pair in np.random.default_rng(0).permutation(len(table.actions))[:40]:
        state, action, seen = table.states[table.state_of_pair[pair]], table.actions[pair], Counter()
        for _ in range(150):
            real.s = int(state)
            following, reward, ended, *_ = real.step(int(action))
            seen[None if ended else str(following), reward] += 1
        ours = outcomes(table, state, action)
        assert set(seen) <= set(ours)
        assert all(stats.binomtest(seen[key], 150, min(chance, 1)).pvalue > 1e-6 for key, chance in ours.items())


def test_taxi_has_300_starts_and_its_own_limit():
    experiment = experiment_of(gym("Taxi-v4"), {"learner": "sarsa", "step_size": 1, **GREEDY}, episodes=1, discount=1)
    assert (np.count_nonzero(experiment.table.start), experiment.protocol.cut_off) == (300, 200)


@pytest.mark.parametrize(
    ("environment", "words"),
    [
        (gym("Taxi-v4", fickle_passenger=True), "fickle_passenger"),
        (gym("FrozenLake-v1", is_slippery="flase"), "is_slippery: must be true or false"),
        (gym("FrozenLake-v1", map_name=None), "give its rows as desc"),
        ({"kind": "gridworld", "map": ["S.G"], "moves": 5}, "4, 8 or 9"),
        ({"kind": "random_mdp", "states": 2, "actions": 1, "branching": 3}, "only 2 states"),
        (gym("CartPole-v1"), "transition table"),
        (gym("FrozenLak-v1"), "FrozenLake"),
        ({"kind": "gridworld", "map": ["S.", "G"]}, "row 2"),
        ({"kind": "gridworld", "map": ["S?G"]}, r"'\?'"),
        ({"kind": "gridworld", "map": ["..G"]}, "no start"),
        ({"kind": "gridworld", "map": ["S.G"], "wind": [1]}, "3 columns"),
        ({"kind": "gridworld", "map": ["S.G"], "cliff_reward": -5}, "cliff_reward does not apply"),
    ],
)
def test_what_cannot_be_a_table_is_refused(environment, words):
    with pytest.raises(StudyError, match=words):
        table_of(environment)


def test_a_slip_goes_sideways_and_a_fall_returns_to_the_start():
    table = table_of({"kind": "gridworld", "map": ["...", "S.G", ".C."], "slip": 0.2})
    assert outcomes(table, "1,1", "right") == pytest.approx({(None, -1): 0.8, ("0,1", -1): 0.1, ("1,0", -100): 0.1})


def test_river_swim():
    table = table_of({"kind": "river_swim"})
    assert table.start.tolist() == [0, 0.5, 0.5, 0, 0, 0]
    assert outcomes(table, "0", "left") == {("0", 5): 1}
    assert outcomes(table, "0", "right") == pytest.approx({("1", 0): 0.3, ("0", 0): 0.7})
    assert outcomes(table, "3", "right") == pytest.approx({("4", 0): 0.3, ("3", 0): 0.6, ("2", 0): 0.1})
    assert outcomes(table, "5", "right") == pytest.approx({("5", 10_000): 0.3, ("4", 0): 0.7})


def test_deep_sea_hides_its_treasure_from_any_fixed_action():
    model = model_of(table_of({"kind": "deep_sea"}))
    assert total_reward(model, 10, model.uniform()) == pytest.approx(2**-10 - 0.005)
    for action in "01":
        assert total_reward(model, 10, (np.array(model.table.actions) == action) * 1.0) <= 0


class Shaped(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, 10 * reward, *rest


class Sticky(FrozenLakeEnv):
    def step(self, action):
        return super().step(1 if self.np_random.random() < 0.5 else action)


class Logged(FrozenLakeEnv):
    def step(self, action):
        self.last = action
        return super().step(action)


@pytest.mark.parametrize(
    ("maker", "words"),
    [
        (lambda: gymnasium.wrappers.TransformReward(FrozenLakeEnv(), lambda r: r - 1), "TransformReward"),
        (lambda: Shaped(map_name="8x8"), "with reward 10"),
        (Sticky, "does not follow its table"),
        (lambda: gymnasium.wrappers.TimeLimit(Logged(), 7), None),
    ],
)
def test_the_model_is_what_step_does(maker, words, monkeypatch):
    monkeypatch.setitem(gymnasium.registry, "Own-v0", gymnasium.envs.registration.EnvSpec("Own-v0", maker))
    agent = {"learner": "sarsa", "step_size": 1, **GREEDY}
    if words:
        with pytest.raises(StudyError, match=words):
            table_of(gym("Own-v0"))
    else:
        experiment = experiment_of(gym("Own-v0"), agent, episodes=1, discount=1)
        assert (experiment.table.digest, experiment.protocol.cut_off) == (table_of(gym("FrozenLake-v1")).digest, 7)


def test_diagonals_slip_to_diagonals_and_marks_pay_on_landing():
    table = table_of(
        {"kind": "gridworld", "map": ["M.H", ".S.", "..#"], "moves": 9, "slip": 0.2, "cells": {"M": {"reward": -5}}}
    )
    assert outcomes(table, "1,1", "up_right") == pytest.approx({(None, -1): 0.8, ("0,0", -5): 0.1, ("1,1", -1): 0.1})
    assert outcomes(table, "1,1", "stay") == {("1,1", -1): 1}
    assert outcomes(table, "2,1", "down_right")["2,1", -1] == pytest.approx(0.8)  # the edge slides it into the wall


def test_a_fall_leads_to_each_start():
    assert outcomes(table_of({"kind": "gridworld", "map": ["SCS"]}), "0,0", "right") == {
        ("0,0", -100): 0.5,
        ("0,2", -100): 0.5,
    }


@given(st.integers(1, 40), st.integers(1, 3), st.integers(1, 40), st.integers(0, 100))
def test_a_random_mdp_has_its_stated_shape(states, actions, branching, instance):
    keys = {"kind": "random_mdp", "states": states, "actions": actions, "branching": min(branching, states)}
    table, again, other = (table_of(keys | {"instance": each}) for each in (instance, instance, instance + 1))
    assert table.offered.shape == (states, actions)
    assert (np.diff(table.to.reshape(states * actions, keys["branching"])) > 0).all()
    assert table.digest == again.digest != other.digest


def test_arms_have_names_and_their_own_noise():
    bandit = {"kind": "gaussian_bandit", "means": {"safe": 0, "wild": 100}, "noise": {"wild": 3, "safe": 0}}
    changed = experiment_of(bandit | {"changes": [{"at": 2, "means": {"wild": 1, "safe": 2}}]}, GREEDY, steps=2)
    assert (changed.environment.arm_names(), changed.environment.walks()[1].centers) == (["safe", "wild"], [2, 1])
    paid = runs_of(bandit, GREEDY, 2000, steps=1)["reward"]
    assert set(paid[paid < 50]) == {0}
    assert agrees((paid[paid > 50] - 100) ** 2, 9)
    for noise, words in ([1, 2, 3], "3 numbers for 2 arms"), ({"safe": 1, "wlid": 1}, "Did you mean 'wild'"):
        with pytest.raises(StudyError, match=words):
            experiment_of(bandit | {"noise": noise}, GREEDY, steps=1)
