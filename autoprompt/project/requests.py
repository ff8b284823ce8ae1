"""How long a command's requests are, and how much of them a prefix cache would have."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from autoprompt.models.calls import Message

CHARS_PER_TOKEN = 3.5
_BLOCK = 64
"""Characters. vLLM caches whole blocks of 16 tokens."""


@dataclass(frozen=True)
class RequestSize:
    tokens: float
    """The average request's."""
    cached: float
    """The share of them that an earlier request began with."""

    def repeated(self, times: int) -> "RequestSize":
        return RequestSize(self.tokens, 1 - (1 - self.cached) / times)


def size_of(requests: Iterable[Sequence[Message]]) -> RequestSize:
    """The cached share is that of a prefix cache which never evicts."""
    seen: set[int] = set()
    count = messages = chars = cached = 0
    for request in requests:
        text = "\n".join(message.content for message in request)
        count += 1
        messages += len(request)
        chars += len(text)
        prefix = 0
        for end in range(_BLOCK, len(text), _BLOCK):
            prefix = hash((prefix, text[end - _BLOCK : end]))
            cached += _BLOCK * (prefix in seen)
            seen.add(prefix)
    return RequestSize((chars / CHARS_PER_TOKEN + 4 * messages) / max(count, 1), cached / max(chars, 1))
