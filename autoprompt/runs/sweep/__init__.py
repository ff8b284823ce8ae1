"""`sweep`: its plan, its studies and their heats."""
