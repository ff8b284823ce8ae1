"""The statistics that format 1 planned with."""
