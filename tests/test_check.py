"""The check's verdicts: right code passes, and each planted fault is named."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from correct_learners import CORRECT, data_frame, textbook
from faulty_learners import (
    DONE,
    EXPECTED,
    FAULTY,
    OLD_STATE,
    SARSA,
    UNMASKED,
    Q,
    bootstrap,
    each_episode,
    source,
    table,
    update,
)
from rltestbed import check
from rltestbed.checking.tables import as_table

SLOW = {"dict_of_pairs_with_an_optimistic_default", "expected_with_everything_decaying"}


def checked(folder, learner, *edits, **arguments):
    (folder / "mine.py").write_text(source(learner, *edits))
    return check(f"{folder / 'mine.py'}:train", learner, arguments=arguments)


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_learner_passes_on_every_seed(name):
    learner, function, step_size, discount = CORRECT[name]
    for seed in range(2 if name in SLOW else 20):
        result = check(function, learner, seed=seed)
        assert result, seed
        assert (result.measured["step_size"], result.measured["discount"]) == (step_size, discount)


def test_a_data_frame_is_a_table():
    assert check(data_frame, Q)


@pytest.mark.parametrize("name", FAULTY)
def test_a_faulty_learner_fails_by_its_faults(name, tmp_path):
    learner, faults, *edits = FAULTY[name]
    result = checked(tmp_path, learner, *edits)
    assert (result.verdict, set(result.faults)) == ("fails", set(faults.split()))
    for fault in result.findings:
        assert fault.evidence and fault.effect and fault.fix and fault.line.file.endswith("mine.py")
        assert "nan" not in str(fault)


@pytest.mark.parametrize(
    "name", ["old state", "old action", "argmax", "q_learning as sarsa", "sarsa as q_learning", "past the end", "done"]
)
def test_the_corrected_line_mends_the_file(name, tmp_path):
    learner, _, *edits = FAULTY[name]
    (fault,) = checked(tmp_path, learner, *edits).findings
    file = tmp_path / "mine.py"
    file.write_text(file.read_text().replace(fault.line.text.strip(), fault.fix))
    assert check(f"{file}:train", learner)


@settings(max_examples=8)
@given(st.sampled_from([SARSA, Q, EXPECTED]), st.integers(1, 100), st.integers(30, 100), st.integers(-20, 20))
def test_it_measures_any_settings(tmp_path_factory, learner, alpha, gamma, first):
    edit = table(f"np.full((16, 4), {first}.0)")
    result = checked(tmp_path_factory.mktemp("any"), learner, edit, alpha=alpha / 100, gamma=gamma / 100)
    assert result
    exploration = pytest.approx(0.2, abs=0.08)  # four standard errors
    wanted = {"step_size": alpha / 100, "discount": gamma / 100, "first_values": first, "exploration": exploration}
    assert result.measured == wanted


@pytest.mark.parametrize(
    ("caution", "edit"),
    [
        ("relies_on_terminal_row", UNMASKED),
        ("first_index_ties", ("random.choice(", "min(")),
        ("never_explores", ("epsilon=0.2", "epsilon=0")),
        ("other_discount", ("gamma * ", "")),
    ],
)
def test_a_caution_does_not_fail(caution, edit, tmp_path):
    result = checked(tmp_path, SARSA, edit)
    assert (result.verdict, result.cautions) == ("passes", [caution])


@pytest.mark.parametrize(
    ("words", "edit"),
    [
        ("constant step size", update("Q[s][a] += random.uniform(0.1, 0.5) * (target - Q[s][a])")),
        ("changes some rewards", ("N[s][a] += 1", "if terminated:\n                r = -1")),
        ("changes some rewards", ("N[s][a] += 1", "r = r / 10 - 0.01")),
        ("a way of its own", ("done = terminated", "s2 = s2 * 2 % 15; done = terminated")),
        ("Q never changed", ("alpha=0.1", "alpha=0")),
        ("discount of 0", ("gamma=0.9", "gamma=0")),
    ],
)
def test_it_says_what_would_let_it_tell(words, edit, tmp_path):
    result = checked(tmp_path, SARSA, edit)
    assert result.verdict == "untested" and words in str(result) and "fix:" in str(result)


def test_exploring_only_among_the_other_actions_is_no_fault(tmp_path):
    others = "random.randrange(len(row))", "random.choice([a for a in range(4) if a != np.argmax(row)])"
    assert checked(tmp_path, Q, others, each_episode("epsilon = 0.995**episode"))


def test_a_few_episodes_are_enough(tmp_path):
    assert checked(tmp_path, SARSA, episodes=3)
    assert checked(tmp_path, SARSA, OLD_STATE, episodes=10).faults == ["chooses_from_old_state"]


def test_the_evidence_can_be_worked_by_hand(tmp_path):
    (fault,) = checked(tmp_path, Q, bootstrap("np.argmax(Q[s2])")).findings
    _, formula, expected = fault.expected.split(" = ")
    assert eval(formula.replace("×", "*")) == pytest.approx(float(expected), abs=2e-3)
    row = eval(fault.evidence.splitlines()[1].partition(" = ")[2])
    old, _, reward, _, best, _ = map(float, re.findall(r"-?[\d.]+", formula))
    assert best == max(row)
    found = float(re.search(r"= (\S+),", fault.found)[1])
    assert found == pytest.approx(old + 0.1 * (reward + 0.9 * np.argmax(row) - old), abs=2e-3)


def test_a_result_is_an_assertion_and_displays(tmp_path):
    assert check(textbook, SARSA).verdict == "passes"
    result = checked(tmp_path, SARSA, DONE, ("r if done", "r if done and 1 < 2"))
    with pytest.raises(AssertionError, match=r"cut_off_as_end at mine.py:30: it treats a time limit .* fix: target"):
        assert result
    assert "1 &lt; 2" in result._repr_html_() and "\n" not in result.summary


@given(st.lists(st.lists(st.floats(-9, 9), min_size=2, max_size=2), min_size=3, max_size=3))
def test_every_form_of_a_table_reads_the_same(rows):
    pairs = {(s, a): value for s, row in enumerate(rows) for a, value in enumerate(row)}
    nested = {s: dict(enumerate(row)) for s, row in enumerate(rows)}
    for form in rows, np.array(rows), dict(enumerate(rows)), pairs, nested, ([1.0, 2.0, 3.0], rows), {"Q": pairs}:
        assert as_table(form, 3, 2).tolist() == rows


def test_what_is_no_table():
    for returned in None, 3.5, "Q", [1, 2, 3], {0: 1, 1: 0, 2: 1}, np.zeros((2, 3)), ({}, []):
        assert as_table(returned, 3, 2) is None
    assert as_table((np.full((1, 2), 7), [[0.5, 1]]), 1, 2).tolist() == [[0.5, 1]]  # not the counts
