"""The compiled loops, and the code that drives them through one job."""
