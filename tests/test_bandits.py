"""The compiled bandit loop."""

import math

import numpy as np
import pytest
from scipy import special, stats

from helpers import GREEDY, TESTBED, agrees, epsilon, noiseless, rule_source, run_file, runs_of
from rltestbed import StudyError, simulate

DRIFTING = TESTBED | {"spread": 0, "drift": 0.01}
RAISED = TESTBED | {"center": 4}
COINS = {"kind": "bernoulli_bandit", "means": [0.9, 0.1]}
GRADIENT = {"explore": "gradient", "step_size": 0.1}


# From a separate NumPy implementation: regret, its standard error, and % optimal in the last tenth.
@pytest.mark.parametrize(
    ("environment", "agent", "steps", "regret", "error", "optimal"),
    [
        (TESTBED, epsilon(0), 3000, 1527, 18, 35.9),
        (TESTBED, epsilon(0.01), 3000, 611, 8, 76.0),
        (TESTBED, epsilon(0.1), 3000, 560, 2, 84.4),
        (TESTBED, epsilon(0.5), 3000, 2332, 7, 53.0),
        (TESTBED, epsilon(1), 3000, 4620, 15, 10.0),
        (TESTBED, epsilon(0, initial_value=5, step_size=0.1), 1000, 241.9, 0.3, 86.1),
        (TESTBED, epsilon(0, step_size=0.1), 1000, 332, 3, 53.2),
        (TESTBED, epsilon(0.1, initial_value=5, step_size=0.1), 1000, 349.3, 0.4, 78.2),
        (TESTBED, epsilon(0.1, step_size=0.1), 1000, 289.8, 1.4, 75.9),
        (TESTBED, {"explore": "ucb", "c": 2}, 1000, 148.4, 0.2, 85.7),
        (TESTBED, {"explore": "thompson"}, 1000, 68.7, 0.3, 91.9),
        (RAISED, GRADIENT, 1000, 186.6, 0.9, 85.1),
        (RAISED, GRADIENT | {"baseline": False}, 1000, 454, 5, 49.7),
        (DRIFTING, epsilon(0.1), 10_000, 3210, 27, 45.4),
        (DRIFTING, epsilon(0.1, step_size=0.1), 10_000, 1528, 4, 76.3),
    ],
)
def test_known_regrets(environment, agent, steps, regret, error, optimal):
    runs = runs_of(environment, agent, 3000, steps=steps)
    assert agrees(runs["regret"], regret, error)
    share = runs["final_optimal_action"]
    assert agrees(share, optimal / 100, share.std() / math.sqrt(3000))  # the source had 3,000 runs or more


def test_the_optimists_spike_at_step_11():
    _, mean, _ = run_file(TESTBED, epsilon(0, initial_value=5, step_size=0.1), 20_000, steps=12).curves()[
        "optimal_action"
    ]
    assert mean[10] == pytest.approx(0.429, abs=4 * math.sqrt(0.25 / 20_000 + 0.25 / 3000))
    assert mean[9] == pytest.approx(0.1, abs=0.01)


@pytest.mark.parametrize("agent", [GREEDY, {"explore": "ucb", "c": 1}])
@pytest.mark.parametrize("means", [(1, 0, 0, 0, 0), (0, 0, 0, 0, 1)])
def test_ties_favour_no_position(agent, means):
    assert agrees(runs_of(noiseless(*means), agent, 20_000, steps=1)["optimal_action"], 0.2)


def test_epsilon_explores_the_greedy_arm_too():
    runs = runs_of(noiseless(1, 0), epsilon(0.1, warmup_pulls=1), 2000, steps=200, final_fraction=0.5)
    assert agrees(runs["final_optimal_action"], 0.95)


def test_every_tied_best_arm_is_optimal():
    assert agrees(runs_of(noiseless(1, 1, 0), {"explore": "uniform"}, 2000, steps=100)["optimal_action"], 2 / 3)


def test_ucb_regret_is_exactly_12():
    assert set(runs_of(noiseless(1, 0), {"explore": "ucb", "c": math.sqrt(2)}, 20, steps=1000)["regret"]) == {12}


def test_ucb_follows_its_equation_in_a_long_run():
    n = np.ones(2)
    for t in range(3, 20_001):
        n[np.argmax([1, 0.75] + 2 * np.sqrt(math.log(t) / n))] += 1
    assert runs_of(noiseless(1, 0.75), {"explore": "ucb", "c": 2}, steps=20_000)["regret"] == 0.25 * n[1]


def test_softmax_picks_in_proportion():
    runs = runs_of(noiseless(1, 0), {"explore": "softmax", "temperature": 0.5, "warmup_pulls": 1}, 1000, steps=200)
    assert agrees(runs["final_optimal_action"], special.expit(2))


@pytest.mark.parametrize(
    ("agent", "chance"),
    [
        (epsilon({"start": 1, "power": 0.5}), 1 - 0.5 / 2),
        ({"explore": "softmax", "temperature": {"start": 2, "power": 1}}, special.expit(4 / 2)),
    ],
)
def test_schedules_count_the_present_choice(agent, chance):
    runs = runs_of(noiseless(1, 0), agent | {"warmup_pulls": 1}, 40_000, steps=4, final_fraction=0.25)
    assert agrees(runs["final_optimal_action"], chance)


def test_beta_thompson_after_a_win_and_a_loss():
    agent = {"explore": "beta_thompson", "warmup_pulls": 1}
    runs = runs_of(COINS | {"means": [1, 0]}, agent, 40_000, steps=3, final_fraction=1 / 3)
    assert agrees(runs["final_optimal_action"], 5 / 6)  # P(Beta(2, 1) > Beta(1, 2))


