"""Rubrics, the judge and rule verifiers."""
