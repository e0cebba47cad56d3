"""Intervals, comparisons, tuning and claims."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from helpers import CLIFF, PROJECT, TESTBED, epsilon, experiment_of, mdp, noiseless
from rltestbed import simulate
from rltestbed.analysis.comparisons import Contest
from rltestbed.analysis.measures import BanditMeasures
from rltestbed.analysis.statistics import SHARE, Moments, Range, describe, median_interval, paired_test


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
    tables = simulate(TESTBED, {"e": epsilon([0.05, 0.1, 0.5])}, steps=200, seeds=2, runs_per_seed=20)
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
    runs = pd.DataFrame(dict.fromkeys(experiment.metrics, values.ravel())).assign(overflowed=False)
    return Contest(experiment, runs, BanditMeasures(experiment, experiment.environment))


@pytest.mark.parametrize("runs", [2, 4, 10, 50, 500])
@pytest.mark.parametrize("kind", ["normal", 0.5, 0.1, 0.01])
def test_equal_agents_rarely_have_a_winner(kind, runs):
    rng, shape = np.random.default_rng(0), (2, runs, 2000)
    a, b = rng.normal(size=shape) if kind == "normal" else 1.0 * (rng.random(shape) < kind)
    winners = (paired_test(a, b, 1)["p_adjusted"] < 0.05).sum()
    assert stats.binomtest(winners, 2000, 0.05, alternative="greater").pvalue > 1e-3


@pytest.mark.parametrize("runs", [2, 5, 20, 100, 1000])
def test_an_interval_for_events_covers_every_chance(runs):
    """Exactly, by summing the binomial distribution over every count."""
    counts, chances = np.arange(runs + 1), np.geomspace(1e-5, 0.5, 300)[:, None]
    found = Moments(runs, counts / runs, counts * (1 - counts / runs)).interval(SHARE)
    for chance in chances, 1 - chances:
        covered = (found["ci_low"] <= chance) & (chance <= found["ci_high"])
        assert (stats.binom.pmf(counts, runs, chance) * covered).sum(axis=1).min() >= 0.95
    assert found["ci_high"][0] == pytest.approx(stats.binomtest(0, runs).proportion_ci().high)


@given(st.lists(st.sampled_from([0.0, 0.25, 1.0]) | st.floats(0, 1), min_size=2, max_size=30))
def test_an_interval_is_never_narrower_than_students_nor_a_point(values):
    found, plain = describe(np.array(values), SHARE), Moments.of(np.array(values)).interval()
    assert found["ci_low"] <= max(plain["ci_low"], 0) and found["ci_high"] >= min(plain["ci_high"], 1)
    assert found["ci_low"] < found["ci_high"]


def test_one_odd_run_does_not_make_an_interval_narrower():
    agreed, possible = np.full(200, -13.0), Range(high=-13.0, scale=13.0)
    assert describe(np.append(agreed[1:], -15), possible)["ci_low"] < describe(agreed, possible)["ci_low"] < -13.2


RARE = {"kind": "bernoulli_bandit", "means": [0.02, 0.02]}
GAMBLE = mdp({"A": {"bet": [{"to": "end", "probability": 0.02, "reward": 1}, {"to": "end", "probability": 0.98}]}})
Q_LEARNER = epsilon(0.1, learner="q_learning", step_size=0.5)


@pytest.mark.parametrize(
    ("environment", "agent", "keys"),
    [(RARE, epsilon(0.1), {"steps": 5}), (GAMBLE, Q_LEARNER, {"episodes": 5, "discount": 1})],
)
def test_runs_that_saw_no_reward_do_not_show_that_there_is_none(environment, agent, keys):
    claims = [{"agent": "a", "below": bound, **when} for bound in (0.001, 0.019) for when in ({"at": 5}, {})]
    found = [simulate(environment, {"a": agent}, seeds=[s], runs_per_seed=20, claims=claims, **keys) for s in range(20)]
    assert sum(tables.curves["mean"][4] == 0 for tables in found) >= 8  # 0.98 ** 20 is two in three
    assert sum((tables.claims.verdict == "holds").astype(int) for tables in found).max() <= 1


@pytest.mark.parametrize(("runs", "verdict"), [(5, "undecided"), (200, "holds")])
def test_runs_that_all_agree_count_for_as_much_as_their_number(runs, verdict):
    claim = {"agent": "a", "metric": "greedy_value", "near": -13, "within": 0.5}
    tables = simulate(CLIFF, {"a": Q_LEARNER}, episodes=500, discount=1, seeds=1, runs_per_seed=runs, claims=[claim])
    assert set(tables.runs.greedy_value.round(9)) == {-13}
    assert tables.claims.verdict.tolist() == [verdict]


@pytest.mark.parametrize("runs", [2, 6, 30])
def test_equal_differences_get_the_sign_test(runs):
    test = paired_test(np.full((runs, 1), 3.0), np.ones((runs, 1)), 1)
    assert test["p_adjusted"] == pytest.approx(stats.binomtest(runs, runs).pvalue)
    assert test["runs_needed"] == max(runs, 6)  # 2 / 2 ** 6 is the first below 5%


@given(st.lists(st.sampled_from([-1.0, 0.0, 0.0, 2.0]), min_size=2, max_size=60), st.integers(1, 50))
def test_a_winner_is_named_just_when_the_corrected_interval_leaves_out_0(differences, family):
    test = paired_test(np.array(differences)[:, None], np.zeros((len(differences), 1)), family)
    assert (test["p_adjusted"] < 0.05) == ((test["family_low"] > 0) | (test["family_high"] < 0))


@pytest.mark.parametrize(("effect", "family"), [(2, 30), (0.5, 1), (1, 1000), (0.02, 5)])
def test_the_runs_needed_are_the_fewest_by_the_noncentral_t(effect, family):
    pilot = effect + stats.zscore(np.arange(4.0)[:, None], ddof=1)
    n = paired_test(pilot, np.zeros((4, 1)), family)["runs_needed"][0] - np.array([1, 0])
    one_fewer, enough = stats.nct.sf(stats.t.isf(0.025 / family, n - 1), n - 1, effect * np.sqrt(n))
    assert one_fewer < 0.8 <= enough


def test_the_documented_rates_on_skewed_regret():
    """Two agents are shifted to the same mean regret, and then compared on resampled runs."""
    page, agents = (PROJECT / "docs/statistics.md").read_text(encoding="utf-8"), {"t": {"explore": "beta_thompson"}}
    for means, eps in ([0.3, 0.5, 0.7], 0.1), ([0.2, 0.8], 0.01):
        bandit = {"kind": "bernoulli_bandit", "means": means}
        tables = simulate(bandit, agents | {"e": epsilon(eps)}, steps=1000, seeds=1, runs_per_seed=4000)
        a, b = (each - each.mean() for each in tables.runs.regret.to_numpy().reshape(2, -1))
        picks = [np.random.default_rng(0).integers(4000, size=(runs, 4000)) for runs in (10, 30, 100, 500)]
        rates = [100 * (paired_test(a[pick], b[pick], 1)["p_adjusted"] < 0.01).mean() for pick in picks]
        row = next(line for line in page.splitlines() if f"ε = {eps} " in line)
        assert rates == pytest.approx([float(rate) for rate in re.findall(r"([\d.]+)%", row)], rel=0.25, abs=1.2)


def test_a_large_sweep_has_comparisons_in_proportion():
    values = np.random.default_rng(0).normal(size=(1000, 10))
    values[500] += 100
    contest = contest_of(values)
    rows = contest.comparisons()
    assert len(rows) < 2 * 1000 * 5
    won = rows[(rows.metric == "reward") & (rows.verdict != "undecided")]
    assert len(won) == 999
    assert set(won.agent_a.where(won.verdict == "a_better", won.agent_b)) == {contest.contenders[500].name}
    assert contest.family == 5 * 1000 * 999 // 2


def test_the_summarys_spread():
    values = np.random.default_rng(0).normal(size=(2, 38))
    row = contest_of(values).summary().iloc[0]
    expected = [np.median(values[0]), *np.quantile(values[0], [0.05, 0.25, 0.75, 0.95], method="inverted_cdf")]
    assert row[["median", "q05", "q25", "q75", "q95"]].tolist() == expected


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
    best = contest_of(values, tune="reward").tuning().set_index("metric").loc["reward"]
    assert (best.agent, best["mean"], best.runs, best.edge) == ("a epsilon=0.1", 2, 2, "ε = 0.1")
    assert set(contest_of(values[[1, 0, 2]], tune="reward").tuning().edge) == {""}
    assert set(contest_of(values, tune="regret").tuning().agent) == {"a epsilon=0.9"}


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
        ({"agent": "sure", "beats": "coin", "metric": "Regret"}, "holds"),
        ({"agent": "sure", "beats": "coin", "metric": "regret", "at": 50}, "holds"),
        ({"agent": "sure", "beats": "coin", "by": 0.9}, "fails"),
        ({"agent": "coin", "beats": "sure"}, "fails"),
        ({"agent": "coin", "beats": "twin"}, "undecided"),
        ({"agent": "coin", "beats": "twin", "by": 0.1}, "fails"),
        ({"agent": "coin", "near": 0.5, "within": 0.1}, "holds"),
        ({"agent": "coin", "near": 0.8, "within": 0.1}, "fails"),
        ({"agent": "coin", "near": 0.5, "within": 1e-4}, "undecided"),
        ({"agent": "sure", "metric": "final_reward", "above": 0.98}, "holds"),  # 0.025 ** (1 / 200) is 0.9817
        ({"agent": "sure", "metric": "final_reward", "above": 0.99}, "undecided"),
        ({"agent": "coin", "metric": "reward", "at": 7, "below": 0.1}, "fails"),
        ({"reference": "best_reward", "near": 1, "within": 1e-9}, "holds"),
        ({"reference": "lai_robbins_rate", "above": 0}, "undecided"),
    ]
    tables = simulate(
        noiseless(1, 0), agents, steps=100, seeds=1, runs_per_seed=200, claims=[claim for claim, _ in claims]
    )
    assert tables.claims.verdict.tolist() == [verdict for _, verdict in claims]
