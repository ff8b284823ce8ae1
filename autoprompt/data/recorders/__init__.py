"""Recorders, which make trajectories by acting on real environments."""
