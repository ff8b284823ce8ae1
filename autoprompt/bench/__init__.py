"""Drop-ins for AgentWorldBench's `infer`, `judge` and `score`."""
