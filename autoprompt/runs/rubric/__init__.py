"""The `rubric` commands: calibrate, tune and reweight."""
