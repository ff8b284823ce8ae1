"""Where the expected outputs are a few labels: the confusion matrix, figures by class and the majority baseline."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from statistics import fmean

from autoprompt.run.inputs import Domain
from autoprompt.run.journal import Journal
from autoprompt.run.result import ClassFigures, Classification
from autoprompt.run.steps import Measurement, read_outcome
from autoprompt.scoring.metrics import canonical_json, words

OTHER = "(other)"
"""The column of predictions that are no label, and of failures of the model."""
MOST_LABELS = 200
LONGEST_LABEL = 100


def classify(domain: Domain, journal: Journal, measured: Sequence[Measurement]) -> Classification | None:
    """The figures by label, over the samples that have a score. None unless the domain's outputs are labels."""
    if (labels := _labels_of(domain)) is None:
        return None
    pairs = []
    firsts: dict[str, tuple[str, str]] = {}
    for each in measured:
        if each.score is not None:
            outcome = read_outcome(journal, each.details)
            expected = domain.samples[outcome.sample].observation.strip()
            found = labels.read(outcome.prediction) if outcome.status == "scored" else OTHER
            # A metric decides what is right, so that the diagonal agrees with it.
            if domain.scoring.metric and (outcome.rules == 100) != (found == expected):
                found = expected if outcome.rules == 100 else OTHER
            pairs.append((expected, found))
            firsts.setdefault(outcome.sample, (expected, found))
    return _figures(pairs, Counter(firsts.values())) if pairs else None


class _Labels:
    def __init__(self, texts: Iterable[str]) -> None:
        self.names = sorted(texts)
        self._by_words = {_key(name): name for name in self.names}

    def read(self, prediction: str) -> str:
        """The label that it is, else the only one that it mentions."""
        if prediction.strip() in self.names:
            return prediction.strip()
        if (key := _key(prediction)) in self._by_words:
            return self._by_words[key]
        mentioned = [own for own in self._by_words if own.strip() and own in key]
        longest = [own for own in mentioned if not any(own in other for other in mentioned if other != own)]
        return self._by_words[longest[0]] if len(longest) == 1 else OTHER


def _key(text: str) -> str:
    with suppress(ValueError):
        text = canonical_json(text)
    return f" {' '.join(words(text))} "


def _labels_of(domain: Domain) -> _Labels | None:
    """The expected outputs, if they look like labels: short, and each recurring."""
    if not domain.scoring.metric and not domain.seed.template.is_task:
        return None
    texts = set()
    for sample in domain.samples.values():
        if sample.expected is None or len(sample.expected) > LONGEST_LABEL:
            return None
        texts.add(sample.expected.strip())
    return _Labels(texts) if 2 <= len(texts) <= min(MOST_LABELS, len(domain.samples) / 2) else None


def _figures(pairs: Sequence[tuple[str, str]], once: Counter[tuple[str, str]]) -> Classification:
    """Rates are over the `pairs` of all passes. Counts are from `once`, which has each sample's first."""
    cells = Counter(pairs)
    expected = Counter(label for label, _ in pairs)
    predicted = Counter(label for _, label in pairs)
    names = sorted({*expected, *predicted} - {OTHER})
    columns = [*names, OTHER] if predicted[OTHER] else names
    classes = {}
    for name in names:
        right = cells[name, name]
        classes[name] = ClassFigures(
            samples=sum(once[name, column] for column in columns),
            precision=100 * right / predicted[name] if predicted[name] else None,
            recall=100 * right / expected[name] if expected[name] else None,
            f1=200 * right / (expected[name] + predicted[name]),
        )
    majority = max(sorted(expected), key=expected.__getitem__)
    return Classification(
        accuracy=100 * sum(cells[name, name] for name in names) / len(pairs),
        macro_f1=fmean(figures.f1 for figures in classes.values()),
        majority_label=majority,
        majority_baseline=100 * expected[majority] / len(pairs),
        classes=classes,
        confusion={row: {column: once[row, column] for column in columns} for row in names},
    )
