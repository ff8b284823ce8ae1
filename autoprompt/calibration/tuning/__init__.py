"""`rubric tune`: the search, with a rubric's guidance as the thing that is tuned."""
