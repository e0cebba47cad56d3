"""The multi-step, planning and model-based agents: against identities, their definitions, and reference values.

A reference value, with its standard error, comes from a separate implementation.
"""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import CLIFF, MAZE, TESTBED, agrees, epsilon, experiment_of, mdp, noiseless, run_file, runs_of
from rltestbed import StudyError, simulate

WALK = {"kind": "random_walk", "size": 19, "left_reward": -1}
OSBAND = {"kind": "river_swim", "version": "osband"}
PHASES = [0.3, 0.5, 0.9], [0.3, 0.2, 0.9], [0.3, 0.2, 0.1], [0.7, 0.2, 0.1], [0.7, 0.5, 0.1]
CHANGES = [{"at": 1000 * i + 1, "means": means} for i, means in enumerate(PHASES) if i]
SWITCHING = {"kind": "bernoulli_bandit", "means": PHASES[0], "changes": CHANGES}


def traces(kind, value):
    return {"learner": "sarsa_lambda", "traces": kind, "lambda": value}


@pytest.mark.parametrize("step_size", [0.5, "sample_average", {"start": 1, "power": 0.6}])
@pytest.mark.parametrize(
    ("learner", "twin"),
    [
        ({"learner": "n_step_sarsa", "n": 1}, {"learner": "sarsa"}),
        ({"learner": "dyna_q", "planning_steps": 0}, {"learner": "q_learning"}),
        ({"learner": "monte_carlo", "first_visit": False}, {"learner": "n_step_sarsa", "n": 10**9}),
        *((traces(kind, 0), {"learner": "sarsa"}) for kind in ("replacing", "accumulating", "dutch")),
    ],
)
def test_identities(learner, twin, step_size):
    """Noise keeps estimates from tying, where roundoff would part the twins."""
    moves = {s: {a: [{"to": (s + a) % 5 or "end", "reward": a - s, "noise": 1}] for a in range(4)} for s in range(1, 5)}
    keys = {"episodes": 40, "discount": 0.9, "max_episode_steps": 6}
    ours, theirs = (
        runs_of(mdp(moves), epsilon(0.1, step_size=step_size, **each), 5, **keys) for each in (learner, twin)
    )
    assert ours["cut_offs"].any()
    assert (ours["visits"] == theirs["visits"]).all()
    assert ours["q"] == pytest.approx(theirs["q"], abs=1e-9)


def walk_by_definition(states, rewards, ended, q, learner, alpha, discount):
    """One episode of prediction, from the forward views and the dense updates of Sutton and Barto."""
    steps, n, decay = len(rewards), learner.get("n", len(rewards)), discount * learner.get("lambda", 0)
    z, old = np.zeros_like(q), 0.0
    for t, s in enumerate(states[:-1]):
        if "lambda" not in learner:
            last = min(t + n, steps)
            target = sum(discount**i * reward for i, reward in enumerate(rewards[t:last]))
            target += 0 if ended and last == steps else discount ** (last - t) * q[states[last]]
            q[s] += alpha * (target - q[s]) * (not learner.get("first_visit") or s not in states[:t])
            continue
        value, following, x = q[s], 0 if ended and t == steps - 1 else q[states[t + 1]], np.arange(len(q)) == s
        error = rewards[t] + discount * following - value
        if learner["traces"] == "dutch":
            z = decay * z + (1 - alpha * decay * z[s]) * x
            q += alpha * (error + value - old) * z - alpha * (value - old) * x
            old = following
        else:
            z = decay * z + x if learner["traces"] == "accumulating" else np.where(x, 1, decay * z)
            q += alpha * error * z


@given(
    st.lists(st.integers(0, 3), min_size=4, max_size=4),
    st.sampled_from([{"learner": "n_step_sarsa", "n": 3}, {"learner": "monte_carlo", "first_visit": True}])
    | st.builds(traces, st.sampled_from(["replacing", "accumulating", "dutch"]), st.sampled_from([0.01, 0.5, 1])),
    st.integers(1, 30),
    st.booleans(),
)
def test_updates_are_their_definitions(successors, learner, cut_off, has_exit):
    following = [*successors[:3], "end" if has_exit else successors[3]]
    problem = mdp({s: {"on": [{"to": to, "reward": s + 1}]} for s, to in enumerate(following)})
    states = [0]
    while len(states) <= cut_off and states[-1] != "end":
        states.append(following[states[-1]])
    q = np.full(4, 2.0)
    for _ in range(3):
        walk_by_definition(states, [s + 1 for s in states[:-1]], states[-1] == "end", q, learner, 0.25, 0.9)
    agent = {"explore": "uniform", "step_size": 0.25, "initial_value": 2, **learner}
    keys = {"episodes": 3, "discount": 0.9, "max_episode_steps": cut_off, "compiled": False}
    reachable = [int(state) for state in experiment_of(problem, agent, **keys).table.states]
    assert runs_of(problem, agent, **keys)["q"][0] == pytest.approx(q[reachable], rel=1e-10)


