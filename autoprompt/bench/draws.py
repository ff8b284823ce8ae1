"""Asking afresh where the ledger holds a reply that is of no use."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from autoprompt.files import digest
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.settings import PACING_KEYS, ModelSpec

_PREFIX = "bench/discarded/"
_PER_COPY = 2**16


@dataclass(frozen=True)
class Draw:
    repeat: int
    """For the request."""
    name: str
    ledger: Ledger

    def discard(self) -> None:
        """Later runs begin after this draw."""
        self.ledger.close_record(self.name, True)


class Draws:
    """The ledger keeps every reply, even an unreadable judgement or a context error from a server since enlarged."""

    def __init__(self, ledger: Ledger, spec: ModelSpec) -> None:
        self._ledger = ledger
        self._model = spec.model_dump(exclude=set(PACING_KEYS))
        self._discarded = Counter(name.rpartition("/")[0] for name in ledger.records(_PREFIX))

    def of(self, copy: int, *request: str | None) -> Iterator[Draw]:
        """The draws that are left for one copy of the request that these texts identify."""
        name = _PREFIX + digest(self._model, copy, request)
        for number in count(self._discarded[name]):
            yield Draw(copy * _PER_COPY + number, f"{name}/{number}", self._ledger)
