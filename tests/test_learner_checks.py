"""The test of each learner of the user's, on problems that are solved exactly."""

import runpy

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import CLIFF, PROJECT, epsilon, experiment_of
from rltestbed.analysis.convergence import convergence
from rltestbed.analysis.learner_checks import checks_table
from rltestbed.analysis.trials import check_learner

PLANTED = PROJECT / "tests/data/planted_faults.py"
NUMBERS = {name: value for name, value in runpy.run_path(str(PLANTED)).items() if name.isupper()}
FAULTS = [name for name, number in NUMBERS.items() if number > 0]
Q_LEARNING = """
import numpy as np
def train(env, episodes, discount, rng):
    q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(episodes):
        (s, _), over = env.reset(), False
        while not over:
            a = rng.choice(np.flatnonzero((q[s] == q[s].max()) | (rng.random() < 0.2)))
            following, reward, ended, cut_off, _ = env.step(a)
            q[s, a] += 0.5 * (reward + discount * q[following].max() * (not ended) - q[s, a])
            s, over = following, ended or cut_off
    return q
"""


def checks(agent, plugin=PLANTED, **keys):
    return checks_table(experiment_of(CLIFF, agent, plugins=[plugin], **{"episodes": 500, "discount": 1} | keys))


def planted(learner, fault, **more):
    return epsilon(0.1, learner=learner, fault=NUMBERS[fault], step_size=0.5) | more


@pytest.mark.parametrize("learner", ["planted_sarsa", "planted_q"])
def test_every_planted_fault_fails(learner):
    found = checks(planted(learner, "CORRECT") | {"fault": [NUMBERS[name] for name in FAULTS]})
    assert dict(zip(FAULTS, found.verdict, strict=True)) == dict.fromkeys(FAULTS, "fails")


@pytest.mark.parametrize(
    ("learner", "twin"),
    [("planted_sarsa", "CORRECT"), ("planted_sarsa", "EXPECTED"), ("planted_q", "CORRECT"), ("planted_q", "AVERAGED")],
)
def test_a_correct_twin_passes(learner, twin):
    assert checks(planted(learner, twin)).verdict.tolist() == ["passes"]


def test_a_correct_but_very_slow_learner_is_not_flagged():
    ((_, verdict, detail),) = checks(planted("planted_q", "SLOW")).itertuples(index=False)
    assert (verdict, "may only be slow" in detail) == ("untested", True)


@pytest.mark.parametrize(
    ("fault", "verdict", "words"),
    [
        ("NO_BOOTSTRAP", "fails", "does not bootstrap"),
        ("OTHER_LIMIT", "fails", "It learns Q* instead"),
        ("CORRECT", "passes", "its own policy's values"),
    ],
)
def test_the_verdict_does_not_depend_on_the_experiments_step_size_rule_or_length(fault, verdict, words):
    usual = checks(planted("planted_sarsa", fault))
    hopeless = checks(planted("planted_sarsa", fault, step_size=[1e-6, 1], epsilon=0), episodes=1)
    assert usual.verdict.tolist() == [verdict]
    assert words in usual.detail[0]
    assert hopeless.detail.tolist() == [usual.detail[0]] * 2


def test_the_evidence_gives_the_value_found_and_the_exact_one():
    # In state b, action 1 costs 2 and leads to a, whose best path pays 1.5, 3 and 4.5: -2 + 0.8 · 6.78.
    assert "Q(b, 1) is -2 and should be 3.42" in checks(planted("planted_q", "NO_BOOTSTRAP")).detail[0]


def test_a_learner_that_declares_no_limit_is_untested(tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "from rltestbed import Learner\n"
        "class Mine(Learner):\n"
        "    name, on_policy = 'mine', None\n"
        "    share: float\n"
        "    def bootstrap(self, step, rule, rng):\n"
        "        return self.share * step.next_state.best()\n"
    )
    found = checks(epsilon(0.1, learner="mine", share=[1, 0.5], step_size=0.5), file)
    assert found.verdict.tolist() == ["untested", "untested"]
    assert ["It seems to aim at Q*" in detail for detail in found.detail] == [True, False]


def test_a_learner_that_needs_another_rule_is_untested(tmp_path):
    (file := tmp_path / "mine.py").write_text(
        "from rltestbed import Learner\n"
        "class Mine(Learner):\n"
        "    name = 'mine'\n"
        "    def bootstrap(self, step, rule, rng):\n"
        "        return step.next_state.best() + 0 * rule.temperature.start\n"
    )
    found = checks({"learner": "mine", "explore": "softmax", "temperature": 1, "step_size": 0.5}, file)
    assert found.verdict.tolist() == ["untested"]
    assert found.detail[0].startswith("It did not run on the test's problems: mine.py")


def test_built_in_learners_have_no_rows():
    found = checks(epsilon(0.1, learner="sarsa", step_size=0.5))
    assert (len(found), list(found)) == (0, ["agent", "verdict", "detail"])


@pytest.mark.parametrize(
    ("agent", "verdicts"),
    [
        ({"algorithm": "shown", "fault": [0, 1, 2, 3]}, ["passes", *["fails"] * 3]),
        ({"algorithm": "shown", "epsilon": [0, 1]}, ["untested", "passes"]),
        ({"algorithm": "shown", "alpha": 1e-7}, ["untested"]),
        ({"algorithm": "hidden", "fault": [0, 1]}, ["passes", "untested"]),
    ],
)
def test_a_whole_algorithm_fails_only_where_its_settings_are_no_excuse(agent, verdicts):
    assert checks(agent, PLANTED.with_name("planted_algorithms.py"), discount=0.9).verdict.tolist() == verdicts


@pytest.mark.parametrize(
    "agent",
    [
        {"learner": "monte_carlo"},
        {"learner": "dyna_q", "planning_steps": 1},
    ],
)
def test_learners_of_other_kinds_pass_too(agent):
    ((job,),) = experiment_of(CLIFF, epsilon(0.1, step_size=0.5, **agent), episodes=1, discount=1).jobs.values()
    assert check_learner(job.setup).verdict == "passes"


def test_a_plain_function_is_held_to_the_learner_that_it_names(tmp_path):
    (file := tmp_path / "mine.py").write_text(Q_LEARNING)
    for learner, verdict in ("q_learning", "passes"), ("sarsa", "fails"), (None, "untested"):
        agent = {"python": f"{file}:train"} | ({"learner": learner} if learner else {})
        assert checks_table(experiment_of(CLIFF, agent, episodes=5, discount=1)).verdict.tolist() == [verdict]


def outcomes(errors_at, trials, seed):
    rng = np.random.default_rng(seed)
    lengthen = lambda: (errors_at(8**i, rng.standard_normal((20, 12))) for i in range(4))  # noqa: E731
    return [convergence(lengthen(), tolerance=1).outcome for _ in range(trials)]


def test_errors_at_the_very_tolerance_seldom_fail():
    assert outcomes(lambda n, noise: 1 + noise / n**0.4, 500, seed=0).count("missed") <= 2  # 1 in 1,000 at most


@settings(max_examples=40, derandomize=True, deadline=None)
@given(first=st.floats(2, 1000), power=st.floats(0.05, 1), noise=st.floats(0, 0.1), seed=st.integers(0, 99))
def test_an_error_that_fades_never_fails_and_one_that_stays_does(first, power, noise, seed):
    assert outcomes(lambda n, z: first * (1 + noise * z / 10) / n**power, 1, seed) != ["missed"]
    assert outcomes(lambda n, z: first * (1 + noise * z / n**0.4), 1, seed) == ["missed"]