@pytest.mark.parametrize("count", [1, 5])
def test_an_algorithms_earlier_tables_are_kept_as_they_were(count):
    """R-max holds Q at R / (1 - γ) = 4 until the third try, and then at r / (1 - γ) = 2."""
    loop, agent = mdp({0: {0: [{"to": 0, "reward": 1}]}}), {"algorithm": "r_max", "known_after": 3, "reward_scale": 2}
    runs = runs_of(loop, agent, count, steps=4, discount=0.5)
    assert runs["q_path"][0] == pytest.approx([4, 4, 2, 2], abs=1e-3)
    assert runs["q_change"][0] == pytest.approx([-2], abs=1e-3)


@pytest.mark.parametrize("kind", ["replacing", "accumulating"])
@pytest.mark.parametrize(("value", "cut_off"), [(0.001, 10**4), (0.6, 10**4), (0.95, 10**4), (0.9, 7)])
def test_long_runs_with_traces_are_those_of_a_sweep_at_every_step(kind, value, cut_off):
    """On a ring the states come in order, whatever the actions. Action 1 pays 1, so Q* is 9 and 10."""
    ring = mdp({s: {a: [{"to": (s + 1) % 7, "reward": a}] for a in (0, 1)} for s in range(7)})
    agent = {"explore": "softmax", "temperature": 1, "step_size": 0.1, **traces(kind, value)}
    file = run_file(ring, agent, 5, steps=3000, discount=0.9, max_episode_steps=cut_off, record_runs=5)
    (runs,) = file.runs()
    tables = runs["trace_q"].reshape(5, 3000, 14)
    errors = np.sqrt(np.mean((tables - np.tile([9, 10], 7)) ** 2, axis=2))
    assert file.curves()["q_error"][1] == pytest.approx(errors.mean(axis=0), rel=1e-9)
    q, z, pairs = np.zeros(14), np.zeros(14), runs["trace_action"][0]
    for t, (pair, following) in enumerate(pairwise(pairs)):
        if (t + 1) % cut_off == 0:  # the action drawn at a cut-off is not recorded
            q, z = tables[0, t].copy(), np.zeros(14)
            continue
        z[pair] = 1 + z[pair] * (kind == "accumulating")
        q, z = q + 0.1 * (pair % 2 + 0.9 * q[following] - q[pair]) * z, 0.9 * value * z
        assert abs(tables[0, t] - q).max() < 1e-9


@pytest.mark.parametrize(
    ("learner", "expected", "error"),
    [
        ({"learner": "dyna_q", "planning_steps": 0}, 98.6, 1.3),
        ({"learner": "dyna_q", "planning_steps": 5}, 39.0, 0.8),
        ({"learner": "dyna_q", "planning_steps": 50}, 33.6, 0.7),
        ({"learner": "n_step_sarsa", "n": 4}, 59.8, 1.1),
        (traces("replacing", 0.9), 38.7, 0.8),
        (traces("accumulating", 0.9), 46.4, 0.8),
        (traces("dutch", 0.9), 45.5, 0.8),
    ],
)
def test_the_dyna_maze(learner, expected, error):
    file = run_file(MAZE, epsilon(0.1, step_size=0.1, **learner), 1000, episodes=50, discount=0.95)
    assert agrees(np.concatenate([batch["episode_length"] for batch in file.runs()]), expected, error)
    _, lengths, squares = file.curves()["episode_length"]
    assert abs(lengths[0] - 868.7) < 4 * np.sqrt(squares[0]) / 1000  # a random walk's exact mean


@pytest.mark.parametrize(
    ("learner", "step_size", "expected"),
    [
        ({"learner": "n_step_sarsa", "n": 1}, 0.8, 0.347),
        ({"learner": "n_step_sarsa", "n": 4}, 0.4, 0.266),
        (traces("accumulating", 0.8), 0.3, 0.265),
        (traces("dutch", 0.8), 0.4, 0.257),
    ],
)
def test_the_random_walk(learner, step_size, expected):
    runs = runs_of(WALK, {"explore": "uniform", "step_size": step_size, **learner}, 2000, episodes=10, discount=1)
    assert agrees(runs["mean_q_error"], expected, 0.003)


