"""The metrics and tables that follow from the runs, and `simulate` as it is called from a notebook."""

import importlib
import warnings

import numpy as np
import pandas as pd
import pytest

from helpers import TESTBED, agrees, epsilon, experiment_of, mdp, noiseless
from rltestbed import Learner, Rule, StudyError, Tables, simulate
from rltestbed.config.outputs import tables_of

LEARNER = epsilon(1, learner="q_learning", step_size=0.5)  # plays at random
TWO_DOORS = mdp({"A": {"good": [{"to": "end", "reward": 3}], "bad": [{"to": "end", "reward": 1}]}})
TWO_LEVERS = mdp({"A": {"good": [{"to": "A", "reward": 3}], "bad": [{"to": "A", "reward": 1}]}})
MANY = {"seeds": 2, "runs_per_seed": 200}
FEW = {"seeds": 2, "runs_per_seed": 3}


def wanders(env, episodes, seed):
    """A plain function that keeps no table."""
    for _ in range(episodes):
        env.reset()
        while not any(env.step(env.action_space.sample())[2:4]):
            pass


@pytest.mark.parametrize(
    ("environment", "keys", "steps"),
    [
        (TWO_DOORS, {"episodes": 10, "discount": 0.5}, 1),
        (TWO_LEVERS, {"episodes": 10, "discount": 0.5, "max_episode_steps": 4}, 4),
        (TWO_LEVERS, {"steps": 10, "discount": 0.5, "max_episode_steps": 4}, 1),
        (TWO_LEVERS, {"episodes": 10, "horizon": 4}, 4),
    ],
)
def test_regret_on_an_mdp_is_undiscounted(environment, keys, steps):
    """Each step of random play loses 2 or nothing: 1 on average, with a variance of 1."""
    tables = simulate(environment, {"a": LEARNER}, metric="regret", **keys, **MANY)
    runs, curve = tables.runs, tables.curves[tables.curves.metric == "regret"]
    assert runs.regret.to_numpy() == pytest.approx(2 * runs.steps * (1 - runs.optimal_action))
    assert (np.abs(curve["mean"] - steps * curve.t) < 4 * np.sqrt(steps * curve.t / 400)).all()
    whole = tables.summary.set_index("metric").loc["regret", ["mean", "ci_low", "ci_high"]]
    assert curve[["mean", "ci_low", "ci_high"]].iloc[-1].tolist() == pytest.approx(whole.tolist())


def test_there_is_no_regret_where_the_best_total_is_unknown():
    agents = {"a": LEARNER, "b": LEARNER}
    tables = simulate(TWO_DOORS, agents, steps=10, max_episode_steps=4, discount=1, **FEW)
    assert not any("regret" in set(table.metric) for table in (tables.summary, tables.curves, tables.comparisons))
    assert not tables.summary.overflowed.any()


def test_episode_length_and_mean_q_error():
    coin = mdp({"A": {"toss": [{"to": "A", "probability": 0.75}, {"to": "end", "probability": 0.25, "reward": 1}]}})
    tables = simulate(coin, {"a": LEARNER}, episodes=10, discount=1, **MANY)
    assert agrees(tables.runs.episode_length, 4)
    curves = tables.curves.groupby("metric")["mean"].mean()
    assert tables.runs[["episode_length", "mean_q_error"]].mean().tolist() == pytest.approx(
        curves[["episode_length", "q_error"]].tolist()
    )


def test_a_horizon_gives_each_stage_its_values():
    tables = simulate(TWO_LEVERS, {"a": LEARNER}, episodes=2, horizon=3, record_runs=1, **FEW)
    good = tables.q_values[tables.q_values.action == "good"]
    assert dict(zip(good.state, good.optimal, strict=True)) == pytest.approx({"A @ 0": 9, "A @ 1": 6, "A @ 2": 3})
    assert set(tables.traces.state) == {"A @ 2"}


def test_pulls_and_traces_name_the_arms():
    bandit = noiseless() | {"means": pd.Series({"red": 1.0, "2": 0.0})}
    tables = simulate(bandit, {"a": epsilon(0, warmup_pulls=1)}, steps=10, record_runs=1, **FEW)
    assert list(tables.pulls) == ["agent", "arm", "mean", "ci_low", "ci_high"]
    assert dict(zip(tables.pulls.arm, tables.pulls["mean"], strict=True)) == {"red": 9, "2": 1}
    assert set(tables.traces.action[tables.traces.t > 2]) == {"red"}
    assert set(tables.traces["mean red"]) == {1}


def test_drawn_arms_go_by_rank():
    bandit = TESTBED | {"arms": 3, "noise": 0}
    pulls = simulate(bandit, {"a": epsilon(0, warmup_pulls=1)}, steps=10, **FEW).pulls
    assert dict(zip(pulls.arm, pulls["mean"], strict=True)) == {"1": 8, "2": 1, "3": 1}


