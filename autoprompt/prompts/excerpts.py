"""Shortening long texts for a reader with a small context."""

from rapidfuzz.distance import Prefix


def clip(text: str, limit: int) -> str:
    """Its start and its end."""
    if len(text) <= limit:
        return text
    return text[: limit * 2 // 3] + _cut(len(text) - limit) + text[len(text) - (limit - limit * 2 // 3) :]


def around_difference(real: str, predicted: str, limit: int) -> tuple[str, str]:
    """Both texts from shortly before the first place where they differ, since cutting the middle could hide it."""
    if max(len(real), len(predicted)) <= limit:
        return real, predicted
    start = max(Prefix.similarity(real, predicted) - limit // 4, 0)
    skipped = f"[… {start} characters that are the same in both …]" if start else ""
    return skipped + clip(real[start:], limit), skipped + clip(predicted[start:], limit)


def _cut(count: int) -> str:
    return f"\n[… {count} characters left out …]\n"
