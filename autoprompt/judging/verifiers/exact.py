"""An exact match, but for runtime metadata."""

from autoprompt.data.trajectory import Sample
from autoprompt.judging.verifiers.finding import Finding


def exact_match(sample: Sample, prediction: str) -> Finding | None:
    return Finding(1.0) if prediction.strip() == sample.observation.strip() else None
