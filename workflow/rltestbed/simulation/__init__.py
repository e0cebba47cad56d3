"""The loop, the worlds in which it runs agents, and the code that drives it through one job."""
