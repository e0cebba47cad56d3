"""CSV files as spreadsheets save them, and bandits from data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import GREEDY, agrees, experiment_of, runs_of, table_of
from rltestbed import StudyError, simulate
from rltestbed.environments.kinds.data_bandit import DataBandit
from rltestbed.environments.kinds.mdp import WrittenMdp

CLEAN = "state,action,to,probability,reward\nnew,run,new,0.25,1200.5\nnew,run,usé,0.75,-3\nusé,sell,,1,0\n"
WRITTEN = {
    "new": {
        "run": [{"to": "usé", "probability": 0.75, "reward": -3}, {"to": "new", "probability": 0.25, "reward": 1200.5}]
    },
    "usé": {"sell": {"to": None}},
}
CLICKS = "red,blue\n1,0\n1,0\n0,1\n1,0\n1,0\n0,0\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return str(tmp_path / "data.csv")

    return save


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "Machines, 2024,,,\n\n" + CLEAN.replace("\n", ",,\n") + ",,,,,,\n\n",
        CLEAN.replace("state,action,to,probability,reward", "State,Action,Next state,Prob,Reward ($)"),
        CLEAN.replace("0.25", "25%").replace("0.75", "3/4").replace("1200.5", '"$1,200.50"').replace("-3", "($3)"),
        CLEAN.replace("-3", "−3").replace(",,1,0", "").replace("run,usé", "run,use\u0301"),
        CLEAN.replace("reward", "reward,note").replace("-3", '-3,"it wears,\nslowly"'),
        "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
        CLEAN.replace("usé,sell", CLEAN.splitlines()[0] + "\nusé,sell"),
    ],
)
def test_a_spreadsheets_csv_is_the_clean_one(saved, text):
    ours, written = (table_of({"kind": "mdp", "transitions": each, "start": "new"}) for each in (saved(text), WRITTEN))
    assert (ours.digest, ours.pair_names) == (written.digest, written.pair_names)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (CLEAN.replace("0.75", "0.7"), "row 2: state 'new', action 'run': the probabilities sum to 0.95"),
        ("Title\n\n" + CLEAN.replace("-3", "#REF!"), "row 5: '#REF!' in column 'reward' is not a number"),
        (CLEAN.replace("-3", "nan"), "row 3: 'nan'"),
        (CLEAN.replace("run,usé", "run,use"), "row 3: state 'use' has no transitions.*Did you mean 'usé'"),
        (CLEAN.replace("\nusé,sell", "\n\n,sell"), "row 5: its 'state' is empty"),
        (CLEAN.replace("0.25", "0,25"), "row 2: '1200.5' is in column 6, which has no heading"),
        (CLEAN.replace("reward", "rewrd"), "Did you mean 'reward'"),
        (CLEAN.replace(",to,", ",too,"), "no column 'to'"),
        (CLEAN + "New,idle,new,1,5", "row 5: nothing leads to state 'New'"),
        ('state,action,to,reward\na,go,,"1,200"', "row 2: '1,200' in column 'reward' could be 1200 or 1.2"),
        ("state;action;to;reward\na;go;;1.200", "could be 1.2 or 1200"),
        ("state,action,to\n", "no rows"),
        ("", "no rows"),
    ],
)
def test_a_fault_names_its_row_and_cause(saved, text, words):
    with pytest.raises(StudyError, match=words):
        WrittenMdp.parse({"transitions": saved(text)})


def test_another_encoding_is_refused_by_row(saved):
    with pytest.raises(StudyError, match="row 3: this is not UTF-8"):
        WrittenMdp.parse({"transitions": saved(CLEAN, "cp1252")})


def test_names_stay_as_typed(saved):
    text = "state,action,to\nNA,1.10,007\n007,no,7\n7,None,"
    assert WrittenMdp.parse({"transitions": saved(text)}).whole_table.pair_names == [
        ("007", "no"),
        ("7", "None"),
        ("NA", "1.10"),
    ]


def test_numbered_states_survive_pandas_floats(saved):
    frame = pd.DataFrame({"state": [0, 1], "action": 0, "to": [1, None]})
    for transitions in frame, saved(frame.to_csv()):
        assert WrittenMdp.parse({"transitions": transitions}).whole_table.to.tolist() == [1, -1]


@given(st.integers(0, 10**6), st.integers(1, 15))
def test_the_order_of_the_rows_changes_nothing(seed, states):
    rng = np.random.default_rng(seed)
    rows = {"state": np.arange(states).repeat(6), "action": [0, 0, 0, 1, 1, 1] * states}
    rows |= {"to": rng.integers(states, size=6 * states), "reward": rng.integers(2, size=6 * states)}
    frame = pd.DataFrame(rows | {"probability": rng.dirichlet([1] * 3, 2 * states).ravel()})
    first, second = (
        WrittenMdp.parse({"transitions": f}).whole_table for f in (frame, frame.sample(frac=1, random_state=rng))
    )
    assert first.digest == second.digest
    assert first.probability @ first.reward == pytest.approx(frame.probability @ frame.reward)


def test_replayed_clicks(saved):
    bandit = {"kind": "data_bandit", "data": saved(CLICKS), "replay": True}
    tables = simulate(bandit, {"greedy": GREEDY | {"warmup_pulls": 1}}, steps=6, seeds=1, runs_per_seed=20)
    assert tables.pulls.set_index("arm")["mean"].to_dict() == {"red": 5, "blue": 1}
    assert tables.runs.reward.tolist() == pytest.approx([3 / 6] * 20)
    assert tables.runs.regret.tolist() == pytest.approx([4 / 6 - 1 / 6] * 20)
    with pytest.raises(StudyError, match="only 6 rows"):
        experiment_of(bandit, GREEDY, steps=7)


def test_a_pull_draws_one_of_its_arms_values():
    log = pd.DataFrame({"ad": ["b", "a", "b", "b"], "paid": [0, 100, 1, 5], "when": pd.date_range("2020", periods=4)})
    paid = runs_of({"kind": "data_bandit", "data": log, "arm": "ad", "reward": "paid"}, GREEDY, 3000, steps=1)["reward"]
    assert set(paid) == {0, 1, 5, 100}
    assert all(agrees(paid == value, chance) for value, chance in {0: 1 / 6, 5: 1 / 6, 100: 1 / 2}.items())


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (CLICKS, {}),
        ("Clicks in March,\n,\n" + CLICKS.replace("1", "TRUE").replace("0", "FALSE"), {}),
        (CLICKS.replace(",", ";").replace("1", "1,0"), {}),
        (CLICKS.replace("blue\n1,0", "blue,Notes\n1,0,rainy day"), {}),
        (CLICKS + "NA,\n,", {}),
        ("day,blue,red\n" + "".join(f"x,{row[::-1]}\n" for row in CLICKS.split()[1:]), {"arms": ["red", "blue"]}),
        (
            pd.DataFrame({"red": [1, 1, 0, 1, 1, 0], "blue": [0, 0, 1, 0, 0, 0]}).melt().to_csv(),
            {"arm": "variable", "reward": "value", "arms": ["red", "blue"]},
        ),
    ],
)
def test_clicks_in_any_layout(saved, text, keys):
    bandit = DataBandit.parse({"data": saved(text), **keys})
    assert (bandit.arm_names(), bandit.opening().centers) == (["red", "blue"], [4 / 6, 1 / 6])
    assert bandit.pays_binary()


@pytest.mark.parametrize(
    ("text", "keys", "words"),
    [
        (CLICKS + "4,1", {}, "row 8: it is the total"),
        (CLICKS + "Total,", {}, "row 8: 'Total'"),
        (",a,b\n1,1,0\n2,1,1\nTotal,2,1\nAverage,1,0.5", {}, "row 4: 'Total' is a summary"),
        ("day,a,b\nMon,1,0\nTue,1,1\nMean:,1,0.5", {"arms": ["a", "b"]}, "row 4: 'Mean:' is a summary"),
        ("a,b,Average\n1,0,0.5", {}, "'Average' does not look like an arm"),
        (CLICKS[9:], {}, "Add a header"),
        ("round,a,b\n1,0,1", {}, "'round' does not look like an arm"),
        ("ad,click\nred,1", {}, "for a log name two columns"),
        ("a,b\n1,\n,1", {}, "row 2: its 'b' is empty"),
        ("a,b\n1,0\n,1", {"replay": True}, "row 3: its 'a' is empty"),
        ("a,a\n1,0", {}, "two columns called 'a'"),
        ("ad,click\nred,1\nRed,0", {"arm": "ad", "reward": "click"}, "row 3: arm 'Red'"),
        ("ad,click\nred,1\nｒｅｄ.,0", {"arm": "ad", "reward": "click"}, "row 3: arm"),
        ("ad,click\nred,1", {"arm": "ad", "reward": "clicks"}, "Did you mean 'click'"),
        ("ad,click\nred,1", {"arm": "ad", "reward": "click", "replay": True}, "a column for each arm"),
    ],
)
def test_what_could_be_misread_as_arms_is_refused(saved, text, keys, words):
    with pytest.raises(StudyError, match=words):
        DataBandit.parse({"data": saved(text), **keys})


def test_a_data_frames_row_of_means_is_refused():
    frame = pd.DataFrame({"a": [1.0, 0.0], "b": [1.0, 1.0]})
    frame.loc["mean"] = frame.mean()
    with pytest.raises(StudyError, match="'mean' is a summary"):
        DataBandit.parse({"data": frame})


def test_the_contents_count_in_the_identity_and_the_names_do_not(saved):
    first, renamed, edited = (
        DataBandit.parse({"data": saved(text)})
        for text in (CLICKS, CLICKS.replace("red", "green"), CLICKS.replace("0,0", "0,1"))
    )
    assert first.identity() == renamed.identity() != edited.identity()
    assert first.recorded() != renamed.recorded()
