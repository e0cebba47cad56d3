"""The exact solvers, against closed forms and QuantEcon."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quantecon.markov import DiscreteDP, backward_induction
from scipy import sparse, stats

from helpers import CLIFF, TESTBED, agrees, epsilon, experiment_of, mdp, table_of
from rltestbed import Outcome, StudyError
from rltestbed.analysis.long_run import limit_policy, limit_values
from rltestbed.environments.building import tabulate
from rltestbed.exact import bandits, optimal
from rltestbed.exact.horizon import best_totals, reward_per_step, total_reward
from rltestbed.exact.model import model_of
from rltestbed.exact.optimal import optimum
from rltestbed.exact.policies import greedy_values, policy_values, start_values
from rltestbed.simulation.greedy import GreedySolver


def best_value(environment, discount):
    table = table_of(environment)
    return table.start @ optimum(table, discount).v


def agent_of(environment, **settings):
    return experiment_of(environment, {"step_size": 0.1, **settings}, steps=1, discount=0.5).entrants[0].agent


def go(to, reward=0, probability=1):
    return {"to": to, "reward": reward, "probability": probability}


def generated(seed, states, most_actions, ending=0.0, rewards=None):
    """A random table, and the same MDP for QuantEcon with one more state that absorbs."""
    rng = np.random.default_rng(seed)

    def outcomes():
        targets = [None if rng.random() < ending else int(s) for s in rng.integers(states, size=rng.integers(1, 4))]
        chances = rng.dirichlet(np.ones(len(targets)))
        return [
            Outcome(to, p, rng.choice(rewards) if rewards else rng.normal())
            for to, p in zip(targets, chances, strict=True)
        ]

    rows = [{a: outcomes() for a in range(rng.integers(1, most_actions + 1))} for _ in range(states)]
    pairs = [(s, a, row) for s, actions in enumerate(rows) for a, row in actions.items()] + [(states, 0, [Outcome()])]
    entries = [(o.probability, i, states if o.to is None else o.to) for i, (*_, row) in enumerate(pairs) for o in row]
    chances, *where = zip(*entries, strict=True)
    transitions = sparse.csr_matrix((chances, where), shape=(len(pairs), states + 1))
    expected = np.array([sum(o.probability * o.reward for o in row) for *_, row in pairs])
    indices = np.array([pair[:2] for pair in pairs]).T
    table = tabulate(dict.fromkeys(range(states), 1 / states), rows.__getitem__)
    return table, lambda discount: DiscreteDP(expected, transitions, discount, *indices)


@given(st.integers(0, 10**6), st.integers(1, 30), st.sampled_from([0, 0.5, 0.9, 0.999]), st.sampled_from([0, 0.2]))
def test_optimal_values_agree_with_quantecon(seed, states, discount, ending):
    table, theirs = generated(seed, states, 4, ending)
    assert optimum(table, discount).v == pytest.approx(theirs(discount).solve("policy_iteration").v[:-1], abs=1e-7)


def test_ten_thousand_states_agree_with_quantecon():
    table, theirs = generated(0, 10_000, 4)
    expected = theirs(0.95).solve("value_iteration", epsilon=1e-8, max_iter=10_000).v[:-1]
    assert optimum(table, 0.95).v == pytest.approx(expected, abs=1e-7)


@pytest.mark.filterwarnings("ignore:infinite horizon")
@given(st.integers(0, 10**6), st.integers(1, 8), st.integers(1, 300))
def test_best_totals_agree_with_quantecon(seed, states, steps):
    table, theirs = generated(seed, states, 3, 0.1)
    assert total_reward(model_of(table), steps) == pytest.approx(backward_induction(theirs(1), steps)[0][0, :-1].mean())


@given(st.integers(0, 10**6), st.integers(1, 4))
def test_undiscounted_values_are_the_best_of_all_policies(seed, states):
    table, _ = generated(seed, states, 2, 0.25, rewards=[0, 0, -1])
    model, totals = model_of(table), []
    for pairs in itertools.product(*map(range, table.first_pair[:-1], table.first_pair[1:])):
        step, total = model.transitions.toarray()[list(pairs)], model.rewards[list(pairs)]
        for _ in range(30):  # doubling, to 2^30 steps
            total, step = total + step @ total, step @ step
        totals.append(total)
    if (best := np.max(totals, axis=0)).min() > -1e5:
        assert optimum(table, 1.0).v == pytest.approx(best, rel=1e-5, abs=1e-6)
    else:
        with pytest.raises(StudyError, match="unbounded"):
            optimum(table, 1.0)


@pytest.mark.parametrize(("reward", "value"), [(1, 100), (0, 0)])
def test_one_state(reward, value):
    assert best_value(mdp({"s": {"stay": [go("s", reward)]}}), 0.99) == pytest.approx(value, abs=1e-9)


def test_a_cap_on_rounds_is_not_convergence(monkeypatch):
    monkeypatch.setattr(optimal, "MOST_ROUNDS", 1)
    with pytest.raises(StudyError, match="did not converge"):
        best_value({"kind": "river_swim"}, 0.95)


def test_staying_for_ever_at_a_cost():
    table = table_of(mdp({"s": {"exit": [go("end", -1)], "stay": [go("s", -1)]}}))
    assert optimum(table, 1.0).q.tolist() == [-1, -2]
    values, ends = greedy_values(model_of(table), np.array([[0, 1], [1, 0], [0, 0]]), 1.0)
    assert (values.tolist(), ends.tolist()) == ([-np.inf, -1, -2], [False, True, True])


def test_a_free_loop_keeps_what_was_earned():
    problem = mdp({"a": {"go": [go("b", 3)]}, "b": {"exit": [go("end", -1)], "stay": [go("b")]}})
    assert best_value(problem, 1) == 3


def test_a_loop_with_a_gain_and_a_larger_loss_is_fine():
    assert best_value(mdp({"a": {"go": [go("b", 1)]}, "b": {"back": [go("a", -2)], "exit": [go("end")]}}), 1) == 1


@pytest.mark.parametrize(
    ("transitions", "reason"),
    [
        ({"s": {"stay": [go("s", 1)], "exit": [go("end", -1)]}}, "unbounded"),
        ({"s": {"stay": [go("s", -1)]}}, "unbounded"),
        ({"s": {"go": [go("t", 1)], "exit": [go("end")]}, "t": {"back": [go("s", -1)]}}, "never settles"),
    ],
)
def test_discount_1_is_refused_where_it_has_no_meaning(transitions, reason):
    with pytest.raises(StudyError, match=reason):
        best_value(mdp(transitions), 1)


def test_an_unreachable_loop_does_no_harm():
    assert best_value(mdp({"s": {"exit": [go("end", 2)]}, "lost": {"stay": [go("lost", 1)]}}), 1) == 2


def test_probabilities_may_miss_1_by_roundoff():
    assert best_value(mdp({"s": {"go": [go("end", r, p) for r, p in enumerate((0.7, 0.2, 0.1))]}}), 1) == pytest.approx(
        0.4
    )


@pytest.mark.parametrize("chances", [(0.5, 0.4), (1.2, -0.2), (float("nan"), 1), (".nan", 1)])
def test_bad_probabilities_are_refused_by_state_and_action(chances):
    with pytest.raises(StudyError, match=r"here.*jump"):
        table_of(mdp({"here": {"jump": [go("end", 0, p) for p in chances]}}))


def test_the_cliffs_start():
    table = table_of(CLIFF)
    q = dict(zip(table.actions[-4:], optimum(table, 1.0).q[-4:], strict=True))
    assert table.states[-1] == "3,0"
    assert q == pytest.approx({"up": -13, "right": -113, "down": -14, "left": -14})


def test_epsilon_greedy_on_the_cliff():
    model, sarsa = model_of(table_of(CLIFF)), agent_of(CLIFF, learner="sarsa", **epsilon(0.1))
    (own,), best = limit_values(model, sarsa, 1.0), optimum(model.table, 1.0).q
    policies = np.array([limit_policy(model, sarsa, q) for q in (own, best)])
    assert start_values(model, policies, 1.0)[0] == pytest.approx([-20.707677, -50.800048], abs=1e-6)
    assert greedy_values(model, own[None], 1.0)[0] == pytest.approx([-15])


def test_softmax_can_have_several_fixed_points():
    problem = mdp({"s": {"a": [go("s", 1)], "b": [go("end", 0)]}})
    agent = agent_of(problem, learner="sarsa", explore="softmax", temperature=4)
    found = sorted(q[0] for q in limit_values(model_of(table_of(problem)), agent, 0.98))
    # Q(a) = x solves x = 1 + γ·x / (1 + exp(-x / τ)). Its stable roots are where x - (...) rises through 0.
    x = np.linspace(0, 60, 600_001)
    excess = x - 1 - 0.98 * x / (1 + np.exp(-x / 4))
    assert found == pytest.approx(x[1:][(excess[:-1] < 0) & (excess[1:] >= 0)], abs=1e-3)
    assert len(found) == 2


def test_a_late_switch_is_not_extrapolated_away():
    model = model_of(table_of(mdp({"s": {"stay": [go("s", -1)], "exit": [go("end", -100)]}})))
    assert [total_reward(model, steps) for steps in (50, 10**9)] == [-50, -100]


def test_reward_per_step_allows_for_restarts_and_cut_offs():
    ends = model_of(table_of(mdp({"a": {"go": [go("b", 1)]}, "b": {"go": [go("end", 5)]}})))
    assert reward_per_step(ends, 5, 100) == pytest.approx(13 / 5)
    assert np.isnan(reward_per_step(ends, 500, 100))
    endless = model_of(table_of(mdp({"a": {"go": [go("b", 1)]}, "b": {"go": [go("b", 5)]}})))
    assert reward_per_step(endless, 7, 3) == pytest.approx((1 + 5 + 5 + 1 + 5 + 5 + 1) / 7)


@pytest.mark.parametrize(("arms", "expected"), [(1, 0), (2, np.pi**-0.5), (3, 1.5 * np.pi**-0.5), (10, 1.538753)])
def test_the_expected_best_of_normal_means(arms, expected):
    assert bandits.expected_maximum([4] * arms, 2) == pytest.approx(4 + 2 * expected, abs=2e-6)


def test_bandit_ceilings_follow_drift_and_changes():
    def bandit(**settings):
        return experiment_of(TESTBED | settings, epsilon(0), steps=100).environment

    assert bandits.means_at(bandit(spread=0, drift=0.01), np.array([1, 10_001]))[0] == pytest.approx([0, 1.538753])
    assert bandits.mean_rewards(bandit(means=[1, 0], changes=[{"at": 26, "means": [5, 3]}]), 1, 100) == (4, 3.125)
    assert bandits.optimal_share(bandit(means=[1, 1, 0])) == 2 / 3
    assert bandits.optimal_share(bandit(arms=3, changes=[{"at": 2, "means": [1, 1, 0]}])) is None
    assert bandit(means=[1, 0.5, 0], noise=2).lai_robbins_rate() == 2 * 4 / 0.5 + 2 * 4 / 1


def trap(cost):
    transitions = {"A": {"stay": [go("A", 1)], "go": [go("B")]}, "B": {"back": [go("A", 3)], "enter": [go("trap")]}}
    return mdp(transitions | {"trap": {"stay": [go("trap", cost)]}})


@pytest.mark.parametrize("cost", [-1, -1e7, -1e9, -1e15, -1e100])
def test_a_trap_hides_nothing_elsewhere(cost):
    model = model_of(table_of(trap(cost)))
    best = optimum(model.table, 0.99)
    assert best.v[0] == pytest.approx(0.99 * 3 / (1 - 0.99**2), rel=1e-12)  # 149.246
    assert best.is_optimal.tolist() == model.ties_for_best(best.q).tolist() == [True, False, True, False, True]
    assert total_reward(model, 1001) == 1501
    assert greedy_values(model, best.q[None], 0.99)[0] == pytest.approx([best.v[0]], rel=1e-12)


@pytest.mark.parametrize("states", [30, 300, 3000])
def test_a_trap_that_can_be_avoided_changes_no_value(states):
    rng = np.random.default_rng(states)
    rows = [
        {a: [Outcome(int(to), 0.5, rng.normal()) for to in rng.integers(states, size=2)] for a in "ab"}
        for _ in range(states)
    ]

    def with_trap(state):
        return (
            {"stay": [Outcome("trap", 1, -1e12)]}
            if state == "trap"
            else rows[state] | {"enter": [Outcome("trap", 1, 9)]}
        )

    plain, trapped = (optimum(tabulate({0: 1}, each), 0.95).v for each in (rows.__getitem__, with_trap))
    assert trapped[:-1] == pytest.approx(plain, abs=1e-9)


def test_a_tie_survives_rewards_that_cancel_later():
    later = {"t": {"on": [go("u", 0.1)]}, "u": {"on": [go("v", 0.2)]}, "v": {"on": [go("end", -0.3)]}}
    assert optimum(table_of(mdp({"s": {"a": [go("t")], "b": [go("end")]}} | later)), 1.0).is_optimal.all()


def test_tiny_values_are_told_apart():
    table = table_of({"kind": "gridworld", "map": ["S" + "." * 299 + "G"], "step_reward": 0, "goal_reward": 1})
    best = optimum(table, 0.5)
    assert best.v[0] == pytest.approx(0.5**299, rel=1e-9, abs=0)
    assert set(np.array(table.actions)[best.is_optimal]) == {"right"}


def dense_value(model, q, discount):
    weights = np.eye(model.states)[:, model.table.state_of_pair] * model.evenly(model.is_best(q))
    steps = weights @ model.transitions
    return model.table.start @ np.linalg.solve(np.eye(model.states) - discount * steps, weights @ model.rewards)


@given(st.integers(0, 10**6), st.integers(1, 25), st.sampled_from([0, 0.9, 0.999]))
def test_greedy_values_are_exact_and_independent_of_their_company(seed, states, discount):
    model = model_of(generated(seed, states, 3, 0.1)[0])
    q = np.random.default_rng(seed).integers(2, size=(5, model.pairs))
    values, _ = greedy_values(model, q, discount)
    assert values == pytest.approx([dense_value(model, row, discount) for row in q], abs=1e-9)
    assert values[2] == greedy_values(model, q[2:3], discount)[0][0]


@pytest.mark.parametrize(("ending", "discount"), [(0, 0.9), (0.05, 0.99), (0.2, 1), (0.001, 0)])
def test_iteration_on_a_large_mdp_is_as_exact(ending, discount):
    model = model_of(generated(1, 700, 3, ending)[0])
    q = np.random.default_rng(0).integers(2, size=(3, model.pairs)) * 1.0
    values, ends = GreedySolver(model.table, discount).solve(q)
    assert values == pytest.approx([dense_value(model, row, discount) for row in q], rel=1e-8)
    assert ends.tolist() == greedy_values(model, q, discount)[1].tolist()
    assert values[1] == GreedySolver(model.table, discount, compiled=False).solve(q[1:2])[0][0]


def test_a_slow_walk_on_a_large_mdp_is_solved_instead():
    table = table_of({"kind": "random_walk", "size": 701})
    values, ends = GreedySolver(table, 0.999).solve(np.zeros((1, 701)))
    root = (1 + np.sqrt(1 - 0.999**2)) / 0.999  # V(s) = (root^s - root^-s) / (root^702 - root^-702) / γ
    assert (values[0], ends[0]) == (pytest.approx(1 / (root**351 + root**-351) / 0.999), True)


def test_best_totals_at_every_time():
    endless = model_of(table_of(mdp({"a": {"go": [go("b", 1)]}, "b": {"go": [go("b", 5)]}})))
    assert best_totals(endless, [1, 2, 3, 4, 3000], 3).tolist() == [1, 6, 11, 12, 11_000]
    ends = model_of(table_of(mdp({"a": {"go": [go("b", 1)]}, "b": {"go": [go("end", 5)]}})))
    assert best_totals(ends, [1, 2, 3, 5], 4) == pytest.approx([1, 6, 7, np.nan], nan_ok=True)


def test_the_random_walks_values_rise_evenly():
    model = model_of(table_of({"kind": "random_walk", "size": 19, "left_reward": -1}))
    assert policy_values(model, model.uniform(), 1) == pytest.approx(np.arange(-9, 10) / 10)
    assert model.table.start[9] == 1


def test_drift_from_many_given_means():
    means = np.random.default_rng(0).normal(size=1000)
    bandit = experiment_of(TESTBED | {"means": means.tolist(), "drift": 0.01}, epsilon(0), steps=10_001).environment
    times = np.array([1, 2, 30, 700, 10_001])
    x = np.linspace(0, 12, 2401)
    best = [means.max()]
    best += [
        np.trapezoid(1 - stats.norm.cdf(x[:, None], means, 0.01 * np.sqrt(t - 1)).prod(axis=1), x) for t in times[1:]
    ]
    assert bandits.means_at(bandit, times)[0] == pytest.approx(best, abs=1e-5)


def test_bernoulli_means_drawn_for_each_run():
    bandit = experiment_of({"kind": "bernoulli_bandit", "arms": 3}, epsilon(0), steps=10).environment
    assert bandits.mean_rewards(bandit, 1, 10) == (0.75, 0.5)
    assert bandits.optimal_share(bandit) == 1 / 3
    means = bandit.draw_means(bandit.opening(), np.random.default_rng(0), 4000)
    assert agrees(means.max(axis=1), 0.75)
    assert (means[:7] == bandit.draw_means(bandit.opening(), np.random.default_rng(0), 7)).all()
