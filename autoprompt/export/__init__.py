"""A run's winning prompt, training data and the reward."""
