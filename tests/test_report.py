"""What the report says. On noiseless arms (1, 0), ε-greedy that starts at 0 and has found the first earns 1 - ε/2."""

import math
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import GREEDY, PROJECT, epsilon, mdp, noiseless
from reports import line_with, report_of, study_of, tables_of, unfolded
from rltestbed.core.errors import StudyError
from rltestbed.core.numbers import estimate, number

AGENTS = {"random": epsilon(1), "careful": epsilon(0.2), "bold": epsilon(0.6)}
RACE = {"environment": noiseless(1, 0), "steps": 400, "agents": AGENTS}
STAY_OR_END = mdp({"A": {"stay": [{"to": "A", "reward": -1}], "go": [{"to": "end"}]}})
SARSA = {"learner": "sarsa", "step_size": 0.5, **epsilon(0.1)}


def race(**keys):
    return report_of(study_of({"e": RACE | keys}))


def answer(**keys):
    return line_with("**Answer.**", race(**keys))


def test_the_winner_and_the_runner_up_are_named_with_their_scores():
    report = race()
    found = re.search(r"\*careful\* has the highest reward per step: (.+), against (.+) for .* \*bold\*\.", report)
    assert [float(score) for score in found.groups()] == pytest.approx([0.9, 0.7], abs=0.02)
    assert line_with("](#e)", report).endswith("*careful* has the highest reward per step.")
    rows = re.findall(r"^\| ([\w ]+) \| (\*\*)?\d", unfolded(report), re.MULTILINE)
    assert rows == [("careful", "**"), ("bold", ""), ("random", ""), ("Best possible", ""), ("Random play", "")]


def test_where_less_is_better_the_least_wins():
    assert "*careful* has the lowest regret" in answer(metric="regret")


def test_no_winner_is_named_where_the_runs_cannot_tell():
    close = race(agents={"a": epsilon(0.5), "b": epsilon(0.5002), "c": epsilon(1)})
    assert re.search(r"are too close to call\. Next comes \*c\*", close)
    assert "No agent clearly has" in line_with("](#e)", close)
    assert "| **" not in unfolded(close)
    assert "*a* and *b* tie for" in answer(agents={"a": epsilon(0.5), "b": epsilon(0.5)})
    assert "one run cannot tell" in answer(seeds=1, runs_per_seed=1)


def test_few_runs_make_a_winner_provisional():
    few = race(runs_per_seed=10)
    assert "only 20 runs" in line_with("](#e)", few)
    assert "provisional" in line_with("**Answer.**", few)
    assert "provisional" not in answer()


def test_a_tuned_agent_is_named_only_if_there_are_seeds_to_score_it_on():
    tuned = {"agents": {"a": epsilon([0.2, 0.6]), "b": epsilon([0.8, 1])}, "tune": "reward"}
    report = race(**tuned)
    assert "best setting, *a, ε = 0.2* has the highest" in report
    assert "beyond those tried for *a* (ε = 0.2) and *b* (ε = 0.8)" in report
    assert "No best setting is named" in answer(**tuned, seeds=[0, 2])


def test_vary_makes_one_section_with_a_winner_for_each_value():
    """Ten pulls of each arm cost 10 in all, which only a long run repays. The other agent earns about 0.8."""
    agents = {"hasty": epsilon(0.4, initial_value=1), "thorough": GREEDY | {"warmup_pulls": 10}}
    claims = [{"text": "Haste pays", "agent": "hasty", "beats": "thorough"}]
    entry = {"environment": noiseless(1, 0), "agents": agents, "claims": claims}
    report = report_of(study_of({"e": entry | {"vary": {"steps": [20, 400, 800]}}}))
    said = "*thorough* has the highest reward per step at steps = 400 and 800. *hasty* does at steps = 20."
    assert line_with("**Answer.**", report).endswith(said)
    assert line_with("| 400 |", report).startswith("| 400 | 0.80 | **0.9")
    assert "**Not so:** “Haste pays” (at steps = 400 and steps = 800)" in line_with("](#e)", report)


def test_each_claim_is_worded_once_and_only_those_that_hold_are_stated():
    claims = {
        "Care beats chance": {"agent": "careful", "beats": "random"},
        "Chance beats boldness": {"agent": "random", "beats": "bold"},
        "Boldness earns over a half": {"agent": "bold", "above": 0.5},
        "Chance earns just a half": {"agent": "random", "near": 0.5, "within": 1e-4},
    }
    report = race(claims=[{"text": text} | claim for text, claim in claims.items()])
    assert [report.count(text) for text in claims] == [1, 1, 1, 1]
    stated, failed, undecided = re.split(r" \*\*(?:Not so|Undecided):\*\* ", line_with("](#e)", report))
    assert stated.endswith("(#e): Care beats chance.")
    assert re.match(r"“Chance beats boldness” \(measured: lead of -0\.(19|20)", failed)
    assert undecided.startswith("“Chance earns just a half”")
    assert "Of 4 claims put to the test, 2 hold, 1 fails and 1 is undecided." in report


