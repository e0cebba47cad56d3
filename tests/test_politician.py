"""The verdicts on the second article."""

import copy

import numpy as np
import pytest

from helpers import POLITICIAN, epsilon
from reports import line_with, report_of, study_of, tables_of, unfolded
from rltestbed.studies import politician
from rltestbed.studies._slipped_sarsa import slipped_sarsa

REWARDS = np.array([-3.0, 4.2, 2.4, -1.6])
TO_HEALTHY = np.array([0.12, 0.92, 0.29, 0.46])


def study(epsilons=(0.25, 0.5), **keys):
    agents = {"eps": epsilon(list(epsilons), learner=["sarsa", "q_learning"], step_size={"start": 1, "power": 0.7})}
    entry = {"environment": POLITICIAN, "discount": 0.8, "steps": 20_000, "max_episode_steps": 20_000, "agents": agents}
    return study_of({"e": entry | {"appendix": "politician"} | keys}, runs_per_seed=50)


@pytest.fixture(scope="module")
def run():
    experiment = study().experiments["e"]
    return experiment, tables_of(experiment)


def verdicts(experiment, tables):
    return [each.verdict for each in politician.claims(experiment, tables)]


def test_the_conclusions_on_values_get_the_verdicts_that_theory_gives(run):
    """Q-learning reaches Q* under any rule that keeps exploring. SARSA's limit falls as ε grows."""
    assert list(run[1].claims.verdict[:3]) == ["holds", "holds", "fails"]


def test_every_verdict_on_values_turns_with_the_data(run):
    experiment, tables = run[0], copy.deepcopy(run[1])
    q = tables.q_values
    q["mean"] = q.optimal
    q["ci_high"] = q["mean"] + 0.01
    assert verdicts(experiment, tables)[:3] == ["fails", "holds", "holds"]
    q.loc[q.agent == "eps epsilon=0.5 learner=q_learning", ["mean", "ci_high"]] += 5
    assert verdicts(experiment, tables)[:3] == ["holds", "fails", "holds"]
    q["ci_high"] = q["mean"] + 10
    assert verdicts(experiment, tables)[:3] == ["undecided"] * 3
    q["ci_high"], q["verdict"] = q["mean"], "under-visited"
    assert verdicts(experiment, tables)[:3] == ["undecided"] * 3


@pytest.mark.parametrize(("slowest", "verdict"), [(150, "holds"), (200, "undecided"), (300, "fails")])
def test_equally_fast_means_within_a_factor_of_two(run, slowest, verdict):
    experiment, tables = run[0], copy.deepcopy(run[1])
    medians = np.array([100, 100, 100, slowest])
    tables.settling = tables.settling.assign(median=medians, ci_low=0.9 * medians, ci_high=1.1 * medians)
    assert verdicts(experiment, tables)[3] == verdict


def test_the_slip_has_the_fixed_point_of_its_linear_equations(run):
    """At ε = 0 it cheats after HEALTHY and is honest after CORRUPTED, whichever state it then enters."""
    chances = np.zeros((4, 4))
    for pair, action in enumerate([1, 1, 0, 0]):
        chances[pair, [action, 2 + action]] = TO_HEALTHY[pair], 1 - TO_HEALTHY[pair]
    assert slipped_sarsa(run[0], 0) == pytest.approx(np.linalg.solve(np.eye(4) - 0.8 * chances, REWARDS))


def test_the_section_leads_with_the_answer_to_the_authors_question(run):
    report = report_of(study(description="Does the rule matter?"), e=run[1])
    section = unfolded(report).partition("## e\n\n")[2]
    assert section.startswith("**Is the published SARSA a bug? Very probably.**")
    assert "They are 4.2 and 11.3 apart" in section  # 19.771 - 15.556, and 15.984 - 4.661
    assert "The likely slip is" in section
    assert "**Not so:** “SARSA's values differ only under the uniform rule”" in line_with("](#e)", report)


def test_the_slip_is_not_blamed_on_a_problem_that_it_does_not_fit():
    other = study(discount=0.3).experiments["e"]
    assert "does not fit clearly better" in politician.answer(other, None)
