"""Agents: how they explore, estimate, learn and plan. Plain Python, which runs as it is or compiled."""
