"""From a prompt and a sample to a score: the evaluator, judges, rubrics and rule verifiers."""
