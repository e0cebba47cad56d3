"""Problems as people bring them, through `solve` and its command."""

import io
import itertools
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from quantecon.markov import DiscreteDP
from scipy import sparse

from helpers import PROJECT, table_of
from rltestbed import StudyError, solve
from rltestbed.cli import main

FOREST = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
FOREST_REWARDS = np.array([[0, 0], [0, 1], [4, 2]])
MACHINE = "state,action,to,probability,reward\ngood,careful,good,0.5,5\ngood,careful,worn,0.5,5\n"
MACHINE += "good,rush,worn,1,10\nworn,idle,worn,1,-1\n"
LAKE = "SFFF FHFH FFFH HFFG"
CORNERS = {"kind": "gridworld", "map": ["G...", "....", "....", "...G"]}


def arrays(probabilities=FOREST, rewards=FOREST_REWARDS, **more):
    return {"kind": "mdp", "probabilities": probabilities, "rewards": rewards, **more}


@pytest.mark.parametrize(
    "forest",
    [
        arrays(),
        arrays(FOREST.tolist(), FOREST_REWARDS.tolist()),
        arrays(FOREST.swapaxes(0, 1)),
        arrays(FOREST.astype(np.float32), FOREST_REWARDS.T),
        arrays(rewards=FOREST_REWARDS.T[..., None].repeat(3, axis=2)),
        arrays([sparse.csr_array(each) for each in FOREST]),
    ],
)
def test_the_forest(forest):
    solution = solve(forest, discount=0.9)
    assert solution.values.to_dict() == pytest.approx({"0": 26.244, "1": 29.484, "2": 33.484}, rel=1e-6)
    assert solution.policy.idxmax(axis=1).tolist() == ["0", "0", "0"]


def test_an_npz_file_may_hold_the_start_and_the_terminal_states(tmp_path):
    np.savez(file := tmp_path / "walk.npz", P=np.eye(3)[None, [1, 2, 2]], R=[1, 2, 0], start=[1, 0, 0], terminal=[2])
    solution = solve({"kind": "mdp", "file": file}, discount=1)
    assert (solution.values.tolist(), solution.start_value) == ([3, 2, 0], 3)
    assert table_of({"kind": "mdp", "file": str(file), "start": 1}).states == ["1"]


@given(st.integers(0, 10**6), st.integers(1, 12), st.integers(1, 4), st.booleans())
def test_arrays_agree_with_quantecon(seed, states, actions, swap):
    rng = np.random.default_rng(seed)
    chances, rewards = rng.dirichlet(np.ones(states), (states, actions)), rng.normal(size=(states, actions))
    rewards[:, 1:][rng.random((states, actions - 1)) < 0.3] = -np.inf
    problem = arrays(chances.swapaxes(0, swap * 1), rewards, axes="action_first" if swap else "state_first")
    assert solve(problem, 0.9).values.tolist() == pytest.approx(DiscreteDP(rewards, chances, 0.9).solve().v)


@pytest.mark.parametrize(
    ("environment", "words"),
    [
        (arrays(np.ones((2, 2, 2)) / 2, [0, 1]), "'axes' is required"),
        (arrays(axes="state_first"), "does not fit state_first"),
        (arrays(rewards=[1, 2]), r"rewards: the shape is \(2,\)"),
        (arrays(FOREST * 0.5), "state '0', action '0': the probabilities sum to 0.5"),
        (arrays(terminal=2), "would never be paid"),
        (arrays(FOREST * [[1], [1], [0]]), "state '2' offers no action"),
        (arrays([[[1, 0], [1]]]), "equal length"),
        (arrays(start=7), "state '7'"),
        ({"kind": "mdp", "file": "nowhere.npz"}, "no file nowhere.npz"),
        ({"kind": "mdp"}, "give one of"),
        ({"kind": "mdp", "transitions": {(0, 1): {"go": {"to": None}}}}, r"must be text, not '\(0, 1\)'"),
        ({"kind": "bernoulli_bandit", "arms": 2}, "this is a bandit"),
    ],
)
def test_what_is_no_mdp_is_refused(environment, words):
    with pytest.raises(StudyError, match=words):
        solve(environment, 0.9)


