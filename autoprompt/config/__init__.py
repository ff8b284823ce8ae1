"""The experiment's schema and loading."""
