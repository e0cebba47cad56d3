"""Agents: how they explore, estimate and learn. Plain Python, which `simulation` compiles."""
