"""The world-model worker: a prompt on samples gives outcomes."""
