"""From tables to figures. Each `plot_` function takes `Tables` or DataFrames, and returns a Matplotlib figure."""
