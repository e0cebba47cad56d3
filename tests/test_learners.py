"""The compiled temporal-difference loop, and the verdicts on its values."""

import numpy as np
import pytest

from helpers import CLIFF, GREEDY, POLITICIAN, agrees, epsilon, mdp, run_file, runs_of
from rltestbed import simulate

LEARNERS = "sarsa", "q_learning", "expected_sarsa", "double_q_learning"
LOOP = mdp({"s": {"stay": [{"to": "s", "reward": 1}]}})
DECAYING = {"start": 1, "power": 0.7}
OPTIMAL = [10.3161, 19.8387, 16.2097, 12.7032]


def greedy(learner, **more):
    return {"learner": learner, "step_size": 1, **GREEDY, **more}


def test_sarsa_takes_the_action_that_it_drew():
    loops = mdp({"s": {"a": [{"to": "s", "reward": -1}], "b": [{"to": "s", "reward": -2}]}})
    totals = 2 * runs_of(loops, greedy("sarsa"), 10_000, steps=2, discount=0.9)["reward"]
    assert all(agrees(totals == total, chance) for total, chance in {-2: 0.25, -3: 0.5, -4: 0.25}.items())
    assert set(2 * runs_of(loops, greedy("q_learning"), 100, steps=2, discount=0.9)["reward"]) == {-3}


@pytest.mark.parametrize("learner", LEARNERS[:3])
def test_a_cut_off_bootstraps_and_is_counted(learner):
    runs = runs_of(LOOP, greedy(learner), episodes=300, discount=0.9, max_episode_steps=1, record_runs=1)
    assert runs["trace_q"][0, [0, 1, 2, -1]] == pytest.approx([1, 1.9, 2.71, 10])
    assert runs["cut_offs"] == 300


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("limit", [1, 10])
def test_an_ending_does_not_bootstrap(learner, limit):
    once = mdp({"s": {"go": [{"to": "end", "reward": 1}]}})
    runs = runs_of(once, greedy(learner, initial_value=5), episodes=60, discount=0.9, max_episode_steps=limit)
    assert (runs["q"], runs["cut_offs"]) == (1, 0)


def test_double_q_reports_the_mean_of_its_tables():
    once = mdp({"s": {"go": [{"to": "end", "reward": 1}]}})
    assert runs_of(once, greedy("double_q_learning", initial_value=5), episodes=1, discount=0.9)["q"] == 3


def test_with_steps_a_new_episode_starts_at_once():
    chain = mdp({"a": {"go": [{"to": "b", "reward": 1}]}, "b": {"go": [{"to": "end", "reward": 5}]}})
    curves = run_file(chain, greedy("sarsa"), steps=5, discount=1).curves()
    assert curves["reward"][1].tolist() == [1, 5, 1, 5, 1]
    assert curves["mean_reward"][1] == pytest.approx([1, 3, 7 / 3, 3, 13 / 5])
    assert curves["q_error"][1] == pytest.approx([5, np.sqrt(12.5), 0, 0, 0])  # Q* is (6, 5)
    runs = runs_of(chain, greedy("sarsa"), episodes=4, discount=1)
    assert (runs["return"], runs["reward"], runs["steps"], runs["greedy_value"], runs["greedy_ends"]) == (6, 3, 8, 6, 1)


def test_starts_outcomes_and_noise_follow_their_distributions():
    twice = [{"to": "end", "probability": p, "reward": r} for p, r in ((0.7, 1), (0.2, 2), (0.1, 3))]
    problem = mdp(
        {"a": {"go": twice}, "b": {"go": [{"to": "end", "reward": 100, "noise": 2}]}}, start={"a": 0.8, "b": 0.2}
    )
    rewards = runs_of(problem, greedy("sarsa"), 20_000, episodes=1, discount=1)["return"]
    assert all(agrees(rewards == reward, 0.8 * chance) for reward, chance in {1: 0.7, 2: 0.2, 3: 0.1}.items())
    assert agrees(np.square(rewards[rewards > 50] - 100), 4)


@pytest.mark.parametrize("rule", [{"explore": "ucb", "c": 1}, {"explore": "softmax", "temperature": 1}, epsilon(0.5)])
def test_states_offer_only_their_own_actions(rule):
    problem = mdp({"a": {"go": [{"to": "b", "reward": -1}]}, "b": {i: [{"to": "a", "reward": -1}] for i in range(6)}})
    runs = runs_of(problem, {"learner": "expected_sarsa", "step_size": 1, **rule}, 10, steps=4000, discount=0.5)
    assert runs["q"] == pytest.approx(np.full((10, 7), -2), abs=1e-6)
    assert (runs["visits"][:, 0] == 2000).all()


