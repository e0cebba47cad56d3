"""Which figures an experiment gets, its `figures` key, and agents' looks."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rltestbed
from helpers import CLIFF, GREEDY, TESTBED, epsilon
from rltestbed import StudyError
from rltestbed.config.figures import figures_of
from rltestbed.config.outputs import tables_of
from rltestbed.config.study import Source, build_study
from rltestbed.figures.catalogue import caption, draw

BANDIT = {"environment": TESTBED, "steps": 10, "agents": {"a": GREEDY, "b": epsilon([0.1, 0.2])}}
SARSA = {"learner": "sarsa", "step_size": 0.5, **epsilon(0.1)}
GRID = {"environment": CLIFF, "episodes": 3, "discount": 1, "agents": {"a": SARSA}}


def study(**experiments):
    return build_study(Source({"experiments": experiments}, {})).experiments


@pytest.mark.parametrize(
    ("entry", "names"),
    [
        (BANDIT, ["curves"]),
        (BANDIT | {"tune": "reward"}, ["sensitivity", "curves"]),
        (BANDIT | {"tune": "regret"}, ["curves", "sensitivity"]),
        (BANDIT | {"agents": {"a": epsilon([0.1, 0.2, 0.3, 0.4], step_size=[0.1, 0.2, 0.3, 0.4])}}, ["sensitivity"]),
        (BANDIT | {"vary": {"arms": [2, 3]}}, ["scaling"]),
        (BANDIT | {"environment": {"kind": "bernoulli_bandit", "means": {"x": 0.1, "y": 0.2}}}, ["curves", "pulls"]),
        (
            GRID | {"tune": "return", "agents": dict.fromkeys("ab", SARSA | {"step_size": [0.1, 1]})},
            ["sensitivity", "curves", "grid"],
        ),
        (GRID, ["curves", "grid"]),
        (GRID | {"metric": "greedy_value"}, ["spread", "grid"]),
        (BANDIT | {"figures": [{"name": "paper"}, "spread"]}, ["paper", "spread"]),
        (BANDIT | {"figures": []}, []),
    ],
)
def test_the_figures_of_an_experiment(entry, names):
    assert figures_of(study(e=entry)["e"]) == names


@pytest.mark.parametrize(
    ("figure", "message"),
    [
        ({"metrics": ["regrets"]}, "figures.0.metrics: .*Did you mean 'regret'"),
        ({"agents": ["c"]}, "figures.0.agents: there is no agent 'c'"),
        ({"name": "../a"}, "a name has"),
        ({"name": "a.pdf"}, "leave the extension out"),
        ({"kind": "curve"}, "Did you mean 'curves'"),
        ({"kind": "grid"}, "needs a grid"),
        ({"kind": "scaling"}, "needs `vary`"),
        ({"kind": "pulls", "metrics": "reward"}, "does not apply"),
        ({"kind": "sensitivity", "agents": "a"}, "must name a sweep"),
        ({"where": {"arms": 3}}, "not a key of vary"),
        ({"width": 83}, "width: must be less than"),
        ({"xscale": "logarithmic"}, "xscale: must be 'linear' or 'log'"),
        ({"xscale": "log", "xlim": [0, 10]}, "above 0"),
    ],
)
def test_a_figure_that_cannot_be_drawn_is_refused_before_anything_runs(figure, message):
    with pytest.raises(StudyError, match=message):
        study(e=BANDIT | {"figures": [{"name": "paper"} | figure]})


def test_names_and_colours_are_checked():
    with pytest.raises(StudyError, match="two figures are named"):
        study(e=BANDIT | {"figures": ["curves", "curves"]})
    with pytest.raises(StudyError, match=r"agents\.a\.color: .*Did you mean 'black'"):
        study(e=BANDIT | {"agents": {"a": GREEDY | {"color": "blak"}}})


def test_the_pipeline_draws_what_the_key_asks_for_from_tables_on_disk(tmp_path):
    paper = {
        "name": "paper",
        "metrics": ["regret"],
        "agents": ["b"],
        "xscale": "log",
        "width": 3.25,
        "where": {"arms": 2},
    }
    entry = BANDIT | {"vary": {"arms": [2, 3]}, "seeds": 1, "runs_per_seed": 3, "compiled": False}
    experiment = study(e=entry | {"figures": [paper, "scaling", "sensitivity", "pulls"]})["e"]
    tables = rltestbed.simulate(**entry)
    tables.write(tmp_path, tables_of(experiment))
    figures = {name: draw(name, experiment, tmp_path) for name in figures_of(experiment)}
    assert all(figure.axes for figure in figures.values())
    (panel,) = figures["paper"].axes
    regret = tables.scaling.query("arms == 2 and metric == 'regret'").set_index("agent")["mean"]
    assert [line.get_ydata()[-1] for line in panel.lines] == pytest.approx(list(regret.drop("a")))
    assert (panel.get_xscale(), figures["paper"].get_figwidth()) == ("log", 3.25)
    assert caption("paper", experiment) == "Total regret, as the agents learn. At arms = 2."


@given(st.lists(st.lists(st.sampled_from("abcdefghijkl"), min_size=1, max_size=8, unique=True), min_size=2, max_size=4))
def test_a_label_has_one_look_in_a_study_and_shares_it_with_none_beside_it(lineups):
    entries = {f"e{i}": BANDIT | {"agents": dict.fromkeys(names, GREEDY)} for i, names in enumerate(lineups)}
    looks = [experiment.looks for experiment in study(**entries).values()]
    for own, names in zip(looks, lineups, strict=True):
        assert len({own[name] for name in names}) == len(names)
        assert all(other.get(name, own[name]) == own[name] for other in looks for name in names)
