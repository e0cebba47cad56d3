"""What figures plot, and that they are whole at any width."""

import io
import re
from functools import cache
from itertools import combinations

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from PIL import Image

import rltestbed
from helpers import GREEDY, epsilon, mdp, noiseless
from rltestbed import StudyError, Tables
from rltestbed.config.figure_kinds import KINDS
from rltestbed.figures.style import save

LONG = "A label of $5 or $6 that goes on for far longer than a column of a paper is wide"
SARSA = {"learner": "sarsa", "step_size": 0.5, **epsilon(0.1)}
SMALL = {"seeds": 2, "runs_per_seed": 4, "compiled": False}


@cache
def tables(name):
    if name == "bandit":
        arms = {"kind": "bernoulli_bandit", "means": {"red": 0.8, "blue": 0.2}}
        arms["changes"] = [{"at": 30, "means": {"red": 0.2, "blue": 0.8}}]
        agents = {
            "eps": epsilon([0.01, 0.1, 1], step_size=0.2),
            "ucb": {"explore": "ucb", "c": [0.25, 4], "label": LONG, "color": "black"},
            "greedy": GREEDY,
        }
        return rltestbed.simulate(arms, agents, steps=40, tune="regret", record_runs=2, **SMALL)
    if name == "known":  # the warm-up loses 1 in each round, and nothing is lost after it
        agents = {"one": {**GREEDY, "warmup_pulls": 1}, "three": {**GREEDY, "warmup_pulls": 3}}
        return rltestbed.simulate(noiseless(1, 0), agents, vary={"steps": [10, 100, 1000]}, **SMALL | {"seeds": 1})
    if name == "grid":
        grid = {"kind": "gridworld", "map": ["...G", ".#.H", "S..."], "wind": [0, 0, 1, 0]}
        return rltestbed.simulate(grid, {"a": SARSA}, episodes=5, discount=0.9, **SMALL)
    loop = mdp({"A": {"stay": [{"to": "A", "reward": 1}], "quit": [{"to": "end", "reward": 0.5}]}})
    agents = {"a": {**SARSA, "step_size": [0.1, 0.2, 0.3, 0.4], "epsilon": [0.1, 0.5]}}
    return rltestbed.simulate(loop, agents, episodes=6, discount=0.5, **SMALL)


SOURCES = dict.fromkeys(KINDS, "bandit") | {"scaling": "known", "grid": "grid", "q_curves": "mdp", "q_values": "mdp"}


def draw(kind, **options):
    return getattr(rltestbed, f"plot_{kind}")(tables(SOURCES[kind]), **options)


def lines(panel):
    return {line.get_label(): line for line in panel.lines}


def legend(figure):
    return [text.get_text().replace("\n", " ") for text in figure.legends[0].texts]


def curve(mean, agent="a", metric="reward", half_width=0.1):
    mean = np.asarray(mean, float)
    numbers = {
        "t": np.arange(1, len(mean) + 1),
        "mean": mean,
        "ci_low": mean - half_width,
        "ci_high": mean + half_width,
    }
    return pd.DataFrame({"agent": agent, "metric": metric} | numbers)


def texts_drawn(figure):
    """Each piece of text that reaches the page, and its box."""
    found, plain = [], mpl.text.Text.draw

    def recording(text, renderer):
        plain(text, renderer)
        if text.get_visible() and text.get_text():
            found.append((text, text.get_window_extent(renderer)))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mpl.text.Text, "draw", recording)
        FigureCanvasAgg(figure).draw()
    return found


def assert_whole(figure):
    found = texts_drawn(figure)
    for text, box in found:
        assert figure.bbox.padded(1).contains(box.x0, box.y0) and figure.bbox.padded(1).contains(box.x1, box.y1), text
        assert text.get_fontsize() >= 6, text
    for (one, box), (other, other_box) in combinations(found, 2):
        assert not box.padded(-2).overlaps(other_box.padded(-2)), (one, other)


def test_curves_lead_with_the_ranking_metric_and_plot_exact_values():
    (panel,) = rltestbed.plot_curves(tables("known"), metrics=["regret"], where={"steps": 10}).axes
    assert list(lines(panel)["three"].get_ydata()[[1, 3, 5, 9]]) == [1, 2, 3, 3]
    assert lines(panel)["one"].get_ydata()[-1] == 1
    assert panel.get_title("left") == "steps = 10"
    assert [each.get_ylabel() for each in draw("curves").axes] == ["Total regret"]


