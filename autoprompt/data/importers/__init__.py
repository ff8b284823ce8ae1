"""Readers of agent logs: a file for each format, and a line for it in registry.py."""
