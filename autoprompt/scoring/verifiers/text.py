"""Likeness of plain text, by whole lines and by words. Characters would flatter any guess."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import regex
from rapidfuzz.distance import Indel, Prefix

from autoprompt.data.layout import strip_marker
from autoprompt.data.trajectory import Sample
from autoprompt.scoring.verifiers.finding import NEARLY, Finding, excerpt, overlap
from autoprompt.scoring.verifiers.metadata import Mask, mask_of

# Chinese and Japanese count by character. A word has its vowel marks, which `re` would split it at, a number its
# sign and currency, and a name such as C++ or A- its last marks.
_WORD = regex.compile(
    r"[\u3040-\u30ff\u4e00-\u9fff]|(?:(?<![\w+−-])[-+−]?\p{Sc}?(?=\d))?[^\W\u3040-\u30ff\u4e00-\u9fff]+"
    r"(?:[-+#%]{1,2}(?![\w>+#%-]))?"
)
_MAX_ALIGNED = 20_000


def lines_of(text: str) -> list[str]:
    text = unicodedata.normalize("NFC", text).strip()
    return [line.rstrip() for line in text.split("\n")] if text else []


def text_overlap(sample: Sample, prediction: str) -> Finding:
    return compare_lines(lines_of(strip_marker(sample.observation)), lines_of(prediction), mask_of(sample))


def word_overlap(real: str, predicted: str) -> float:
    texts = (unicodedata.normalize("NFC", text) for text in (real, predicted))
    return _in_order(*(_WORD.findall(text) or text.split() for text in texts))


def compare_lines(real: Sequence[str], predicted: Sequence[str], mask: Mask, what: str = "output") -> Finding:
    if not real and not predicted:
        return Finding(1.0)
    if not real:
        return Finding(0.0, f"There should be no {what}, but the prediction has {excerpt(predicted[0])}.")
    if not predicted:
        return Finding(0.0, f"The {what} is missing. It should start with {excerpt(real[0])}.")
    real_text, predicted_text = mask("\n".join(real)), mask("\n".join(predicted))
    if real_text == predicted_text:
        return Finding(1.0)
    real_lines, predicted_lines = real_text.split("\n"), predicted_text.split("\n")
    by_line = _in_order(_evenly_spaced(real_lines), _evenly_spaced(predicted_lines))
    by_word = word_overlap(real_text, predicted_text)
    at = _first_difference(real_lines, predicted_lines)
    if at == len(real):
        fault = f"The {what} should end before {excerpt(predicted[at])}"
    elif at == len(predicted):
        fault = f"The {what} stops before {excerpt(real[at])}"
    else:
        fault = f"Line {at + 1} of the {what} should be {_contrast(real[at], predicted[at])}"
    counts = f" ({len(real)} lines expected, {len(predicted)} predicted)" if len(real) != len(predicted) else ""
    return Finding(min((by_line + by_word) / 2, NEARLY), f"{fault}{counts}.")


def _evenly_spaced(lines: Sequence[str]) -> list[str]:
    return [" ".join(line.split()) for line in lines if line]


def _first_difference(real: Sequence[str], predicted: Sequence[str]) -> int:
    for at, (one, other) in enumerate(zip(real, predicted, strict=False)):
        if one != other:
            return at
    return min(len(real), len(predicted))


def _contrast(real: str, predicted: str) -> str:
    """Two lines, from shortly before where they part."""
    same = Prefix.similarity(real, predicted)
    lead, start = ("…", same - 30) if same > 60 else ("", 0)
    return f"{excerpt(lead + real[start:])}, not {excerpt(lead + predicted[start:])}"


def _in_order(real: Sequence[str], predicted: Sequence[str]) -> float:
    # Aligning is quadratic, so order stops counting in very long texts.
    if max(len(real), len(predicted)) > _MAX_ALIGNED:
        return overlap(Counter(real), Counter(predicted))
    return Indel.normalized_similarity(real, predicted)
