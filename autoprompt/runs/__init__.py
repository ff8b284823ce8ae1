"""The entry points: wire the parts, run, track and report."""
