"""Looking a key up in a judge's object, whatever its case and however it is nested."""

from collections.abc import Iterator, Sequence

from autoprompt.scoring.loose_json import Object, Scalar, Value
from autoprompt.scoring.rubric_schema import plain_key


def has_any_key(found: Object, keys: Sequence[str]) -> bool:
    return any(values_of(found, key) for key in keys)


def values_of(found: Object, key: str) -> list[Value]:
    """What an object states for a key. A `scores` part outranks the rest, which may hold prose under the same names."""
    parts = [part for part in _under(found, "scores") if not isinstance(part, Scalar)]
    in_scores = [value for part in parts for value in _under(part, plain_key(key))]
    return in_scores or list(_under(found, plain_key(key)))


def texts_of(found: Object, key: str) -> tuple[str, ...]:
    return tuple(
        text for value in _under(found, key) for text in all_texts(value, keys=False) if text and text != "null"
    )


def _under(value: Value, key: str) -> Iterator[Value]:
    if isinstance(value, tuple):
        for item in value:
            yield from _under(item, key)
    elif isinstance(value, Object):
        named = {plain_key(name): inner for name, inner in value.pairs}
        label = named.get("dimension", named.get("name"))
        if isinstance(label, Scalar) and plain_key(label.text) == key and "score" in named:
            yield value
            return
        for name, inner in value.pairs:
            if plain_key(name) in (key, f"{key}score"):
                yield inner
            elif plain_key(name) not in ("analysis", "strengths", "weaknesses"):
                yield from _under(inner, key)


def all_texts(value: Value, *, keys: bool) -> Iterator[str]:
    if isinstance(value, Scalar):
        yield value.text
    elif isinstance(value, Object):
        for name, inner in value.pairs:
            if keys:
                yield name
            yield from all_texts(inner, keys=keys)
    else:
        for item in value:
            yield from all_texts(item, keys=keys)