def test_ucb_counts_choices_state_by_state():
    arms = {"good": [{"to": "a", "reward": 1}], "poor": [{"to": "a"}]}
    problem = mdp({"a": {"go": [{"to": "b"}]}, "b": arms})
    runs = runs_of(
        problem, {"learner": "q_learning", "step_size": 1, "explore": "ucb", "c": 2**0.5}, steps=2000, discount=0
    )
    assert runs["visits"].tolist() == [[1000, 988, 12]]  # as on the bandit with these arms


def test_a_run_does_not_depend_on_its_company():
    few, many = (
        runs_of(CLIFF, greedy("sarsa", epsilon=0.1, step_size=0.5), n, episodes=30, discount=1) for n in (3, 200)
    )
    assert all(np.array_equal(few[name], many[name][:3]) for name in few)


def test_the_politicians_exact_values_are_reached():
    rules = {"uniform": {"explore": "uniform"}, "eps": epsilon(0.25), "soft": {"explore": "softmax", "temperature": 1}}
    agents = {name: rule | {"learner": ["sarsa", "q_learning"], "step_size": DECAYING} for name, rule in rules.items()}
    agents["others"] = epsilon(0.25, learner=list(LEARNERS[2:]), step_size=DECAYING)
    tables = simulate(POLITICIAN, agents, discount=0.8, steps=100_000, seeds=1, runs_per_seed=100)
    values = dict(iter(tables.q_values.groupby("agent")))
    on_policy = [7.1781, 15.8890, 12.8992, 9.2202]
    for agent, exact in {
        "uniform learner=sarsa": [-1.1068, 6.2380, 4.3240, 0.3548],
        "uniform learner=q_learning": OPTIMAL,
        "eps learner=sarsa": on_policy,
        "eps learner=q_learning": OPTIMAL,
        "others learner=expected_sarsa": on_policy,
        "others learner=double_q_learning": OPTIMAL,
    }.items():
        assert values[agent].fixed_point.tolist() == pytest.approx(exact, abs=1e-4)
        assert values[agent].optimal.tolist() == pytest.approx(OPTIMAL, abs=1e-4)
        assert values[agent]["mean"].tolist() == pytest.approx(exact, abs=0.05)
        assert set(values[agent].verdict) == {"matches"}
    soft = values["soft learner=sarsa"]
    assert soft.fixed_point.tolist() == pytest.approx([10.1133, 19.7694, 16.0352, 12.5572], abs=1e-4)
    assert soft.verdict.iloc[0] == "under-visited"
    assert "possible fault" not in set(tables.q_values.reason)


def test_a_looping_greedy_policy_is_counted_not_dropped():
    stuck = mdp({"s": {"stay": [{"to": "s", "reward": -1}], "exit": [{"to": "end", "reward": -1}]}})
    tables = simulate(
        stuck, {"a": greedy("q_learning")}, discount=1, episodes=1, max_episode_steps=1, seeds=1, runs_per_seed=400
    )
    # One step lowers one action, and the greedy policy is the other.
    assert set(zip(tables.runs.greedy_value, tables.runs.greedy_ends, strict=True)) == {(-np.inf, 0), (-1, 1)}
    summary = tables.summary.set_index("metric").loc["greedy_value"]
    assert (summary.runs, summary["mean"], summary.overflowed) == (400, -np.inf, 0)
    assert np.isnan(summary.ci_low)


def test_each_of_many_outcomes_has_its_chance():
    """A pair with 11 outcomes is bisected; its neighbours in the table, with 2 and 1, must not spill over."""
    rows = {"a": np.arange(1, 12) / 66, "b": [0.3, 0.7], "c": [1.0]}
    chances = {100 * row + i: float(p) for row, each in enumerate(rows.values()) for i, p in enumerate(each)}
    actions = {
        name: [{"to": "s", "probability": p, "reward": r} for r, p in chances.items() if r // 100 == row]
        for row, name in enumerate(rows)
    }
    agent = {"learner": "q_learning", "explore": "uniform", "step_size": 0.1}
    rewards = runs_of(mdp({"s": actions}), agent, 200, steps=300, discount=0.5, record_runs=200)["trace_reward"]
    for reward, chance in chances.items():
        assert agrees((rewards == reward).ravel(), chance / 3)
