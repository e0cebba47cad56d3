"""Exact solutions, against which learners are held."""
