"""An exact match, but for runtime metadata and white space at the ends of lines."""

from autoprompt.data.layout import strip_marker
from autoprompt.data.trajectory import Sample
from autoprompt.scoring.verifiers.finding import Finding
from autoprompt.scoring.verifiers.metadata import known_values, mask
from autoprompt.scoring.verifiers.text import lines_of


def exact_match(sample: Sample, prediction: str) -> Finding | None:
    real, predicted = lines_of(strip_marker(sample.observation)), lines_of(prediction)
    if len(real) != len(predicted):
        return None
    differing = [(one, other) for one, other in zip(real, predicted, strict=True) if one != other]
    known = known_values(sample) if differing else frozenset()
    return Finding(1.0) if all(mask(one, known) == mask(other, known) for one, other in differing) else None
