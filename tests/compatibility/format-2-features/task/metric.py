def score(sample, prediction):
    return prediction == sample.expected, f"It belongs to {sample.expected}."
