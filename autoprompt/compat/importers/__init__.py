"""The readers of agent logs as format 1 had them, misreads included. Its runs kept only a hash of their data."""