def test_warnings_come_first_and_only_when_there_is_cause():
    learning = {"environment": STAY_OR_END, "discount": 0.5, "episodes": 20, "agents": {"mine": SARSA}}
    overflowing = RACE | {"environment": noiseless(1.7e308, 1.7e308), "agents": {"huge": epsilon(0.1)}}
    study = study_of({"fine": RACE, "learning": learning, "overflowing": overflowing}, description="About it")
    tables = tables_of(study.experiments["learning"])
    tables.checks = pd.DataFrame([{"agent": "mine", "verdict": "fails", "detail": "It never bootstraps."}])
    report = report_of(study, learning=tables)
    top = report[: report.index("About it")]
    assert re.search(
        r"## Warnings\n\n- \[learning\].*\*mine\*.*It never bootstraps\.\n- \[overflowing\].*Overflow", top
    )
    assert "(#fine)" not in top
    assert report.count("It never bootstraps.") - report.count("| It never bootstraps.") == 1
    assert report.count("Read the [warnings]") == 2
    assert "Warnings" not in race()


def test_a_bandit_that_pays_more_than_its_best_mean_is_flagged():
    study = study_of({"e": RACE})
    generous = study_of({"e": RACE | {"environment": noiseless(7, 6)}}).experiments["e"]
    tables = tables_of(generous)
    tables.references = tables_of(study.experiments["e"]).references
    assert re.search(r"## Warnings\n\n- \[e\].*Possible fault.*\*careful\*", report_of(study, e=tables))


def test_an_agent_without_the_ranking_metric_is_left_out_and_said_to_be():
    agents = {"a": SARSA, "b": SARSA | {"step_size": 0.01}, "tableless": SARSA | {"step_size": 1}}
    entry = {"environment": STAY_OR_END, "discount": 0.5, "episodes": 200, "agents": agents, "metric": "q_error"}
    study = study_of({"e": entry})
    tables = tables_of(study.experiments["e"])
    tables.summary = tables.summary[(tables.summary.agent != "tableless") | (tables.summary.metric != "q_error")]
    report = report_of(study, e=tables)
    assert re.search(r"\*a\* has the lowest .* That leaves out \*tableless\*", line_with("**Answer.**", report))
    assert line_with("| tableless |", report).startswith("| tableless | n/a |")


def test_named_arms_are_named():
    environment = {"kind": "gaussian_bandit", "means": {"red": 0, "blue": 1}, "noise": 0}
    said = answer(environment=environment, agents={"a": GREEDY | {"warmup_pulls": 40}, "b": epsilon(1)})
    assert "*a* gives 90% of its pulls to “blue”." in said


def test_the_set_up_gives_the_means_before_and_after_a_change():
    report = race(environment=noiseless(1, 0, changes=[{"at": 101, "means": [0, 2]}]))
    assert "The means start at 1 and 0. They change at step 101 to (0, 2)." in report
    assert "Q-value" not in report


def test_experiments_are_grouped_into_parts_in_the_order_of_the_config():
    small = RACE | {"steps": 5}
    experiments = {"x": small | {"part": "Later"}, "y": small | {"part": "Sooner"}, "z": small | {"part": "Later"}}
    report = report_of(study_of(experiments | {"alone": small}, parts={"Sooner": "It comes first.", "Later": None}))
    headings = ["## Findings", "## alone", "## Sooner", "### y", "## Later", "### x", "### z"]
    assert re.findall(r"^##.*", report, re.MULTILINE)[:-1] == headings
    assert report.count("It comes first.") == 1


def test_an_appendix_adds_its_text_finding_and_claims(tmp_path):
    (notes := tmp_path / "notes.py").write_text(
        "def write(experiment, tables): return f'### Mine\\n\\n{len(tables.runs)} runs.'\n"
        "def finding(experiment, tables): return 'It **works**.'\n"
        "def claims(experiment, tables): yield 'All is well', 'a guess', 'nothing', 'fails'\n"
    )
    report = race(appendix=str(notes))
    assert "### Mine\n\n600 runs." in unfolded(report)
    assert line_with("](#e)", report).endswith("It **works**. **Not so:** “All is well” (measured: nothing).")
    (bad := tmp_path / "bad.py").write_text("def write(experiment, tables): return 3\n")
    with pytest.raises(StudyError, match=r"bad\.py: `write` must return text"):
        race(appendix=str(bad))


def test_the_committed_report_is_short_enough_to_finish():
    report = (PROJECT / "results/report.md").read_text(encoding="utf-8")
    assert len(unfolded(report).split()) < 7_000  # which counts even a table's bars as words


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (estimate(1.3481, 1.324, 1.3722), "1.35 ± 0.02"),
        (estimate(4578.4, 4513.4, 4643.4), "4,578 ± 65"),
        (estimate(0.936844, 0.9368, 0.936888), "0.937"),
        (estimate(-0.00002769, -0.00002845, -0.00002693, scale=0.94), "0"),
        (estimate(0, 0, 0.168, share=True), "0% (0% to 17%)"),
        (number(0.9974, share=True, digits=2), "99.7%"),
        (number(-math.inf), "-∞"),
        (number(1.2345e-12), "1.23e-12"),
        (number(-1.3e-17), "0"),
    ],
)
def test_numbers_are_rounded_as_a_person_would(written, expected):
    assert written == expected


@given(st.floats(-1e300, 1e300, allow_subnormal=False), st.floats(0, 1e300, allow_subnormal=False))
def test_a_written_number_is_within_its_last_digit_or_its_interval(value, half_width):
    written = float(number(value, half_width).replace(",", ""))
    assert abs(written - value) <= max(0.0051 * abs(value), half_width, 1e-14)
