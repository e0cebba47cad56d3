"""What an experiment says about its own results."""

import numpy as np
import pytest
import yaml

from helpers import CLIFF, PROJECT, epsilon, mdp, noiseless
from rltestbed import simulate
from rltestbed.config.study import Source, build_study
from rltestbed.report import checks
from rltestbed.report.results import Results

pytestmark = pytest.mark.filterwarnings("ignore:.*fails its check")

DECAYING = {"start": 1, "power": 0.7}
LOOP = mdp({"s": {"a": [{"to": "s", "reward": 1}], "b": [{"to": "s", "reward": 1}]}})
FAULTY = PROJECT / "examples/faulty_sarsa.py"
PAYS = """
from rltestbed import Bandit
class Pays(Bandit):
    name = "pays"
    fixed: float = 0
    share: float = 0
    noise: float = 0
    def reward(self, mean, rng):
        return self.fixed + self.share * mean + self.noise * rng.normal()
"""


def results_of(environment, agents, plugins=(), runs=40, **keys):
    keys |= {"seeds": 1, "runs_per_seed": runs}
    study = {"plugins": list(map(str, plugins)), "experiments": {"e": {"environment": environment, "agents": agents}}}
    study["experiments"]["e"] |= keys
    experiment = build_study(Source(study, {})).experiments["e"]
    return Results(experiment, simulate(environment, agents, plugins=plugins, **keys))


def q_learning(step_size, **more):
    return {"learner": "q_learning", "step_size": step_size} | epsilon(1) | more


@pytest.mark.parametrize("rare_loss", [False, True])
def test_the_faulty_sarsa_is_flagged_and_its_twin_is_not(rare_loss):
    twins = yaml.safe_load(FAULTY.with_suffix(".yaml").read_bytes())["experiments"]["twins"]
    if rare_loss:
        twins["environment"]["transitions"]["tired"]["push"] = [
            {"to": "tired", "reward": -2, "probability": 0.999},
            {"to": "tired", "reward": -1000, "probability": 0.001},
        ]
    results = results_of(plugins=[FAULTY], runs=60, **twins)
    values = dict(iter(results.tables.q_values.groupby("agent")))
    assert values["correct"].tolerance.max() < 0.2  # no value or mean reward is above 10
    assert (values["correct"].verdict == "matches").sum() >= (3 if rare_loss else 4)
    assert "possible fault" not in set(values["correct"].reason)
    assert set(values["faulty"].verdict) == {"differs"}
    assert "possible fault" in set(values["faulty"].reason)
    (warning,) = checks.warnings(results)
    assert warning.startswith("**Fails its check:** *faulty*.")


def test_on_the_cliff_faulty_learners_fail_and_nothing_reassures():
    agents = {
        name: epsilon(0.1, learner="planted_sarsa", fault=fault, step_size=0.5)
        for name, fault in {"twin": 0, "zero": 1, "best": 2}.items()
    }
    plugins = [PROJECT / "tests/data/planted_faults.py"]
    results = results_of(CLIFF, agents, plugins, runs=2, episodes=500, discount=1, max_episode_steps=100)
    assert results.tables.checks.verdict.tolist() == ["passes", "fails", "fails"]
    assert [warning.split(".")[0] for warning in checks.warnings(results)] == [
        "**Fails its check:** *zero*",
        "**Fails its check:** *best*",
    ]
    assert "We cannot tell" in checks.summary(results)


def test_values_that_never_moved_are_no_evidence():
    agent = epsilon(0.1, learner="q_learning", step_size=0.5)
    results = results_of({"kind": "deep_sea", "size": 10}, {"a": agent}, episodes=500, discount=1)
    values = results.tables.q_values
    unmoved = values[(values["mean"] == 0) & (values.ci_high == 0)]
    assert len(unmoved) > 50
    assert "matches" not in set(unmoved.verdict)
    assert set(unmoved.reason[unmoved.fixed_point == 0]) == {"never moved"}
    assert "never moved" in checks.summary(results)


def test_a_large_value_elsewhere_does_not_widen_a_pairs_tolerance():
    problem = mdp(
        {
            "s": {"small": [{"to": "t", "reward": -1}], "huge": [{"to": "end", "reward": -1e9}]},
            "t": {"a": [{"to": "end", "reward": 4}], "b": [{"to": "end", "reward": 2}]},
        }
    )
    values = results_of(problem, {"a": q_learning(1)}, steps=500, discount=0.5).tables.q_values
    assert values.tolerance.tolist() == pytest.approx(0.02 * np.array([1 + 0.5 * 4, 1e9, 4, 2]), rel=1e-5)
    assert set(values.verdict) == {"matches"}
    given = results_of(problem, {"a": q_learning(1)}, steps=5, discount=0.5, tolerance=3).tables.q_values
    assert set(given.tolerance) == {3}


def test_one_run_matches_nothing():
    results = results_of(LOOP, {"a": q_learning(0.5)}, runs=1, steps=500, discount=0.5)
    assert checks.summary(results) == "We cannot tell whether the Q-values are right (too few runs)."


@pytest.mark.parametrize(
    ("problem", "step_size", "discount", "reason"),
    [
        (LOOP, "sample_average", 0.99, "still moving"),
        (LOOP, {"start": 1, "power": 2}, 0.9, "step size decays too fast"),
        (mdp({"s": {a: [{"to": "s", "noise": 3}] for a in "ab"}}), 0.5, 0.9, "constant step size"),
    ],
)
def test_a_correct_learner_that_differs_is_not_flagged(problem, step_size, discount, reason):
    results = results_of(problem, {"a": q_learning(step_size)}, runs=100, discount=discount, steps=5000)
    values = results.tables.q_values
    assert set(zip(values.verdict, values.reason, strict=True)) == {("differs", reason)}
    assert checks.summary(results) == f"We cannot tell whether the Q-values are right ({reason})."
    assert not list(checks.warnings(results))


