"""`evaluate` and `compare`: scoring a prompt as it stands."""