@pytest.mark.parametrize(
    ("learner", "returns"),
    [
        ("sarsa", (-139.0, -71.5, -71.3)),
        ("q_learning", (-150.4, -80.5, -74.9)),
        ("expected_sarsa", (-134.1, -56.2, -43.8)),
    ],
)
def test_the_cliff_by_step_size(learner, returns):
    for step_size, expected in zip((0.1, 0.5, 1), returns, strict=True):
        runs = runs_of(CLIFF, epsilon(0.1, learner=learner, step_size=step_size), 300, episodes=100, discount=1)
        assert agrees(runs["return"], expected, 0.6)


@pytest.mark.parametrize(
    ("name", "regret", "error"), [("psrl", 58.5, 0.5), ("ucbvi", 76.7, 0.3), ("optimistic_q", 1390, 2)]
)
def test_regret_on_osbands_river(name, regret, error):
    runs = runs_of(OSBAND, {"algorithm": name}, 200, episodes=500, horizon=20)
    assert agrees(runs["regret"], regret, error)
    assert agrees(500 * (3.397264 - runs["return"]) - runs["regret"], 0)  # the gaps have the mean of the plain regret


@pytest.mark.parametrize(
    ("agent", "reward", "error"),
    [({"algorithm": "r_max", "known_after": 16}, 598, 4.5), ({"algorithm": "mbie_eb", "beta": 0.4}, 620, 5)],
)
def test_reward_on_strehls_river(agent, reward, error):
    assert agrees(runs_of({"kind": "river_swim"}, agent, 200, steps=5000, discount=0.95)["reward"], reward, error)


LOOP = mdp({"s": {"on": [{"to": "s", "reward": 1}]}})


@pytest.mark.parametrize(
    ("agent", "keys", "q"),
    [
        ({"algorithm": "r_max", "known_after": 5}, {"steps": 4, "discount": 0.5}, [8]),
        ({"algorithm": "r_max", "known_after": 5}, {"steps": 5, "discount": 0.5}, [2]),
        ({"algorithm": "mbie_eb", "beta": 0.5}, {"steps": 16, "discount": 0.5}, [(1 + 0.5 * 4 / 4) / 0.5]),
        # Eight episodes make 16 tries, so the bonus is 4 / 4 + v / 16, with v = 8 and 4.
        ({"algorithm": "ucbvi"}, {"episodes": 8, "horizon": 2}, [1 + 1.5 + 2.25, 1 + 1.25]),
        # The first step size is 1, and the next stage's value is capped at v - R.
        ({"algorithm": "optimistic_q"}, {"episodes": 1, "horizon": 2}, [1 + 4 + 8 + 4, 1 + 4 + 4]),
    ],
)
def test_optimistic_values_by_hand(agent, keys, q):
    assert runs_of(LOOP, agent | {"reward_scale": 4}, **keys)["q"][0] == pytest.approx(q, rel=1e-3)


def test_psrl_takes_ending_for_one_more_successor():
    """After n tries that all ended, going on has chance 1/2 / (n + 1), and the mean reward is (1 + 0) / (n + 1)."""
    runs = runs_of(mdp({"s": {"on": [{"to": "end"}]}}), {"algorithm": "psrl"}, 20_000, episodes=4, horizon=2)
    assert agrees(runs["q"][:, 0], 1 / 4 + 1 / 8 * 1 / 4)


@pytest.mark.parametrize(
    ("agent", "regret", "error"),
    [
        ({"explore": "sliding_window_ucb", "window": 500, "c": 0.7}, 153.4, 0.4),
        ({"explore": "discounted_ucb", "discount": 0.995, "c": 0.5}, 163.0, 0.4),
        ({"explore": "discounted_thompson", "discount": 0.99}, 187.1, 0.4),
        ({"explore": "exp3", "gamma": 0.1}, 1234, 5.5),
        ({"explore": "moss"}, 278, 2),
    ],
)
def test_the_switching_bandit(agent, regret, error):
    assert agrees(runs_of(SWITCHING, agent, 1000, steps=5000)["regret"], regret, error)


