"""Checks a learner that was written for Gymnasium, by watching its table while it learns from scripted episodes."""
