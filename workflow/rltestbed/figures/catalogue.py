"""Each of the pipeline's figures: the tables that it needs, and how it is drawn from them."""

from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

from rltestbed.analysis.tables import Tables
from rltestbed.config.experiment import Experiment
from rltestbed.config.figures import KINDS, figure_keys
from rltestbed.config.outputs import OPENING_ROUNDS, tables_of
from rltestbed.figures.curves import plot_curves, plot_spread
from rltestbed.figures.estimates import plot_single_runs, plot_weights
from rltestbed.figures.grids import plot_grid
from rltestbed.figures.q_values import plot_q_curves, plot_q_values
from rltestbed.figures.sensitivity import plot_sensitivity


def draw(figure: str, experiment: Experiment, folder: Path) -> Figure:
    time = "Episode" if experiment.protocol.episodic else "Step"
    second = "greedy_value" if experiment.is_mdp else "final_optimal_action"
    spread = list(dict.fromkeys([experiment.main_metric, experiment.metrics[0], second]))[:2]
    opening = OPENING_ROUNDS * experiment.environment.estimates()
    recipes: dict[str, tuple[Callable[..., Figure], list[str], dict]] = {
        "curves": (plot_curves, ["curves", "reference_curves"], {}),
        "opening": (plot_curves, ["curves"], {"metrics": ["optimal_action"], "until": opening}),
        "spread": (plot_spread, ["summary", "references"], {"metrics": spread}),
        "sensitivity": (plot_sensitivity, ["summary", "tuning"], {"metric": experiment.main_metric}),
        "q_curves": (plot_q_curves, ["q_curves", "q_values"], {"time": time}),
        "q_values": (plot_q_values, ["q_values"], {}),
        "grid": (plot_grid, ["grid"], {}),
        "weights": (plot_weights, ["weights"], {}),
        "single_runs": (plot_single_runs, ["traces"], {}),
    }
    plot, names, options = recipes[figure]
    names = [name for name in ["agents", *names] if name in tables_of(experiment)]
    tables = Tables.read(folder, names)
    return plot(**{name: getattr(tables, name) for name in names}, **options)


def caption(name: str, experiment: Experiment) -> str:
    figure = next(each for each in figure_keys(experiment) if each.name == name)
    return figure.caption or KINDS[str(figure.kind)].caption
