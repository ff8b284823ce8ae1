"""Reading a chat completion, streamed or whole. No failure may ever be stored as an empty or a short reply."""

import json
import math
import time
from collections.abc import Mapping
from typing import Any

import orjson

from autoprompt.models.calls import Arrival, Reply, Request, Token
from autoprompt.models.chat import BYTES_A_TOKEN
from autoprompt.models.faults import PASSING, FaultError, Kind, reported_fault

_CUT_OFF = ("length", "max_tokens", "repetition", "model_context_window_exceeded")
_BROKEN_OFF = ("abort", "error", "network_error", "insufficient_system_resource")
_WITHHELD = ("content_filter", "refusal")
_MALFORMED = (LookupError, TypeError, AttributeError, ValueError, OverflowError)


class Completion:
    """Gathers the chunks of one reply. A whole reply is read as a single chunk.

    Its methods raise `FaultError` for anything but a whole answer.
    """

    def __init__(self, request: Request, arrival: Arrival | None = None) -> None:
        self.arrival = arrival or Arrival()
        self.finish: str | None = None
        self.usage: Mapping[str, Any] = {}
        self._request = request
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._refusal: list[str] = []
        self._tokens: list[Token] = []
        self._service_tier = self._fingerprint = ""

    def hear(self) -> None:
        """Something came from the server, if only a keep-alive."""
        self.arrival.last_sign = time.monotonic()

    def add(self, chunk: Any) -> None:
        try:
            self._add(chunk)
        except FaultError as fault:
            # Whatever its code says, a request that was being answered was not refused, and was not free.
            if self.arrival.last_text is None or fault.kind in PASSING | {Kind.WITHHELD}:
                raise
            raise FaultError(Kind.BROKEN, fault.text, is_cut=True) from None
        except _MALFORMED:
            raise FaultError(Kind.GARBLED, f"the answer is no chat completion: {str(chunk)[:2000]}") from None

    def reply(self) -> Reply:
        try:
            reply = self._reply()
        except _MALFORMED:
            raise FaultError(Kind.GARBLED, f"the answer's usage cannot be read: {str(self.usage)[:2000]}") from None
        if self.finish in _BROKEN_OFF:
            raise FaultError(Kind.BROKEN, f"the server broke off its reply (finish_reason {self.finish})", is_cut=True)
        if self.finish in _WITHHELD:
            cause = "the model refused" if self.finish == "refusal" else "the provider's content filter withheld it"
            raise FaultError(Kind.WITHHELD, f"{cause} {reply.refusal}".strip(), billed=reply)
        is_empty = not (reply.text or reply.reasoning or reply.refusal)
        if is_empty and self.finish is None:
            raise FaultError(Kind.GARBLED, "the answer is empty, and has no finish_reason")
        if is_empty and self.usage and not any(self.usage.get(f"{side}_tokens") for side in ("prompt", "completion")):
            raise FaultError(Kind.GARBLED, "the answer is empty, and its usage says that no model read the prompt")
        return reply

    def _add(self, chunk: Any) -> None:
        if "error" in chunk or chunk.get("object") == "error":
            _raise_error(chunk)
        self.usage = chunk.get("usage") or self.usage
        self._fingerprint = chunk.get("system_fingerprint") or self._fingerprint
        self._service_tier = chunk.get("service_tier") or self._service_tier
        if not (choices := chunk.get("choices")):
            return
        choice = choices[0]
        if "error" in choice:
            _raise_error(choice)
        self.finish = choice.get("finish_reason") or self.finish
        delta = choice.get("delta") or choice.get("message") or {}
        text, refusal = delta.get("content"), delta.get("refusal")
        reasoning = delta.get("reasoning") or delta.get("reasoning_content")
        if text:
            self._text.append(_text(text))
        if reasoning:
            self._reasoning.append(_text(reasoning))
        if refusal:
            self._refusal.append(_text(refusal))
        if text or reasoning or refusal:
            self.arrival.last_text = self.arrival.last_sign
        if logprobs := choice.get("logprobs"):
            self._tokens += map(_token, logprobs.get("content") or ())

    def _reply(self) -> Reply:
        text, reasoning, usage = "".join(self._text), "".join(self._reasoning), self.usage
        details = usage.get("prompt_tokens_details") or {}
        cached = _count(
            details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or usage.get("cache_read_input_tokens")
        )
        written = _count(
            usage.get("cache_creation_input_tokens")
            or details.get("cache_write_tokens")
            or details.get("cache_creation_tokens")
        )
        # A server that reports no usage must still count against the limits.
        prompt = _count(usage.get("prompt_tokens")) or self._request.characters // BYTES_A_TOKEN
        completion = _count(usage.get("completion_tokens"))
        if not usage.get("prompt_tokens") and not completion:
            completion = math.ceil((len(text) + len(reasoning)) / BYTES_A_TOKEN)
        cached = min(cached, prompt)
        return Reply(
            text=text,
            reasoning=reasoning,
            finish="length" if self.finish in _CUT_OFF else "stop",
            prompt_tokens=prompt,
            cached_tokens=cached,
            # Some providers count thinking in the total only.
            completion_tokens=max(completion, _count(usage.get("total_tokens")) - prompt),
            logprobs=tuple(self._tokens),
            refusal="".join(self._refusal),
            cache_write_tokens=min(written, prompt - cached),
            service_tier=str(self._service_tier),
            fingerprint=str(self._fingerprint),
        )


def parse_body(raw: bytes | str) -> Any:
    """JSON, else the text."""
    try:
        return orjson.loads(raw)
    except orjson.JSONDecodeError:
        text = raw if isinstance(raw, str) else raw.decode(errors="replace")
    try:
        return json.loads(text)  # It takes the -Infinity that some servers give as a logprob.
    except (ValueError, RecursionError):
        return text


def _raise_error(part: Mapping[str, Any]) -> None:
    if fault := reported_fault(part):
        raise fault


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        raise TypeError
    return "".join(part["text"] for part in content if part.get("type") == "text")


def _count(value: Any) -> int:
    count = int(value or 0)
    if not 0 <= count < 2**31:
        raise ValueError
    return count


def _token(entry: Mapping[str, Any]) -> Token:
    top: dict[str, float] = {}
    for other in (*(entry.get("top_logprobs") or ()), entry):
        if other.get("logprob") is not None:
            top.setdefault(str(other["token"]), float(other["logprob"]))
    return Token(str(entry["token"]), top)
