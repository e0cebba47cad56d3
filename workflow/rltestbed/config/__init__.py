"""From YAML to a validated study. Imports neither Numba nor SciPy, so that planning stays quick."""
