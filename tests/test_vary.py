"""One experiment over the values of some keys."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import TESTBED, Project, epsilon, experiment_of, noiseless
from rltestbed import StudyError, Tables, load, simulate
from rltestbed.analysis.tables import read_csv, write_table
from rltestbed.config.outputs import tables_of
from rltestbed.config.vary import Axis

SMALL = {"seeds": 2, "runs_per_seed": 20}
LEARNER = epsilon(0.1, learner="q_learning", step_size=0.5)


def test_each_case_is_the_experiment_that_it_stands_for():
    agents, keys = {"a": epsilon([0.1, 0.5]), "b": epsilon(1)}, {"tune": True, "record_runs": 1, **SMALL}
    claims = [{"agent": "a", "beats": "b"}]
    whole = simulate(TESTBED, agents, vary={"arms": [2, 5], "steps": [10, 30]}, claims=claims, **keys)
    assert whole.cases == [{"arms": arms, "steps": steps} for arms in (2, 5) for steps in (10, 30)]
    assert list(whole.scaling) == ["arms", "steps", "agent", "metric", "runs", "mean", "ci_low", "ci_high"]
    case, alone = (
        whole.of_case({"arms": 5, "steps": 10}),
        simulate(TESTBED | {"arms": 5}, agents, steps=10, claims=claims, **keys),
    )
    for name, table in vars(alone).items():
        pd.testing.assert_frame_equal(getattr(case, name), table, check_like=True, check_dtype=False, obj=name)
    with pytest.raises(StudyError, match="there is no case"):
        whole.of_case({"arms": 3, "steps": 10})


def test_agents_are_tuned_within_each_value():
    # From a first estimate of 0, greedy keeps to a paying arm. If all arms cost, it tries each and finds the best.
    means = {"pay": [0.01, 1], "cost": [-1, -0.01]}
    agents = {"a": epsilon([0, 0.2])}
    tables = simulate(noiseless(0), agents, steps=200, vary={"means": means}, tune="reward", **SMALL)
    chosen = tables.tuning[tables.tuning.metric == "reward"].set_index("means")
    assert chosen.agent.to_dict() == {"pay": "a epsilon=0.2", "cost": "a epsilon=0"}
    scores = tables.scaling[tables.scaling.metric == "reward"].set_index("means")
    assert (set(scores.agent), set(scores.runs)) == ({"a"}, {20})
    assert scores["mean"]["cost"] == pytest.approx((-1 - 199 * 0.01) / 200)


def test_a_claim_is_judged_at_the_values_that_it_names():
    claim = {"reference": "best_reward", "above": 1}  # the largest of 2, 3 and 5 normals: 0.56, 0.85 and 1.16
    claims = [claim, claim | {"where": {"arms": "5.0"}}, claim | {"where": {"arms": 2, "steps": 2}}]
    found = simulate(TESTBED, {"a": epsilon(0)}, vary={"arms": [2, 5], "steps": [1, 2]}, claims=claims, **SMALL).claims
    rows = list(zip(found.arms, found.steps, found.verdict, strict=True))
    assert rows == [(2, 1, "fails"), *[(2, 2, "fails")] * 2, *[(5, 1, "holds")] * 2, *[(5, 2, "holds")] * 2]


def test_keys_that_are_also_columns_survive_the_files(tmp_path):
    vary = {"steps": [5, 8], "moves": [4, 8], "map": ["S.G\n...", ["SG"]], "discount": [0.5]}
    keys = {"vary": vary, "seeds": 1, "runs_per_seed": 2}
    tables = simulate({"kind": "gridworld"}, {"a": LEARNER}, **keys)
    assert list(tables.runs)[:5] == ["varied_steps", "moves", "map", "discount", "agent"]
    assert list(tables.grid)[:4] == ["steps", "varied_moves", "map", "discount"]
    names = tables_of(experiment_of({"kind": "gridworld"}, LEARNER, **keys))
    tables.write(tmp_path, names)
    read = Tables.read(tmp_path, names)
    assert read.cases == tables.cases
    for varied in read.cases:
        case = read.of_case(varied)
        assert set(case.runs.steps) == {varied["steps"]}
        assert len(case.q_values) == varied["moves"] * {"#1": 5, "[SG]": 1}[varied["map"]]


words = st.sampled_from(["1", "1.10", "1e3", "true", "no", "NA", "-x", "=1", "'a", "a,b", "null"])
settings = words | st.integers(-9, 10**12) | st.floats(-1e9, 1e9) | st.booleans() | st.lists(st.integers(0, 9))


@given(st.lists(settings, min_size=1, max_size=4))
def test_any_values_read_back_as_they_were_written(tmp_path_factory, given_):
    try:
        axis = Axis("state", given_)
    except StudyError as error:
        assert "twice" in str(error)
        return
    path = tmp_path_factory.getbasetemp() / "values.csv"
    write_table(pd.DataFrame({"state": axis.values, "agent": "a"}), path)
    assert read_csv(path, ["state"]).state.tolist() == axis.values
    assert [axis.value_of(value) for value in axis.values] == axis.values


def test_arrays_and_dotted_keys():
    environment = {"kind": "gymnasium", "id": "FrozenLake-v1"}
    vary = {"options.is_slippery": [True, False], "discount": np.array([0.99])}
    found = simulate(environment, {"a": LEARNER}, episodes=1, seeds=1, runs_per_seed=1, vary=vary).references
    assert found.value[found.name == "optimal_value"].tolist() == pytest.approx([0.542026, 0.99**5], abs=1e-6)


def test_a_new_value_runs_only_its_own_jobs(tmp_path):
    experiment = {"environment": TESTBED, "agents": {"a": epsilon(0.1)}, "steps": 5, "vary": {"arms": [2, 5]}}
    project = Project(tmp_path, {"seeds": 1, "runs_per_seed": 3, "experiments": {"e": experiment | {"figures": []}}})
    assert len(project.run()) == 2
    experiment["vary"]["arms"].insert(1, 10)
    assert len(project.run()) == 1
    assert load(project.results)["e"].cases == [{"arms": 2}, {"arms": 10}, {"arms": 5}]
