"""The optimizer agent: it reads failures, diagnoses them and proposes edits."""
