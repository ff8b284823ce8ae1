"""A run put to work elsewhere: its prompt, training data and the reward."""
