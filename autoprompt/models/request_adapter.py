"""Fitting a request to what a server takes. The ledger's key stays that of the request as it was asked."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from autoprompt.files import digest
from autoprompt.models.calls import Arrival, Dialect, Reply, Request, Transport
from autoprompt.models.faults import FaultError, Kind
from autoprompt.models.settings import ModelSpec
from autoprompt.models.truncation import check_truncation

_REPLY_LIMIT = re.compile(
    r"supports at most (\d+) completion tokens|max_tokens: \d+ > (\d+)"
    r"|max_(?:completion_)?tokens.{0,60}?(?:less than or equal to|at most|<=|range.{0,30}\[1,) ?`?(\d+)"
)
_ROOM = re.compile(r"(\d+) \+ \d+ > (\d+)")
_LOGPROBS_LIMIT = re.compile(r"(?:less than or equal to|at most|<=|max allowed:|between 0 and|\[0,) ?`?(\d+)")
_SCHEMA = re.compile(r"response_?format|schema|structured output|output_format|grammar|guided")
_DOUBTS = 3
"""Calls that went through only without their schema, after which a server that names no cause gets none."""


@dataclass(frozen=True)
class Capacity:
    """A model's limits in tokens, where they are known."""

    context: int | None = None
    reply: int | None = None
    prompt: int | None = None
    """A provider's limit on the prompt alone."""
    default_reply: int | None = None
    """The longest reply to a request that sets no `max_tokens`."""


class RequestAdapter:
    """Sends a request, giving up what the server refuses, and remembers it so as to be refused only once.

    `notify` is told of each thing that is given up for good, if that can change a score.
    """

    def __init__(self, notify: Callable[[str], None], *, streams: bool = True) -> None:
        self.capacity = Capacity()
        self._notify = notify
        self._dialect = Dialect(streams=streams)
        self._has_streamed = False
        self._unstreamed = 0
        """Calls that went through only as a whole."""
        self._taken_schemas: set[str] = set()
        self._doubts: Counter[str] = Counter()
        """By schema, the evidence that the server refuses it."""

    async def send(
        self, transport: Transport, request: Request, spec: ModelSpec, arrival: Arrival | None = None
    ) -> Reply:
        schema = digest(request.schema) if request.schema is not None else ""
        first = request if request.dialect == self._dialect else replace(request, dialect=self._dialect)
        if schema not in self._taken_schemas and self._doubts[schema] >= _DOUBTS:
            first = replace(first, schema=None)
        request, spec = first, self._fit(spec)
        tried: set[int | None] = set()
        vague_refusals = 0
        while True:
            try:
                reply = await transport.send(request, spec, arrival)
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
                elif (simpler := _without_named(request, fault.text)) != request:
                    request = simpler
                elif request.schema is None or (vague_refusals and schema in self._taken_schemas):
                    raise
                else:
                    vague_refusals += 1
                    if vague_refusals > 1:  # once could have been chance
                        request = replace(request, schema=None)
        # Only the success shows that what we gave up was the cause.
        self._learn_dialect(first.dialect, request.dialect, spec)
        if request.schema is not None:
            self._taken_schemas.add(schema)
        elif first.schema is not None and schema not in self._taken_schemas:
            self._doubts[schema] += 1 if vague_refusals > 1 else _DOUBTS
            if self._doubts[schema] >= _DOUBTS:
                self._notify(f"{spec.model} refuses structured output, so it is asked without a schema.")
        check_truncation(request, reply, spec, self._notify)
        return reply

    def _learn_dialect(self, first: Dialect, last: Dialect, spec: ModelSpec) -> None:
        self._has_streamed |= last.streams
        self._unstreamed += first.streams and not last.streams
        if last == first and not (last.streams and not self._dialect.streams):
            return
        # One error that came as plain JSON looks like a server that cannot stream.
        is_doubted = 0 < self._unstreamed < _DOUBTS
        self._dialect = replace(last, streams=self._has_streamed or is_doubted)
        if self._unstreamed and not self._dialect.streams:
            self._notify(f"{spec.model} does not stream, so `timeout` bounds a whole reply, as may a proxy.")
        if last.most_logprobs == 0:
            self._notify(f"{spec.model} gives no log probabilities, so it is asked without them.")

    def _fit(self, spec: ModelSpec) -> ModelSpec:
        if spec.max_tokens is None:
            return spec
        if self.capacity.reply and spec.max_tokens > self.capacity.reply:
            return _with_max_tokens(spec, self.capacity.reply)
        if self.capacity.context and spec.max_tokens >= self.capacity.context:
            return _with_max_tokens(spec, None)
        return spec


def _without_named(request: Request, refusal: str) -> Request:
    """The request without the part that the refusal names, if it names one."""
    dialect, text = request.dialect, refusal.lower()
    change: dict[str, Any] = {}
    if dialect.length_field == "max_tokens" and re.search(r"use ['`\"]?max_completion_tokens", text):
        change["length_field"] = "max_completion_tokens"
    elif "logprobs" in text and (asked := min(request.top_logprobs, dialect.most_logprobs)):
        limit = _LOGPROBS_LIMIT.search(text)
        change["most_logprobs"] = int(limit[1]) if limit and int(limit[1]) < asked else 0
    elif dialect.streams and dialect.stream_options and re.search(r"stream_options|include_usage", text):
        change["stream_options"] = False
    elif dialect.streams and re.search(r"\bstream(ing)?\b", text):
        change["streams"] = False
    elif dialect.cache_marks and request.shared and re.search(r"cache_control|cachepoint|prompt caching", text):
        change["cache_marks"] = False
    elif request.schema is not None and dialect.strict_schemas and re.search(r"\bstrict\b|invalid schema", text):
        change["strict_schemas"] = False
    elif _SCHEMA.search(text):
        return replace(request, schema=None)
    return replace(request, dialect=replace(dialect, **change))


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
