"""Finding JSON objects in prose, as models write them, in one pass.

Valid JSON reads exactly as JSON. Beyond it, keys and values may be bare or in single quotes, and trailing commas,
`//` comments, raw line breaks and a few unescaped quotes are let through. An object that never closes is not completed.
Repair libraries complete it, and they lose the offsets that the expected value needs.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

_MAX_DEPTH = 24


def _string(quote: str) -> str:
    plain = rf"(?>(?:[^{quote}\\]++|\\.)*)"
    # A quote that no punctuation follows is part of the text. Their number is capped to keep the work linear.
    return rf"{quote}{plain}(?>(?:{quote}(?!\s*+(?:[,:\]}}]|//)){plain}){{0,12}}){quote}"


_STRING = re.compile(_string('"') + "|" + _string("'"), re.DOTALL)
_BARE = re.compile(r"(?>(?:[^\n,:{}\[\]\"/]++|/(?!/))+)")
_GAP = re.compile(r"(?>(?:\s++|//[^\n{]*+)*)")


@dataclass(frozen=True)
class Scalar:
    """A string, number or word, as text."""

    text: str
    start: int


@dataclass(frozen=True)
class Object:
    pairs: tuple[tuple[str, "Value"], ...]
    """A repeated key is kept twice."""
    start: int
    end: int


Value = Scalar | Object | tuple["Value", ...]


def find_objects(text: str) -> list[Object]:
    """The outermost objects that are whole, in order. One inside a broken object counts."""
    reader = _Reader(text)
    start = text.find("{")
    while start >= 0:
        reader.at, reader.last_string = start, None
        try:
            reader.value(0)
        except _BrokenError:
            # A stray quote in the prose may have swallowed the start of a real object.
            reader.at = max(reader.at if reader.last_string is None else reader.last_string, start + 1)
        start = text.find("{", reader.at)
    return reader.found


def as_python(found: Object, text: str) -> Any:
    """The object as `json.loads` would give it. A string whose escapes are not JSON's stays as it was written."""

    def plain(value: Value) -> Any:
        if isinstance(value, Object):
            return {key: plain(inner) for key, inner in value.pairs}
        if isinstance(value, tuple):
            return list(map(plain, value))
        if text[value.start - 1] in "'\"":
            return value.text
        with suppress(ValueError):
            return json.loads(value.text)
        return None if value.text == "None" else value.text

    return plain(found)


class _BrokenError(Exception):
    pass


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0
        self.last_string: int | None = None
        self.found: list[Object] = []

    def value(self, depth: int) -> Value:
        if depth > _MAX_DEPTH:
            raise _BrokenError
        if self._take("{"):
            return self._object(depth)
        if self._take("["):
            items = []
            while not self._take("]"):
                items.append(self.value(depth + 1))
                self._separator("]")
            return tuple(items)
        return self._scalar()

    def _object(self, depth: int) -> Object:
        start, inner, pairs = self.at - 1, len(self.found), []
        while not self._take("}"):
            key = self._scalar().text
            if not self._take(":"):
                raise _BrokenError
            pairs.append((key, self.value(depth + 1)))
            self._separator("}")
        self.found[inner:] = [Object(tuple(pairs), start, self.at)]
        self.last_string = None
        return self.found[-1]

    def _scalar(self) -> Scalar:
        start = self.at
        quoted = self.text.startswith(("'", '"'), start)
        match = (_STRING if quoted else _BARE).match(self.text, start)
        if not match:
            raise _BrokenError
        self.at = match.end()
        if not quoted:
            return Scalar(match[0].strip(), start)
        self.last_string = start
        try:
            return Scalar(json.loads(match[0], strict=False), start + 1)
        except ValueError:
            return Scalar(match[0][1:-1], start + 1)

    def _separator(self, closer: str) -> None:
        if not self._take(",") and not self.text.startswith(closer, self.at):
            raise _BrokenError

    def _take(self, mark: str) -> bool:
        if gap := _GAP.match(self.text, self.at):
            self.at = gap.end()
        taken = self.text.startswith(mark, self.at)
        self.at += taken
        return taken
