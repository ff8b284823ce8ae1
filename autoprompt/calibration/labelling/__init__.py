"""Drawing predictions for people to label, and auditing a verdict with their labels."""
