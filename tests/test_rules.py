"""Rules and estimators on literal numbers, run as the plain Python that they are."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from helpers import GREEDY, epsilon, experiment_of
from rltestbed import Step
from rltestbed.agents.estimator import Estimator
from rltestbed.agents.exploration.kl_ucb import upper_bound
from rltestbed.agents.learners.expected_sarsa import ExpectedSarsa
from rltestbed.analysis.bandits import reward_weights
from rltestbed.simulation.uncompiled import as_objects


def agent_in_state(settings, q, kind="gaussian_bandit"):
    ((job,),) = experiment_of({"kind": kind, "arms": len(q)}, settings, steps=100).jobs.values()
    states = job.setup.agent.fresh_states(job.setup.problem)
    states["q"][:] = q
    return job.setup.agent, as_objects(states)[0]


def probabilities(settings, q):
    agent, state = agent_in_state(settings, q)
    agent.rule.probabilities(state)
    return state.score


def estimate_after(rewards, **settings):
    estimator = Estimator.parse(settings)
    q, n, tally = np.array([estimator.initial_value]), np.zeros(1), np.zeros(1)
    for reward in rewards:
        n += 1
        estimator.update(q, n, tally, 0, reward)
    return q[0]


def test_the_weights_of_past_rewards():
    def weights(**settings):
        return reward_weights(Estimator.parse(settings)).weight.tolist()

    recent = [0.1 * 0.9 ** (30 - pull) for pull in range(1, 31)]  # equation 2.6
    assert weights() == pytest.approx([0] + [1 / 30] * 30)
    assert weights(step_size=0.1) == pytest.approx([0.9**30, *recent])
    assert weights(step_size=0.1, unbiased=True) == pytest.approx([0, *np.divide(recent, sum(recent))])


def test_greedy_shares_its_ties():
    assert probabilities(GREEDY, [1, 0, 1]).tolist() == [0.5, 0, 0.5]


@pytest.mark.parametrize(("q", "first"), [([1000, 999], 0.731059), ([-1000, -1001], 0.731059), ([10, 0], 0.999955)])
def test_softmax_does_not_overflow(q, first):
    assert probabilities({"explore": "softmax", "temperature": 1}, q)[0] == pytest.approx(first, abs=1e-6)


changes = st.lists(st.tuples(st.integers(0, 5), st.sampled_from([-3.0, 0, 1, 2]) | st.floats(-2000, 2000)), max_size=30)


@given(changes)
def test_softmax_keeps_its_weights_right_through_any_changes(changes):
    agent, state = agent_in_state({"explore": "softmax", "temperature": 0.5}, [0] * 6)
    for action, value in changes:
        state.q[action] = value
        state.note_change(action)
        agent.rule.after_update(state, action, 0)
        agent.rule.probabilities(state)
        assert state.score == pytest.approx(special.softmax(state.q / 0.5), abs=1e-9)


@given(changes)
def test_the_kept_leader_is_the_best_action(changes):
    _, state = agent_in_state(GREEDY, [0] * 6)
    for action, value in changes:
        state.q[action] = value
        state.note_change(action)
        assert state.best() == state.q.max()
        assert (state.q[state.leader] > state.runner_up) <= ((state.q == state.q.max()).sum() == 1)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [({"step_size": 0.5}, 3), ({}, 1), ({"initial_count": 3}, 4), ({"step_size": 0.5, "unbiased": True}, 1)],
)
def test_one_reward_of_1_after_an_initial_5(settings, expected):
    assert estimate_after([1], initial_value=5, **settings) == expected


@given(st.lists(st.floats(-10, 10), min_size=1, max_size=20), st.floats(0.01, 0.99), st.floats(-10, 10))
def test_estimates_are_their_closed_forms(rewards, alpha, first):
    n = len(rewards)
    weights = alpha * (1 - alpha) ** np.arange(n)[::-1]
    for settings, expected in [
        ({"step_size": alpha}, (1 - alpha) ** n * first + weights @ rewards),
        ({"step_size": alpha, "unbiased": True}, weights @ rewards / weights.sum()),
        ({"initial_count": 2.5}, (sum(rewards) + 2.5 * first) / (n + 2.5)),
    ]:
        assert estimate_after(rewards, initial_value=first, **settings) == pytest.approx(expected, abs=1e-9)


def test_a_step_size_schedule_counts_this_update():
    assert estimate_after([4, 8], step_size={"start": 0.5, "power": 2}) == 2 + 0.5 / 4 * (8 - 2)


def test_the_gradient_baseline_includes_the_current_reward():
    agent, state = agent_in_state({"explore": "gradient", "step_size": 0.1}, [0, 0])
    for reward, preferences in (4, [0, 0]), (6, [0.05, -0.05]):
        agent.count(state, 0)
        agent.rule.after_update(state, 0, reward)
        assert state.preference == pytest.approx(preferences)


def test_expected_sarsa_shares_ties():
    agent, state = agent_in_state(epsilon(0.2), [2, 2, 0, 0])
    assert ExpectedSarsa().bootstrap(Step(state, 0, 0, False, state, 0, 1), agent.rule, None) == pytest.approx(1.8)


@given(st.integers(1, 500), st.floats(0, 1), st.integers(2, 10**6))
def test_the_kl_bound_solves_its_equation(n, share, t):
    p = min(round(share * n), n - 1) / n

    def excess(q):
        return n * (special.rel_entr(p, q) + special.rel_entr(1 - p, 1 - q)) - math.log(t)

    expected = optimize.brentq(excess, p, 1 - 1e-15, xtol=1e-14) if excess(1 - 1e-15) > 0 else 1
    assert upper_bound(p, special.entr(p) + special.entr(1 - p), n, math.log(t)) == pytest.approx(expected, abs=1e-7)


@given(st.lists(st.tuples(st.integers(1, 6), st.integers(0, 6)), min_size=2, max_size=6), st.integers(0, 5))
def test_kl_ucb_skips_only_arms_that_cannot_win(arms, last):
    agent, state = agent_in_state({"explore": "kl_ucb"}, [min(wins, n) / n for n, wins in arms], "bernoulli_bandit")
    rule, state.n[:], state.t = agent.rule, [n for n, _ in arms], 50
    for a in *range(len(arms)), last % len(arms):
        rule.after_update(state, a, 0)
    rule.probabilities(state)
    bounds = np.array([upper_bound(*arm, math.log(50)) for arm in zip(state.q, state.entropy, state.n, strict=True)])
    assert ((state.score > 0) == (bounds == bounds.max())).all()


pulls = st.lists(st.tuples(st.integers(0, 2), st.sampled_from([0.0, 1.0])), min_size=1, max_size=40)


def after_pulls(settings, history):
    agent, state = agent_in_state(settings, [0, 0, 0], "bernoulli_bandit")
    for arm, reward in history:
        agent.count(state, arm)
        agent.estimator.update(state.q, state.n, state.tally, arm, reward)
        agent.rule.after_update(state, arm, reward)
    return agent.rule, state


def weighted(history, weights):
    """Each arm's total weight, and its weighted total reward."""
    arms, rewards = np.transpose(history)
    return np.bincount(arms.astype(int), weights, 3), np.bincount(arms.astype(int), weights * rewards, 3)


