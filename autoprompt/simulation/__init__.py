"""A tuned prompt at work: simulator, training exports and reward."""
