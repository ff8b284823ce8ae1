"""Tune the system prompts of language world models, and know whether the gain is real."""
