"""The kinds of MDP, against their definitions and Gymnasium's own `step`."""

from collections import Counter

import gymnasium
import numpy as np
import pytest
from scipy import stats

from helpers import CLIFF, GREEDY, experiment_of, table_of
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
