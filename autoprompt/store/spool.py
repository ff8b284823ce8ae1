"""Keeps outcomes' texts on disk while a large run goes on."""

import json
import zlib
from typing import IO

from autoprompt.store.outcome import Outcome

_TEXTS = ("action", "observation", "prediction", "critique")


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[str, tuple[int, int]] = {}

    def put(self, outcome: Outcome) -> Outcome:
        """The outcome without its texts."""
        packed = zlib.compress(json.dumps([getattr(outcome, name) for name in _TEXTS]).encode(), 1)
        self._places[outcome.sample] = self._file.seek(0, 2), self._file.write(packed)
        return outcome.model_copy(update=dict.fromkeys(_TEXTS, ""))

    def get(self, outcome: Outcome) -> Outcome:
        start, size = self._places[outcome.sample]
        self._file.seek(start)
        texts = json.loads(zlib.decompress(self._file.read(size)))
        return outcome.model_copy(update=dict(zip(_TEXTS, texts, strict=True)))
