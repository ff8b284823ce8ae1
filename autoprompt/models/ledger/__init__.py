"""The cache of a run's finished calls, and what they cost."""
