"""Intervals, comparisons, tuning and claims."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from helpers import TESTBED, epsilon, experiment_of, noiseless
from rltestbed import simulate
from rltestbed.analysis.comparisons import Contest
from rltestbed.analysis.statistics import Moments, median_interval, paired_test


@pytest.mark.parametrize("length", [1, 1000])
def test_the_run_is_the_unit(length):
    moments = Moments.of(np.arange(1.0, 6)[:, None].repeat(length, axis=1))
    assert set(moments.mean) == {3}
    assert moments.half_width() == pytest.approx(np.full(length, 1.963243))


@given(st.lists(st.lists(st.floats(-1e3, 1e3), min_size=1, max_size=9), min_size=2, max_size=5))
def test_merged_moments_are_those_of_all_the_runs(parts):
    merged, values = sum((Moments.of(np.array(part)) for part in parts), Moments()), np.concatenate(parts)
    assert (merged.mean, merged.sd) == pytest.approx((values.mean(), values.std(ddof=1)), abs=1e-8)


def test_one_run_has_no_interval():
    tables = simulate(TESTBED, {"a": epsilon([0, 0.5])}, steps=20, seeds=1, runs_per_seed=1)
    assert all(table.ci_low.isna().all() for table in (tables.summary, tables.curves, tables.comparisons))
    assert set(tables.comparisons.verdict) == {"undecided"}


def test_identical_agents_have_no_winner():
    rows = simulate(TESTBED, {"a": epsilon(0.1), "b": epsilon(0.1)}, steps=20, seeds=2, runs_per_seed=10).comparisons
    assert set(zip(rows.difference, rows.p_adjusted, rows.verdict, strict=True)) == {(0, 1, "undecided")}
    assert not rows.isna().any(axis=None)


def test_comparisons_are_paired_t_tests_corrected_over_the_experiment():
    tables = simulate(TESTBED, {"e": epsilon([0, 0.1, 0.5])}, steps=200, seeds=2, runs_per_seed=20)
    runs = tables.runs.set_index("agent")
    assert len(tables.comparisons) == 3 * 5
    for row in tables.comparisons.itertuples():
        a, b = (runs.loc[agent, row.metric].to_numpy() for agent in (row.agent_a, row.agent_b))
        test = stats.ttest_rel(a, b)
        assert (row.difference, row.p_adjusted) == pytest.approx(((a - b).mean(), min(15 * test.pvalue, 1)))
        assert (row.ci_low, row.ci_high) == pytest.approx(test.confidence_interval())
        assert (row.family_low, row.family_high) == pytest.approx(test.confidence_interval(1 - 0.05 / 15))
        a_is_ahead = (row.difference > 0) != (row.metric == "regret")
        assert row.verdict == ("undecided" if 15 * test.pvalue >= 0.05 else "a_better" if a_is_ahead else "b_better")


def test_intervals_cover_the_truth_95_times_in_100():
    tables = simulate(TESTBED, {"a": {"explore": "uniform"}}, steps=5, seeds=1, runs_per_seed=40_000)
    interval = Moments.of(tables.runs.reward.to_numpy().reshape(10, 4000)).interval()
    covered = (interval["ci_low"] < 0) & (interval["ci_high"] > 0)
    assert stats.binomtest(covered.sum(), 4000, 0.95).pvalue > 1e-3


def contest_of(values, **keys):
    """A sweep whose runs are made up: agents × runs, the same for every metric."""
    points = epsilon(np.linspace(0.1, 0.9, len(values)).tolist())
    experiment = experiment_of(TESTBED, points, steps=1, seeds=2, runs_per_seed=values.shape[1] // 2, **keys)
    return experiment, pd.DataFrame(dict.fromkeys(experiment.metrics, values.ravel()))


@pytest.mark.parametrize("kind", ["normal", "coin"])
def test_equal_agents_rarely_have_a_winner(kind):
    rng, winners = np.random.default_rng(0), 0
    experiment, _ = contest_of(np.zeros((6, 4)))
    for _ in range(400):
        runs = {
            m: rng.normal(size=24) if kind == "normal" else 1.0 * rng.integers(2, size=24) for m in experiment.metrics
        }
        with np.errstate(all="ignore"):
            winners += (Contest(experiment, pd.DataFrame(runs)).comparisons().verdict != "undecided").any()
    assert stats.binomtest(winners, 400, 0.05, alternative="greater").pvalue > 0.01


def test_the_runs_needed_would_settle_it_four_times_in_five():
    rng = np.random.default_rng(0)
    pilot = 0.1 + stats.zscore(rng.normal(size=(30, 1)), ddof=1)
    needed = int(paired_test(pilot, np.zeros((30, 1)), 10)["runs_needed"][0])
    repeats = paired_test(0.1 + rng.normal(size=(needed, 2000)), np.zeros((needed, 1)), 10)
    assert (repeats["p_adjusted"] < 0.05).mean() == pytest.approx(0.8, abs=0.04)


def test_the_medians_interval():
    assert median_interval(np.arange(1, 101)) == (40, 61)  # the textbook's ranks for n = 100
    assert np.isnan(median_interval(np.arange(5))).all()


def test_the_best_setting_is_scored_on_runs_that_did_not_choose_it():
    values = np.array([[9, 9, 1, 3], [5, 5, 100, 100], [0, 0, 0, 0.0]])  # seed 0, then seed 1
    best = Contest(*contest_of(values, tune="reward")).tuning().set_index("metric").loc["reward"]
    assert (best.agent, best["mean"], best.runs, best.edge) == ("a epsilon=0.1", 2, 2, "ε = 0.1")
    assert set(Contest(*contest_of(values[[1, 0, 2]], tune="reward")).tuning().edge) == {""}
    assert set(Contest(*contest_of(values, tune="regret")).tuning().agent) == {"a epsilon=0.9"}


def test_without_an_odd_seed_no_best_is_named():
    agents, claim = {"a": epsilon([0.1, 0.5]), "b": epsilon(1)}, {"agent": "a", "beats": "b"}
    tables = simulate(TESTBED, agents, steps=50, seeds=[0, 2], runs_per_seed=50, tune="reward", claims=[claim])
    assert tables.tuning.empty
    assert tables.claims.verdict.tolist() == ["undecided"]


def test_claims():
    # After its warm-up, `sure` always earns 1 and `coin` earns 1 half the time.
    agents = {"sure": epsilon(0, warmup_pulls=1), "coin": epsilon(1), "twin": epsilon(1)}
    claims = [
        ({"agent": "sure", "beats": "coin"}, "holds"),
        ({"agent": "sure", "beats": "coin", "metric": "regret"}, "holds"),
        ({"agent": "sure", "beats": "coin", "metric": "regret", "at": 50}, "holds"),
        ({"agent": "sure", "beats": "coin", "by": 0.9}, "fails"),
        ({"agent": "coin", "beats": "sure"}, "fails"),
        ({"agent": "coin", "beats": "twin"}, "fails"),
        ({"agent": "coin", "near": 0.5, "within": 0.1}, "holds"),
        ({"agent": "coin", "near": 0.8, "within": 0.1}, "fails"),
        ({"agent": "coin", "near": 0.5, "within": 1e-4}, "undecided"),
        ({"agent": "sure", "metric": "final_reward", "above": 0.99}, "holds"),
        ({"agent": "coin", "metric": "reward", "at": 7, "below": 0.1}, "fails"),
        ({"reference": "best_reward", "near": 1, "within": 1e-9}, "holds"),
        ({"reference": "lai_robbins_rate", "above": 0}, "undecided"),
    ]
    tables = simulate(
        noiseless(1, 0), agents, steps=100, seeds=1, runs_per_seed=200, claims=[claim for claim, _ in claims]
    )
    assert tables.claims.verdict.tolist() == [verdict for _, verdict in claims]
