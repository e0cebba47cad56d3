"""What every other layer builds on. Nothing here imports Numba."""
