"""From tables to figures. Each `plot_` function takes DataFrames and returns a Matplotlib figure."""