def test_a_beta_prior_sets_the_second_choice():
    """After a failure an arm is Beta(2, 2), against Beta(2, 1): it wins with chance ∫ 6x(1 - x)·x² dx = 0.3."""
    agent = {"explore": "beta_thompson", "prior_successes": 2}
    runs = runs_of({"kind": "bernoulli_bandit", "means": [0, 0]}, agent, 20_000, steps=2)
    assert agrees(runs["pulls"].max(axis=1) == 2, 0.3)


@pytest.mark.parametrize(
    ("schedule", "values"),
    [
        ({"start": 1, "decay": 0.9, "end": 0.1}, {20: 0.9**19, 23: 0.1, 30: 0.1}),
        ({"start": 1, "end": 0.2, "over": 21}, {16: 0.4, 21: 0.2, 30: 0.2}),
        ({"start": 20, "power": 1, "end": 0.7}, {15: 1, 25: 0.8, 30: 0.7}),
    ],
)
def test_schedules(schedule, values):
    _, optimal, _ = run_file(noiseless(1, 0, 0), epsilon(schedule), 100_000, steps=30).curves()["optimal_action"]
    for t, value in values.items():
        assert optimal[t - 1] == pytest.approx(1 - value * 2 / 3, abs=4 * 0.5 / 100_000**0.5)


def test_a_decaying_epsilon_on_two_arms_and_its_ceiling():
    agents = {"a": epsilon({"start": 1, "decay": 0.9, "end": 0.1})}
    tables = simulate(noiseless(1, 0), agents, steps=30, seeds=1, runs_per_seed=100_000)
    optimal = tables.curves.query("metric == 'optimal_action'").set_index("t")["mean"]
    assert optimal[[20, 23, 30]].tolist() == pytest.approx([0.932457, 0.95, 0.95], abs=4 * 0.26 / 100_000**0.5)
    assert tables.references.set_index("name").value["optimal_action_ceiling"] == pytest.approx(0.95)


@pytest.mark.parametrize(("per", "counts"), [("visit", [1, 2, 3]), ("episode", [1, 2, 3]), ("step", [2, 4, 6])])
def test_what_a_schedule_counts(per, counts):
    problem = mdp({"a": {"on": [{"to": "b"}]}, "b": {"on": [{"to": "end", "reward": 1}]}})
    agent = {"learner": "sarsa", "explore": "uniform", "step_size": {"start": 0.5, "power": 1, "per": per}}
    runs = runs_of(problem, agent, 3, episodes=3, discount=1, compiled=per == "step")
    assert runs["q"][:, 1] == pytest.approx(1 - np.prod(1 - 0.5 / np.array(counts)))


@pytest.mark.parametrize(
    ("environment", "agent", "keys", "words"),
    [
        (OSBAND, {"algorithm": "psrl"}, {"episodes": 5, "discount": 0.9}, "psrl needs an MDP with a horizon"),
        (OSBAND, {"algorithm": "mbie_eb", "beta": 1}, {"episodes": 5, "horizon": 5}, "a discount below 1"),
        (OSBAND | {"size": 20_000}, {"algorithm": "psrl"}, {"episodes": 5, "horizon": 2}, "too many bytes"),
        (OSBAND, {"algorithm": "psrl", "epsilon": 1}, {"episodes": 5, "horizon": 2}, "does not apply to algorithm"),
        (TESTBED, {"explore": "exp3", "gamma": 0.1}, {"steps": 5}, "rewards from 0 to 1"),
        (TESTBED, epsilon({"start": 1, "decay": 0.9, "per": "episode"}), {"steps": 5}, "no episodes"),
        (TESTBED, epsilon({"start": 1, "decay": 0.9, "power": 1}), {"steps": 5}, "only one of decay and power"),
        (TESTBED, epsilon({"start": 1, "end": 0.1}), {"steps": 5}, "say how it changes"),
        (TESTBED, {"explore": "ucb", "c": 1, "temperatur": 1}, {"steps": 5}, "unknown key(?!.*temperature)"),
        (TESTBED, epsilon(0.1, gamma_=1), {"steps": 5}, "unknown key(?!.*'gamma')"),
    ],
)
def test_what_is_refused_before_anything_runs(environment, agent, keys, words):
    with pytest.raises(StudyError, match=words):
        experiment_of(environment, agent, **keys)


def test_a_label_may_name_a_setting():
    agent = {"explore": "discounted_ucb", "discount": [0.9, 0.99], "c": 1, "label": "D-UCB {x}, γ = {discount}"}
    first, _ = experiment_of(TESTBED, agent, steps=1).entrants
    assert (first.label, first.group_label) == ("D-UCB {x}, γ = 0.9", "D-UCB {x}")