@settings(max_examples=8)
@given(st.integers(1, 1500), st.integers(0, 99))
def test_every_point_of_a_curve_and_its_band_is_a_row_of_the_table(length, seed):
    rng = np.random.default_rng(seed)
    table = curve(rng.normal(size=length), half_width=rng.uniform(1, 2, length)).set_index("t", drop=False)
    (panel,) = rltestbed.plot_curves(table).axes
    t, mean = lines(panel)["a"].get_data()
    assert (t[0], t[-1]) == (1, length)
    assert list(mean) == list(table["mean"][t])
    edges = {(each, table[edge][each]) for each in t for edge in ("ci_low", "ci_high")}
    assert set(map(tuple, panel.collections[0].get_paths()[0].vertices)) == edges


def test_thinning_keeps_a_spike():
    mean = np.random.default_rng(0).normal(0, 0.05, 1000)
    mean[616] = 1
    t, drawn = lines(rltestbed.plot_curves(curve(mean)).axes[0])["a"].get_data()
    assert len(t) < 100
    assert t[drawn.argmax()] == 617


def test_regrets_far_apart_get_a_log_axis_unless_told_otherwise():
    t = np.arange(1, 101)
    near, far = (pd.concat([curve(t, "a", "regret"), curve(factor * t, "b", "regret")]) for factor in (2, 50))
    assert rltestbed.plot_curves(near).axes[0].get_yscale() == "linear"
    (panel,) = rltestbed.plot_curves(far).axes
    assert (panel.get_yscale(), panel.get_ylabel()) == ("log", "Total regret (log scale)")
    (panel,) = rltestbed.plot_curves(far, xscale="log", yscale="linear", ylim=[0, 9]).axes
    assert (panel.get_xscale(), panel.get_yscale(), panel.get_ylim()) == ("log", "linear", (0, 9))


def test_a_ceiling_that_two_agents_share_shows_in_the_colours_of_both_and_of_no_other():
    agents = {
        "a": epsilon(0.2, color="red"),
        "b": epsilon(0.2, initial_value=2, color="blue"),
        "c": GREEDY | {"color": "green"},
    }
    found = rltestbed.simulate(noiseless(1, 0), agents, steps=20, **SMALL)
    figure = rltestbed.plot_curves(found, metrics=["optimal_action"])
    pixels = np.frombuffer(FigureCanvasAgg(figure).print_to_buffer()[0], np.uint8)
    left, height = figure.axes[0].transData.transform((1, 0.9))  # 1 - ε + ε / 2
    row = pixels.reshape(int(figure.bbox.height), -1, 4)[int(figure.bbox.height - height), int(left) :]
    dots = {name: (row == mpl.colors.to_rgba_array(name) * 255).all(axis=1).sum() for name in ("red", "blue", "green")}
    assert min(dots["red"], dots["blue"]) > 100 > 20 > dots["green"]


def test_scaling_plots_the_metric_against_the_varied_key():
    (panel,) = draw("scaling").axes
    steps, reward = lines(panel)["three"].get_data()
    assert list(steps) == [10, 100, 1000]
    assert reward == pytest.approx(1 - 3 / steps)
    assert (panel.get_xscale(), panel.get_xlabel()) == ("log", "Steps")


def test_sweeps_share_one_axis_and_the_chosen_points_are_ringed():
    found = tables("bandit")
    (panel,) = draw("sensitivity").axes
    regret = found.summary[found.summary.metric == "regret"].set_index("agent")["mean"]
    drawn = lines(panel)
    assert drawn["eps (ε)"].get_xydata().tolist() == [[x, regret[f"eps epsilon={x}"]] for x in (0.01, 0.1, 1)]
    assert drawn[f"{LONG} (c)"].get_xydata().tolist() == [[x, regret[f"ucb c={x}"]] for x in (0.25, 4)]
    assert drawn["greedy"].get_ydata()[0] == regret["greedy"]
    assert set(drawn["Chosen on the even seeds"].get_ydata()) == set(regret[found.tuning.agent].drop("greedy"))
    assert panel.get_xscale() == "log"


def test_a_second_setting_gives_a_line_for_each_value():
    found = tables("mdp")
    (panel,) = rltestbed.plot_sensitivity(found.summary, found.agents, metric="q_error").axes
    error = found.summary[found.summary.metric == "q_error"].set_index("agent")["mean"]
    expected = [[x, error[f"a epsilon=0.5 step_size={x}"]] for x in (0.1, 0.2, 0.3, 0.4)]
    assert list(lines(panel)) == ["ε = 0.1", "ε = 0.5"]
    assert lines(panel)["ε = 0.5"].get_xydata().tolist() == expected
    assert panel.get_xscale() == "linear"


