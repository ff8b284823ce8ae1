"""Templates, edits, guards and demonstrations."""
