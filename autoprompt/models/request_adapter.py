"""Fitting a request to what a server takes. The ledger's key stays that of the request as it was asked."""

import logging
import re
from dataclasses import dataclass, replace

from autoprompt.files import digest
from autoprompt.models.calls import Reply, Request, Transport
from autoprompt.models.faults import FaultError, Kind
from autoprompt.models.settings import ModelSpec

_REPLY_LIMIT = re.compile(
    r"supports at most (\d+) completion tokens|max_tokens: \d+ > (\d+)"
    r"|max_(?:completion_)?tokens.{0,60}?(?:less than or equal to|at most|<=|range.{0,30}\[1,) ?`?(\d+)"
)
_ROOM = re.compile(r"(\d+) \+ \d+ > (\d+)")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Capacity:
    """A model's limits in tokens, where they are known."""

    context: int | None = None
    reply: int | None = None
    default_reply: int | None = None
    """The longest reply to a request that sets no `max_tokens`."""


class RequestAdapter:
    """Sends a request, giving up what the server refuses, and remembers it so as to be refused only once."""

    def __init__(self) -> None:
        self.capacity = Capacity()
        self._refused_schemas: set[str] = set()
        self._refuses_logprobs = False

    async def send(self, transport: Transport, request: Request, spec: ModelSpec) -> Reply:
        asked = request
        if self._refuses_logprobs:
            request = replace(request, top_logprobs=0)
        if self._refused_schemas and digest(request.schema) in self._refused_schemas:
            request = replace(request, schema=None)
        spec = self._fit(spec)
        tried: set[int | None] = set()
        while True:
            try:
                reply = await transport.send(request, spec)
                break
            except FaultError as fault:
                if fault.kind is Kind.TOO_LONG:
                    tried.add(spec.max_tokens)
                    room = _room(fault.text)
                    if room in tried or len(tried) > 2:
                        return Reply("", finish="too_long")
                    spec = _with_max_tokens(spec, room)
                elif fault.kind is not Kind.REJECTED:
                    raise
                elif (most := _reply_limit(fault.text)) and most < (spec.max_tokens or 0):
                    self.capacity = replace(self.capacity, reply=most)
                    spec = self._fit(spec)
                elif request.top_logprobs and "logprobs" in fault.text.lower():
                    request = replace(request, top_logprobs=0)
                elif request.schema is not None:
                    request = replace(request, schema=None)
                else:
                    raise
        # Only the success shows that what we dropped was the cause.
        if asked.top_logprobs != request.top_logprobs and not self._refuses_logprobs:
            self._refuses_logprobs = True
            logger.warning("%s gives no log probabilities, so it is asked without them.", spec.model)
        if asked.schema is not request.schema:
            self._refused_schemas.add(digest(asked.schema))
        return reply

    def _fit(self, spec: ModelSpec) -> ModelSpec:
        if spec.max_tokens is None:
            return spec
        if self.capacity.reply and spec.max_tokens > self.capacity.reply:
            return _with_max_tokens(spec, self.capacity.reply)
        if self.capacity.context and spec.max_tokens >= self.capacity.context:
            return _with_max_tokens(spec, None)
        return spec


def _with_max_tokens(spec: ModelSpec, max_tokens: int | None) -> ModelSpec:
    return spec.model_copy(update={"max_tokens": max_tokens})


def _room(text: str) -> int | None:
    """What the prompt leaves of the context. None leaves that sum to the server: vLLM's own count is only a floor."""
    found = _ROOM.search(text)
    room = int(found[2]) - int(found[1]) if found else 0
    return room if room > 0 else None


def _reply_limit(text: str) -> int | None:
    found = _REPLY_LIMIT.search(text)
    return int(next(filter(None, found.groups()))) if found else None
