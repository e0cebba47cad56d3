"""The plot functions that the package exports: one for each kind of figure."""

from rltestbed.figures.curves import plot_curves  # noqa: F401
from rltestbed.figures.estimates import plot_single_runs, plot_weights  # noqa: F401
from rltestbed.figures.grids import plot_grid  # noqa: F401
from rltestbed.figures.q_values import plot_q_curves, plot_q_values  # noqa: F401
from rltestbed.figures.scaling import plot_scaling  # noqa: F401
from rltestbed.figures.sensitivity import plot_sensitivity  # noqa: F401
from rltestbed.figures.spread import plot_pulls, plot_spread  # noqa: F401
