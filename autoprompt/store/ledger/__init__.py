"""Every finished call of a run, its decisions, its spending and its workers' claims."""
