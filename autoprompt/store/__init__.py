"""The ledger and the run folder."""