@given(pulls, st.integers(2, 12))
@np.errstate(all="ignore")
def test_the_upper_bounds_are_their_definitions(history, window):
    age, t = np.arange(len(history))[::-1], len(history) + 1
    for settings, weights, log in [
        ({"explore": "sliding_window_ucb", "window": window}, 1.0 * (age < window), lambda n: np.log(min(t, window))),
        ({"explore": "discounted_ucb", "discount": 0.9}, 0.9**age, lambda n: np.log(n.sum())),
        ({"explore": "moss"}, 1.0**age, lambda n: np.maximum(np.log(100 / (3 * n)), 0)),
        ({"explore": "ucb"}, 1.0**age, lambda n: np.log(t)),
    ]:
        rule, state = after_pulls(settings | {"c": 0.7}, history)
        rule.scores(state)
        n, total = weighted(history, weights)
        assert state.score == pytest.approx(np.where(n > 0, total / n + 0.7 * np.sqrt(log(n) / n), np.inf))


@given(pulls)
def test_discounted_thompson_discounts_all_arms_at_each_step(history):
    _, state = after_pulls({"explore": "discounted_thompson", "discount": 0.8}, history)
    n, successes = weighted(history, 0.8 ** np.arange(len(history))[::-1])
    assert (*state.successes, *state.failures) == pytest.approx((*successes, *n - successes))


def test_exp3_after_one_reward_and_after_very_many():
    rule, state = after_pulls({"explore": "exp3", "gamma": 0.3}, [(0, 1.0)])
    rule.probabilities(state)
    assert state.score[0] == pytest.approx(0.7 * math.exp(0.3) / (math.exp(0.3) + 2) + 0.1)
    rule, state = after_pulls({"explore": "exp3", "gamma": 0.9}, [(0, 1.0)] * 1500)  # exp(1,000) would overflow
    rule.probabilities(state)
    assert state.score == pytest.approx([0.4, 0.3, 0.3])
