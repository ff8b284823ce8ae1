"""Rules that score a prediction with no model."""
