"""The mirror of a run in MLflow and Optuna."""