@pytest.fixture
def first_arm(tmp_path):
    (tmp_path / "first.py").write_text(rule_source("first", "0"))
    return {"agent": {"explore": "first"}, "plugins": [tmp_path / "first.py"]}


def test_regret_is_of_means_not_of_rewards(first_arm):
    runs = runs_of(COINS, runs=500, steps=100, **first_arm)
    assert set(runs["regret"]) == {0}
    assert agrees(runs["reward"], 0.9)


def test_a_change_takes_effect_at_its_step(first_arm):
    runs = runs_of(noiseless(1, 0, changes=[{"at": 51, "means": [0, 1]}]), steps=100, **first_arm)
    assert (runs["optimal_action"], runs["regret"], runs["final_reward"]) == (0.5, 50, 0)


def test_drift_spreads_the_means():
    runs = runs_of(DRIFTING, epsilon(0.1), 1000, steps=10_000, final_fraction=1e-4, record_runs=0)
    longer = runs_of(DRIFTING, epsilon(0.1), 1000, steps=10_001, final_fraction=1e-4)
    # The last step's best mean is its regret plus the chosen mean, which its reward estimates.
    assert agrees(longer["regret"] - runs["regret"] + longer["final_reward"], 1.539)


def test_warm_up_pulls_each_arm_in_random_order():
    pulls = runs_of(TESTBED, epsilon(0, warmup_pulls=3), 2000, steps=30, record_runs=2000)["trace_action"]
    assert (np.sort(pulls) == np.repeat(range(10), 3)).all()
    assert stats.chisquare(np.bincount(pulls[:, 0])).pvalue > 1e-3


def test_first_impressions_of_two_arms():
    arms = {"kind": "gaussian_bandit", "means": [0.5, 0]}
    runs = runs_of(arms, epsilon(0, warmup_pulls=2), 20_000, steps=50)
    assert agrees(runs["misled"], stats.norm.cdf(-0.5))  # the two averages differ by N(0.5, 1)
    assert (runs["misled"] >= (runs["recovered"] | runs["abandoned"])).all()


def test_curves_are_the_moments_of_the_runs():
    file = run_file(TESTBED | {"center": 1e8}, epsilon(0.1), 700, steps=40, record_runs=700)
    rewards = np.concatenate([batch["trace_reward"] for batch in file.runs()])
    t, mean, m2 = file.curves()["reward"]
    assert t.tolist() == list(range(1, 41))
    assert mean == pytest.approx(rewards.mean(axis=0), abs=1e-6)
    assert m2 == pytest.approx(700 * rewards.var(axis=0))


def test_a_long_horizon_keeps_a_bounded_curve():
    t, regret, _ = run_file(noiseless(1, 0), {"explore": "uniform"}, steps=1_000_003).curves()["regret"]
    assert len(t) < 2000
    assert t[:10].tolist() == list(range(1, 11))
    assert t[-1] == 1_000_003
    assert np.diff(t).max() <= 1001
    assert regret[-1] == pytest.approx(500_000, abs=2000)


def test_a_run_does_not_depend_on_its_company():
    few, many = (
        runs_of(DRIFTING | {"spread": 1}, epsilon(0.1), count, steps=50, record_runs=count % 7) for count in (600, 1500)
    )
    assert all((few[metric] == many[metric][:600]).all() for metric in ("reward", "regret"))
    assert len(set(many["reward"])) == 1500
    other_seed = runs_of(DRIFTING | {"spread": 1}, epsilon(0.1), 1500, steps=50, seeds=[1])
    assert not set(other_seed["reward"]) & set(many["reward"])


def test_agents_face_the_same_problems():
    a, b = (runs_of(DRIFTING | {"spread": 1}, epsilon(e), 5, steps=50, record_runs=5)["trace_means"] for e in (0, 1))
    assert (a == b).all()


UCB, THOMPSON = {"explore": "ucb", "c": 1}, {"explore": "thompson"}
OTHER_VALUES = {
    "step_size": 0.3,
    "initial_value": 2,
    "initial_count": 2,
    "warmup_pulls": 2,
    "unbiased": True,
    "epsilon": 0.3,
}
OTHER_VALUES |= {"c": 3, "temperature": 3, "baseline": False, "prior_mean": 1, "prior_spread": 3, "assumed_noise": 3}


@pytest.mark.parametrize(
    "agent",
    [{"explore": "uniform"}, epsilon(0.1), epsilon(0.1, step_size=0.1), UCB, THOMPSON, GRADIENT, {"explore": "kl_ucb"}],
)
def test_every_setting_matters_or_is_refused(agent):
    problem = COINS | {"means": np.linspace(0.1, 0.9, 10).tolist()} if agent["explore"] == "kl_ucb" else TESTBED
    usual = runs_of(problem, agent, 20, steps=100)["regret"]
    for key, value in OTHER_VALUES.items():
        try:
            assert (runs_of(problem, agent | {key: value}, 20, steps=100)["regret"] != usual).any(), key
        except StudyError as error:
            assert key in str(error)


def test_overflow_is_counted_and_never_averaged():
    tables = simulate(
        {"kind": "gaussian_bandit", "spread": 1e307}, {"a": epsilon(0.1)}, steps=20, seeds=1, runs_per_seed=200
    )
    assert 0 < tables.runs.overflowed.sum() < len(tables.runs) == 200
    assert tables.summary["mean"].isna().all()
    assert tables.curves["mean"].isna().all()
    assert set(tables.summary.overflowed) == {tables.runs.overflowed.sum()}