def test_only_an_agent_needs_a_start():
    with pytest.raises(StudyError, match="'start' is required"):
        table_of(arrays())


def test_the_machine_from_a_file_and_from_a_data_frame(tmp_path):
    (file := tmp_path / "machine.csv").write_text(MACHINE)
    for transitions in file, pd.read_csv(file), pd.read_csv(file).set_index(["state", "action"]):
        solution = solve({"kind": "mdp", "transitions": transitions}, discount=0.95)
        assert solution.values.to_dict() == pytest.approx({"good": -8.571429, "worn": -20})
        assert solution.q.loc["good"].tolist() == pytest.approx([-8.571429, -9, np.nan], nan_ok=True)
        assert solution.policy.to_numpy().tolist() == [[1, 0, 0], [0, 0, 1]]


def test_russell_and_norvigs_grid():
    grid = {"kind": "gridworld", "map": ["...G", ".#.X", "S..."], "slip": 0.2, "step_reward": -0.04}
    solution = solve(grid | {"goal_reward": 0.96, "cells": {"X": {"reward": -1.04, "ends": True}}}, discount=1)
    assert solution.values["2,0"] == solution.start_value == pytest.approx(0.705308, abs=1e-6)
    assert solution.policy.idxmax(axis=1)[["2,0", "2,1", "2,2", "2,3"]].tolist() == ["up", "left", "left", "left"]
    assert "X" in [text.get_text() for text in solution.plot().axes[0].texts]


@pytest.mark.parametrize("desc", [LAKE.split(), LAKE, LAKE.replace(" ", "\n") + "\n"])
def test_the_lake_as_a_grid_is_gymnasiums(desc):
    ours = solve({"kind": "gridworld", "map": desc, "slip": 2 / 3, "step_reward": 0, "goal_reward": 1}, 0.99)
    theirs = solve({"kind": "gymnasium", "id": "FrozenLake-v1", "options": {"desc": desc}}, 0.99)
    assert ours.start_value == pytest.approx(0.542026, abs=1e-6)
    assert ours.values.tolist() == pytest.approx(theirs.values.tolist())
    assert ours.q[["left", "down", "right", "up"]].to_numpy() == pytest.approx(theirs.q.to_numpy())
    assert theirs.environment.picture() == LAKE.split()
    assert theirs.environment.marks() == ours.environment.marks() == {"G": (1, True), "H": (0, True)}
    assert theirs.environment.state_count() == 16


def test_a_uniform_policy_between_two_corners():
    assert solve(CORNERS, discount=1, policy="uniform").values[:4].tolist() == pytest.approx([0, -14, -20, -22])


def test_a_policy_may_be_given_in_any_usual_form(tmp_path):
    best = solve(CORNERS, 1)
    (file := tmp_path / "policy.csv").write_text(best.policy.to_csv())
    (actions := tmp_path / "actions.csv").write_text(best.policy.idxmax(axis=1).rename("action").to_csv())
    forms = best.policy, best.policy.to_numpy(), best.policy.idxmax(axis=1), best.policy.to_dict("index"), file, actions
    distances = [min(row + column, 6 - row - column) for row, column in itertools.product(range(4), repeat=2)]
    for policy in forms:
        assert (-solve(CORNERS, 1, policy=policy).values).tolist() == pytest.approx(distances)
    assert solve(arrays(), 0.9, policy=np.ones(3)).values.tolist() == pytest.approx([0, 1, 2])
    assert solve(CORNERS, 1, policy=["up"] * 16).values[["0,1", "2,0"]].tolist() == [-np.inf, -2]


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({0: 0, 1: 0}, "state '2': no action is given"),
        ({0: 0, 1: 0, 2: 5}, "does not offer '5'"),
        ({9: 0}, "no state '9'"),
        (np.ones((3, 2)), "sum to 2"),
        ([0, 1], "shape"),
        ("uniform", "unbounded"),
    ],
)
def test_a_bad_policy_is_refused(policy, words):
    with pytest.raises(StudyError, match=words):
        solve(arrays(), 1, policy=policy)


