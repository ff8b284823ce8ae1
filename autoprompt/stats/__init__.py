"""Intervals, agreement and the effect model: pure functions."""
