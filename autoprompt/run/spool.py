"""Keeps outcomes' texts on disk while a large run goes on."""

import ctypes
import json
import sys
import zlib
from typing import IO

from autoprompt.scoring.outcome import Outcome

_TEXTS = ("action", "observation", "prediction", "critique")


class Spool:
    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[str, tuple[int, int]] = {}

    def put(self, outcome: Outcome) -> Outcome:
        """The outcome without its texts."""
        packed = zlib.compress(json.dumps([getattr(outcome, name) for name in _TEXTS]).encode(), 1)
        self._places[outcome.sample] = self._file.seek(0, 2), self._file.write(packed)
        if len(self._places) % 32 == 0:
            return_freed_memory()
        return outcome.model_copy(update=dict.fromkeys(_TEXTS, ""))

    def get(self, outcome: Outcome) -> Outcome:
        start, size = self._places[outcome.sample]
        self._file.seek(start)
        texts = json.loads(zlib.decompress(self._file.read(size)))
        return outcome.model_copy(update=dict(zip(_TEXTS, texts, strict=True)))


def return_freed_memory() -> None:
    """glibc keeps the holes that long prompts leave in its heap, which grew a large run by a fifth."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
