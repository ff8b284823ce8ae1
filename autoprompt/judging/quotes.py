"""Telling a judge's own answer from one that it quotes out of the data under review."""

import re
from collections.abc import Sequence
from dataclasses import replace

from autoprompt.config.rubric import plain_key
from autoprompt.judging.fields import all_texts, states, values_of
from autoprompt.judging.loose_json import Object, Scalar, Value

_WORD = re.compile(r"[^\W_]+")
_ESCAPE = re.compile(r"\\[nrt]")


class Quotes:
    """An answer is a quotation if it has no word of its own and the data makes each of its claims.

    Words are compared, since spacing, escapes and order change as a judge copies.
    """

    def __init__(self, shown: str, keys: Sequence[str]) -> None:
        self._keys = keys
        words = _words(shown)
        self._vocabulary = set(words)
        sizes = {len(_words(key)) + 1 for key in keys}
        self._runs = {run for size in sizes for run in zip(*(words[n:] for n in range(size)), strict=False)}

    def holds(self, found: Object) -> bool:
        if not self._vocabulary.issuperset(_words(" ".join(all_texts(found, keys=True)))):
            return False
        claims = ((key, value) for key in self._keys for value in values_of(found, key) if isinstance(value, Scalar))
        return all((*_words(key), *_words(value.text)[:1]) in self._runs for key, value in claims)

    def removed_from(self, found: Object) -> Object:
        """Without the quotations nested in it. Its `scores` are its own, even if the data asked for the same."""
        own = {"scores", *map(plain_key, self._keys)}
        pairs = tuple((key, value if plain_key(key) in own else self._cleared(value)) for key, value in found.pairs)
        return replace(found, pairs=pairs)

    def _cleared(self, value: Value) -> Value:
        if isinstance(value, tuple):
            return tuple(map(self._cleared, value))
        if isinstance(value, Scalar) or not states(value, self._keys):
            return value
        return () if self.holds(value) else self.removed_from(value)


def _words(text: str) -> list[str]:
    return [word for word in _WORD.findall(_ESCAPE.sub(" ", text).casefold()) if word not in ("score", "scores")]
