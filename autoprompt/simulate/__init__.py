"""A prompt and a world model as an environment."""
