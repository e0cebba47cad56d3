"""Compiles a loop that has users' code in it, by Numba, with every index checked."""
