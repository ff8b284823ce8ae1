"""The mixed-edit search of format 1."""