def test_a_horizon():
    solution = solve({"kind": "river_swim", "version": "osband"}, horizon=20)
    assert solution.values["0"] == pytest.approx(3.397264, abs=1e-6)
    assert solution.at(19).values.tolist() == [0.005, 0, 0, 0, 0, 1]
    assert (solution.policy.right["0"], solution.at(19).policy.right["0"]) == (1, 0)
    assert solve(arrays(), 0.5, horizon=2, policy=[1, 1, 1]).values.tolist() == [0, 1, 2]


def test_a_walled_off_cell_does_not_stop_the_rest():
    solution = solve({"kind": "gridworld", "map": ["SG#."]}, 1)
    assert solution.values.tolist() == pytest.approx([-1, 0, np.nan], nan_ok=True)
    assert "left out" in repr(solution)


def test_names_stay_text_on_display():
    solution = solve({"kind": "mdp", "transitions": {"<b>": {"1.10": {"to": None, "reward": 2}}}}, 1)
    assert "&lt;b&gt;" in solution._repr_html_()
    assert "1.10" in repr(solution)


def test_the_gambler_from_the_command_line(capsys, tmp_path):
    study = str(PROJECT / "examples/gambler.yaml")
    main(["solve", study, "goal=100", "--csv", "--plot", str(tmp_path / "gambler.png")])
    rows = {row.split(",")[0]: row.split(",")[1:] for row in capsys.readouterr().out.splitlines()}
    # Bold play: from 25 it must win twice, from 50 once, and from 75 it has a second chance.
    assert [float(rows[capital][0]) for capital in ("25", "50", "75")] == pytest.approx([0.16, 0.4, 0.4 + 0.6 * 0.4])
    assert rows["50"][1:] == ["50"]
    assert (tmp_path / "gambler.png").stat().st_size


def test_the_command_finds_data_beside_the_study(capsys, tmp_path):
    (tmp_path / "machine.csv").write_text(MACHINE)
    (study := tmp_path / "s.yaml").write_text("environment: {kind: mdp, transitions: machine.csv}\ndiscount: 0.95")
    for arguments in [study], [tmp_path / "machine.csv", "--discount", "0.95", "--q"]:
        main(["solve", *map(str, arguments)])
        assert "-8.571429" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="say which experiment"):
        main(["solve", str(PROJECT / "config.yaml")])


def test_the_command_takes_a_varied_key_inside_a_mapping(capsys, tmp_path):
    lake = "environment: {kind: gymnasium, id: FrozenLake-v1}\nvary: {options.is_slippery: [true, false]}"
    (study := tmp_path / "s.yaml").write_text(lake)
    with pytest.raises(SystemExit, match=r"with options\.is_slippery=VALUE"):
        main(["solve", str(study), "--discount", "0.5"])
    main(["solve", str(study), "options.is_slippery=false", "--discount", "0.5"])
    assert f"From the start: {0.5**5}." in capsys.readouterr().out  # the sixth step pays 1


def test_the_command_writes_utf_8_in_any_locale(monkeypatch, tmp_path):
    (file := tmp_path / "m.csv").write_text("state,action,to,reward\n状態,go,,2", encoding="utf-8")
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written := io.BytesIO(), "ascii"))
    main(["solve", str(file), "--discount", "1", "--csv"])
    assert written.getvalue().decode() == "state,value,best actions\n状態,2.0,go\n"


def test_sets_as_states_give_one_table_whatever_the_hash_seed():
    code = """
from rltestbed import Mdp, Outcome
class Chores(Mdp):
    def starts(self): return {(frozenset(["wash", "dry", "fold", "iron"]), 0): 1.0}
    def actions(self, state):
        left = state[0]
        rest = [Outcome((left - {c}, 0) if len(left) > 1 else None, 1 / len(left), len(c)) for c in left]
        return {frozenset([chore, "tea"]): rest for chore in left}
table = Chores().table
print(len(table.states), table.digest, table.pair_names)"""
    runs = [os.environ | {"PYTHONHASHSEED": seed} for seed in "12"]
    (said,) = {subprocess.check_output([sys.executable, "-c", code], env=env, text=True) for env in runs}
    assert said.startswith("15 ")
