"""A declared space: which points to try, and when to drop one."""
