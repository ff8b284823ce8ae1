"""`infer`, `judge` and `score`: drop-ins for the AgentWorldBench script."""
