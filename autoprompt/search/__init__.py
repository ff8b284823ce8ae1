"""The search over edits: its strategy, its record in the journal, and the proposers."""
