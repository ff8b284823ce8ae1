"""Overlap of plain text."""

from collections import Counter

from autoprompt.data.trajectory import Sample
from autoprompt.judging.verifiers.finding import Finding, excerpt


def text_overlap(sample: Sample, prediction: str) -> Finding:
    real, predicted = Counter(sample.observation.split()), Counter(prediction.split())
    share = 2 * (real & predicted).total() / max(real.total() + predicted.total(), 1)
    return Finding(share, f"Expected {excerpt(sample.observation)}, not {excerpt(prediction)}.")
