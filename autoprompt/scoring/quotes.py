"""Telling a judge's own answer from one that it quotes out of the data under review."""

import re
from collections.abc import Sequence
from dataclasses import replace

from autoprompt.scoring.fields import all_texts, states, values_of
from autoprompt.scoring.loose_json import Object, Scalar, Value
from autoprompt.scoring.rubric_schema import plain_key

_WORD = re.compile(r"[^\W_]+")
_ESCAPE = re.compile(r"\\++(?:u([0-9a-fA-F]{4})|([bfnrt]))?")
_GAP = r"[\W_]*+"


class Quotes:
    """An answer is a quotation if it has no word of its own and the data makes each of its claims.

    Words are compared, since spacing, escapes and order change as a judge copies.
    """

    def __init__(self, shown: str, keys: Sequence[str]) -> None:
        self._keys = keys
        text = f"{shown}\n{_ESCAPE.sub(_unescaped, shown)}".casefold()
        self._vocabulary = {*_WORD.findall(text), "score", "scores"}
        self._claims = {
            (key, word)
            for key in keys
            for word in re.findall(rf"(?={_GAP.join(plain_key(key))}{_GAP}(?:score{_GAP})?([^\W_]{{1,20}}))", text)
        }

    def holds(self, found: Object) -> bool:
        words = _WORD.findall(" ".join(all_texts(found, keys=True)).casefold())
        return self._vocabulary.issuperset(words) and all(self._claimed(found))

    def agrees(self, found: Object) -> bool:
        """Whether the data makes each of the answer's claims, in whatever words they are repeated."""
        claimed = self._claimed(found)
        return bool(claimed) and all(claimed)

    def _claimed(self, found: Object) -> list[bool]:
        stated = ((key, value) for key in self._keys for value in values_of(found, key) if isinstance(value, Scalar))
        return [(key, "".join(_WORD.findall(value.text.casefold())[:1])[:20]) in self._claims for key, value in stated]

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


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else " " if escape[2] else ""
