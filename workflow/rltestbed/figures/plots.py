"""The plot functions that the package exports."""

from rltestbed.figures.curves import plot_curves, plot_spread  # noqa: F401
from rltestbed.figures.estimates import plot_single_runs, plot_weights  # noqa: F401
from rltestbed.figures.grids import plot_grid  # noqa: F401
from rltestbed.figures.q_values import plot_q_curves, plot_q_values  # noqa: F401
from rltestbed.figures.sensitivity import plot_sensitivity  # noqa: F401