def test_pulls_and_spread():
    (panel,) = rltestbed.plot_pulls(tables("known"), where={"steps": 100}).axes
    assert [bar.get_width() for bar in panel.patches] == [99, 1, 97, 3]
    assert [label.get_text() for label in draw("pulls").axes[0].get_yticklabels()] == ["red", "blue"]
    (panel,) = rltestbed.plot_spread(tables("known"), where={"steps": 100}).axes
    assert panel.lines[0].get_xdata() == pytest.approx([0.99, 0.97])


def test_q_values_are_drawn_against_the_exact_ones():
    figure = draw("q_curves", agents=["a epsilon=0.5 step_size=0.4"])
    exact = {panel.get_title("left"): panel.lines[-1].get_ydata()[0] for panel in figure.axes}
    assert exact == pytest.approx({"Q(A, stay)": 2, "Q(A, quit)": 0.5})  # 1 / (1 - γ)
    (panel,) = draw("q_values", agents=["a epsilon=0.5 step_size=0.4"]).axes
    x = sorted(x for line in panel.lines[:-1] for x in line.get_xdata())
    assert x == pytest.approx([0.5, 1.7])  # SARSA's Q = 1 + (0.75 Q + 0.25 × 0.5) / 2


def test_weights_of_a_constant_step_size_fall_geometrically():
    line = next(line for line in draw("weights").axes[0].lines if line.get_label().startswith("eps"))
    assert line.get_ydata() == pytest.approx(0.2 * 0.8 ** (30 - line.get_xdata()))


def solved(environment, **keys):
    return rltestbed.solve(environment, **{"discount": 1} | keys).plot()


def path_of(figure):
    return [(int(row), int(column)) for column, row in lines(figure.axes[0])["Path"].get_xydata()]


def test_a_path_follows_diagonals_and_wind_to_the_exit_that_it_enters():
    assert path_of(solved({"kind": "gridworld", "map": ["..G", "...", "S.."], "moves": 8})) == [(2, 0), (1, 1), (0, 2)]
    windy = solved({"kind": "gridworld", "map": ["..G", "...", "S.H"], "wind": [0, 2, 0]}, discount=0.9)
    assert path_of(windy) == [(2, 0), (2, 1), (0, 2)]
    assert [label.get_text() for label in windy.axes[0].get_xticklabels()] == ["", "↑2", ""]
    exits = {"kind": "gridworld", "map": ["G.", "SX"], "goal_reward": 1, "cells": {"X": {"reward": 5, "ends": True}}}
    assert path_of(figure := solved(exits)) == [(1, 0), (1, 1)]
    assert {"Goal (1)", "Exit X (5)"} <= set(legend(figure))


def test_gymnasiums_grids():
    cliff = solved({"kind": "gymnasium", "id": "CliffWalking-v1"})
    assert path_of(cliff) == [(3, 0), *((2, column) for column in range(12)), (3, 11)]
    lake = solved({"kind": "gymnasium", "id": "FrozenLake-v1"}, discount=0.99)
    assert "Path" not in lines(lake.axes[0])  # no move mostly leads to one cell
    assert "0.542" in [text.get_text() for text in lake.axes[0].texts]
    assert_whole(lake)


def test_a_solution_by_state():
    steps = {
        str(n): {"1": [{"to": str(n - 1) if n > 1 else "end", "reward": 1}], "2": [{"to": "end"}]} for n in (3, 2, 1)
    }
    values, policy = solved(mdp(steps)).axes
    assert {round(bar.get_center()[0]): bar.get_height() for bar in values.patches} == pytest.approx({1: 1, 2: 2, 3: 3})
    assert sorted(policy.collections[0].get_offsets().tolist()) == [[1, 1], [2, 1], [3, 1]]


@pytest.mark.parametrize("kind", KINDS)
def test_a_figure_for_one_column_is_legible_and_whole(kind):
    figure = draw(kind, width=3.25)
    assert figure.get_figwidth() == 3.25
    assert_whole(figure)


def test_files_have_the_exact_width_and_embed_their_fonts_whatever_the_users_style(tmp_path):
    with mpl.rc_context({"savefig.bbox": "tight", "pdf.fonttype": 3, "figure.autolayout": True}):
        figure = draw("curves", width=3.25, height=2.5)
        save(figure, [tmp_path / "a.png"])
        figure.savefig(pdf := io.BytesIO(), format="pdf")
        assert mpl.rcParams["pdf.fonttype"] == 3
    assert Image.open(tmp_path / "a.png").size == (975, 750)
    assert re.search(rb"/MediaBox \[ 0 0 234 180 \]", pdf.getvalue())
    assert b"/FontFile2" in pdf.getvalue()
    assert b"/Type3" not in pdf.getvalue()