def test_an_agent_with_no_q_table_gets_the_other_metrics():
    agents = {"a": LEARNER, "b": LEARNER | {"epsilon": 0.1}, "mine": {"python": wanders}}
    claims = [{"agent": "a", "beats": "mine", "metric": "q_error", **when} for when in ({}, {"at": 3})]
    claims.append({"agent": "b", "beats": "mine"})
    tables = simulate(
        TWO_DOORS, agents, episodes=30, discount=1, seeds=1, runs_per_seed=300, claims=claims, record_runs=1
    )
    for table in tables.summary, tables.curves:
        assert not table["mean"].isna().any()
        assert {"return", "regret", "q_error"} & set(table.metric[table.agent == "mine"]) == {"return", "regret"}
    assert not tables.summary.overflowed.any()
    assert tables.comparisons.metric.value_counts()[["return", "q_error"]].tolist() == [3, 1]
    assert tables.claims.verdict.tolist() == ["undecided", "undecided", "holds"]
    assert set(tables.claims.measured[:2]) == {"does not apply to mine"}
    assert set(tables.traces.agent) == set(agents)


def test_tables_that_no_agent_fills_are_written_and_read(tmp_path):
    keys = {"episodes": 2, "vary": {"discount": [0.5, 1]}, **FEW}
    names = tables_of(experiment_of(TWO_DOORS, {"python": wanders}, **keys))
    simulate(TWO_DOORS, {"a": {"python": wanders}}, **keys).write(tmp_path, names)
    case = Tables.read(tmp_path, names).of_case({"discount": 1})
    assert case.q_values.empty and len(case.runs) == 6


def test_a_metric_that_does_not_apply_cannot_tune():
    def idle(env, episodes, seed, knob):
        wanders(env, episodes, seed)

    with pytest.raises(StudyError, match="q_error does not apply to a"):
        simulate(TWO_DOORS, {"a": {"python": idle, "knob": [1, 2]}}, episodes=2, discount=1, tune="q_error", **FEW)


def test_a_class_is_a_plug_in():
    class Last(Rule):
        name = "last"

        def choose(self, state, rng):
            return len(state.q) - 1

    tables = simulate(noiseless(1, 5), {"a": {"explore": "last"}}, plugins=Last, steps=3, compiled=False, **FEW)
    assert set(tables.runs.reward) == {5}


def test_a_failed_check_is_shown():
    class Blind(Learner):
        name = "blind"
        on_policy = False

        def bootstrap(self, step, rule, rng):
            return 0.0

    agents = {"a": LEARNER | {"learner": "blind"}}
    with pytest.warns(UserWarning, match="a fails its check"):
        tables = simulate(TWO_DOORS, agents, plugins=[Blind], episodes=2, discount=1, **FEW)
    assert "a fails its check" in tables._repr_html_()


def test_tables_display_their_scores_with_text_as_text():
    claim = {"text": "<script>", "agent": "a", "above": 0}
    page = simulate(noiseless(2.5), {"a": epsilon(0)}, steps=3, claims=[claim], **MANY)._repr_html_()
    assert "2.5" in page and "&lt;script&gt;" in page and "<script>" not in page
    assert "Tables()" in Tables()._repr_html_()


def test_only_long_work_shows_a_progress_bar(capsys, monkeypatch):
    def shown(quiet_seconds, **keys):
        monkeypatch.setattr(importlib.import_module("rltestbed.api.simulate"), "QUIET_SECONDS", quiet_seconds)
        with warnings.catch_warnings(action="error"):
            simulate(TESTBED, {"a": epsilon(0)}, steps=3, **FEW, **keys)
        return "".join(capsys.readouterr())

    assert "/6 " in shown(0)
    assert shown(1000) == shown(0, progress=False) == ""


def test_data_goes_in_as_it_is():
    forest = {"probabilities": np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])}
    forest |= {"kind": "mdp", "rewards": np.array([[0, 0], [0, 1], [4, 2]]), "start": 0}
    found = simulate(forest, {"a": LEARNER}, steps=np.int64(2), discount=0.9, **FEW).references
    assert found.value[found.name == "optimal_value"].item() == pytest.approx(26.244)
    clicks = {"few": pd.DataFrame({"red": [0, 0, 1, 0]}), "many": pd.DataFrame({"red": [1, 1, 1, 0]})}
    found = simulate({"kind": "data_bandit"}, {"a": epsilon(0)}, steps=2, vary={"data": clicks}, **FEW).references
    assert found[found.name == "best_reward"].set_index("data").value.to_dict() == {"few": 0.25, "many": 0.75}
