"""The optimizer agent, edit trials, sweeps and the verdict."""
