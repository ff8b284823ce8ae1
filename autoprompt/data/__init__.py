"""Trajectories, importers, splits, curation and recorders."""
