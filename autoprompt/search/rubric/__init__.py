"""A rubric as the thing that is tuned."""