def test_no_built_in_learner_is_flagged_whatever_its_step_size():
    problem = mdp(
        {
            "a": {"stay": [{"to": "a", "reward": 1}], "go": [{"to": "b", "noise": 2}]},
            "b": {"back": [{"to": "a", "reward": 4}]},
        }
    )
    step_sizes = {"start": [0.01, 1], "power": [0.1, 0.6, 1]}
    agent = epsilon([0.1, {"start": 1, "power": 0.5}], learner=["sarsa", "q_learning"], step_size=step_sizes)
    values = simulate(problem, {"a": agent}, discount=0.9, steps=20_000, seeds=1, runs_per_seed=15).q_values
    assert {"matches", "differs"} <= set(values.verdict)
    assert "possible fault" not in set(values.reason)


def test_a_fixed_point_follows_the_floor_and_is_not_expected_before_it():
    loops = mdp({"s": {"a": [{"to": "s", "reward": 4}], "b": [{"to": "s"}]}})
    schedule = {"start": 1, "decay": [0.9, 0.9999999], "end": 0.5}
    agent = epsilon(schedule, learner="sarsa", step_size=DECAYING)
    values = results_of(loops, {"a": agent}, steps=20_000, discount=0.5).tables.q_values
    assert values.fixed_point.tolist() == pytest.approx([7, 3] * 2)  # a is taken 3 times in 4, so V = 3 / (1 - γ)
    assert values.reason.tolist() == ["", "", "still exploring", "still exploring"]


def test_monte_carlo_that_has_yet_to_finish_an_episode_is_not_flagged():
    agent = epsilon(0.5, learner="monte_carlo", step_size=DECAYING)
    results = results_of(LOOP, {"a": agent}, steps=5000, discount=0.1)
    assert set(results.tables.q_values.reason) == {"too little learning"}


def test_dyna_q_is_said_to_be_biased_on_a_stochastic_problem_only():
    gamble = mdp({"s": {a: [{"to": "s", "noise": 3}] for a in "ab"}})
    agents = {"a": q_learning(0.5, learner="dyna_q", planning_steps=5)}
    biased, sound = (results_of(problem, agents, runs=400, steps=2000, discount=0.5) for problem in (gamble, LOOP))
    assert set(biased.tables.q_values.reason) == {"biased model"}
    assert "model of last outcomes is biased" in checks.summary(biased)
    assert checks.summary(sound) == "All 2 Q-values match their exact limits."


def test_an_optimistic_algorithm_is_judged_by_its_policy_and_its_optimism():
    fork = mdp({"s": {"good": [{"to": "s", "reward": 1}], "bad": [{"to": "s"}]}})
    results = results_of(fork, {"a": {"algorithm": "ucbvi"}}, runs=5, episodes=300, horizon=2)
    values = results.tables.q_values
    assert values.state.tolist() == ["s @ 0", "s @ 0", "s @ 1", "s @ 1"]
    assert sorted(values.optimal) == [0, 1, 1, 2]
    assert set(values.optimistic) == {1}  # with no chance, the model is exact and the bonus only adds
    assert checks.summary(results) == "No exact Q-values are promised by *a*."
    assert "final greedy policy is worth" in checks.details(results)
    assert "stayed optimistic" in checks.details(results)
    assert not list(checks.warnings(results))


def test_an_agent_with_no_q_table_gets_the_rest():
    plugins = [PROJECT / "tests/data/planted_algorithms.py"]
    results = results_of(LOOP, {"a": {"algorithm": "hidden"}}, plugins, steps=100, discount=0.5)
    assert results.tables.q_values.empty
    assert checks.summary(results).endswith("No agent has a Q table to hold against the exact values.")
    assert "the exact value from the start is 2 for the optimal policy" in checks.details(results)


@pytest.fixture(scope="module")
def pays(tmp_path_factory):
    (file := tmp_path_factory.mktemp("plugins") / "pays.py").write_text(PAYS)
    return lambda steps=100, runs=5, agent=None, **settings: results_of(
        {"kind": "pays", "means": [1, 0], **settings}, {"a": agent or epsilon(0.1)}, [file], runs, steps=steps
    )


@pytest.mark.parametrize(("runs", "steps", "noise"), [(1, 100, 0), (2, 100, 1), (5, 10, 0), (29, 100, 1), (100, 1, 1)])
def test_a_bandit_that_pays_more_than_its_best_mean_is_flagged(pays, runs, steps, noise):
    results = pays(steps, runs, fixed=7, noise=noise)
    (warning,) = checks.warnings(results)
    assert "beat an exact ceiling" in warning
    assert "No agent" not in checks.summary(results) + checks.details(results)


def test_a_ceiling_that_could_not_be_tested_says_so(pays):
    results = pays(steps=3, runs=2, fixed=7)
    assert checks.summary(results).startswith("We cannot tell")
    assert checks.summary(pays(share=1, noise=1)).startswith("No agent beat the best possible reward")


@pytest.mark.parametrize(
    "bandit",
    [noiseless(0.1, 0.1), noiseless(1, 1, noise=1), {"kind": "bernoulli_bandit", "means": [0.99, 0.99]}],
)
def test_agents_at_the_ceiling_are_not_flagged(bandit):
    for runs, steps in (1, 30), (8, 4), (200, 2):
        assert not list(checks.warnings(results_of(bandit, {"a": epsilon([0, 0.5])}, runs=runs, steps=steps)))