def test_plots_draw_on_the_users_axes():
    left, right = (figure := Figure()).subplots(1, 2)
    assert draw("curves", ax=left, agents=["ucb", "greedy"]) is left
    assert [to_hex(line.get_color()) == "#000000" for line in left.lines] == [True, False]
    assert draw("grid", ax=right).get_title("left") == "a"
    assert left.get_legend()
    assert not figure.legends
    with pytest.raises(StudyError, match="needs at least 2 panels, and `ax` has 1"):
        draw("curves", ax=left, metrics=["reward", "regret"])


def test_a_given_colour_is_no_other_agents_in_any_figure():
    agents = {"usually blue": epsilon(0.1), "blue": GREEDY | {"color": "#0072B2"}}
    found = rltestbed.simulate(noiseless(1, 0), agents, steps=3, **SMALL)
    both, alone = (
        lines(rltestbed.plot_curves(found, agents=names).axes[0]) for names in (list(agents), "usually blue")
    )
    assert (
        both["blue"].get_color() == "#0072B2" != both["usually blue"].get_color() == alone["usually blue"].get_color()
    )


def test_dataframes_give_the_same_figure_as_tables():
    found = tables("bandit")
    ours, theirs = draw("curves"), rltestbed.plot_curves(found.curves, found.agents, found.reference_curves)
    assert legend(ours) == legend(theirs)
    assert np.array_equal(ours.axes[0].lines[0].get_xydata(), theirs.axes[0].lines[0].get_xydata())


@pytest.mark.parametrize("kind", KINDS)
def test_an_empty_table_gives_its_cause(kind):
    for nothing in Tables(), pd.DataFrame():
        with pytest.raises(StudyError, match=f"`{KINDS[kind].tables[0]}` table is empty.* It needs"):
            getattr(rltestbed, f"plot_{kind}")(nothing)


def test_mistaken_arguments_are_named():
    found = tables("bandit")
    for arguments, keywords, message in [
        ([{"e": found}], {}, r"Choose an experiment, as in results\['e'\]"),
        ([found.summary], {}, "takes the `curves` table"),
        ([found], {"metrics": ["regrets"]}, "Did you mean 'regret'"),
        ([found], {"agents": ["greed"]}, "Did you mean 'greedy'"),
        ([tables("known")], {"where": {"steps": 5}}, "not one of its values: 10, 100, 1000"),
    ]:
        with pytest.raises(StudyError, match=message):
            rltestbed.plot_curves(*arguments, **keywords)


def without_table(env, episodes):
    for _ in range(episodes):
        env.reset()
        while not any(env.step(env.action_space.sample())[2:4]):
            pass


@pytest.mark.parametrize("others", [{}, {"sarsa": SARSA}])
def test_agents_with_no_q_table_break_no_figure(others):
    agents = {"function": {"python": without_table}} | others
    found = rltestbed.simulate({"kind": "gridworld", "map": ["S.G"]}, agents, episodes=3, discount=0.9, **SMALL)
    assert legend(rltestbed.plot_curves(found))[: len(agents)] == list(agents)
    assert [panel.get_title("left") for panel in rltestbed.plot_grid(found).axes[:-1]] == ["Exact solution", *others]
    (panel,) = rltestbed.plot_spread(found, metrics=["q_error" if others else "return"]).axes
    assert [text.get_text() for text in panel.texts] == ["not measured"] * len(others)
    for plot in rltestbed.plot_q_values, rltestbed.plot_q_curves:
        if others:
            assert plot(found).axes
        else:
            with pytest.raises(StudyError, match=r"It needs .* Q table"):
                plot(found)


def test_missing_and_overflowed_curves_break_nothing():
    parts = [
        curve([1, 2, 3]),
        curve([np.nan] * 3, "b"),
        curve([1, 1e300, np.inf], "c"),
        curve([3, 2, 1], "a", "q_error"),
    ]
    figure = rltestbed.plot_curves(pd.concat(parts), metrics=["reward", "q_error"])
    assert [list(lines(panel)) for panel in figure.axes] == [["a", "b", "c"], ["a"]]
    assert_whole(figure)
    assert_whole(rltestbed.plot_curves(parts[1]))
