"""What is asked of a model and what it answers, whatever the transport."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from autoprompt.models.settings import ModelSpec

Role = Literal["world", "judge", "optimizer"]


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Dialect:
    """The parts of the chat API that one server takes. The gateway learns them from its refusals."""

    streams: bool = True
    stream_options: bool = True
    strict_schemas: bool = True
    cache_marks: bool = True
    most_logprobs: int = 20
    length_field: str = "max_tokens"


@dataclass(frozen=True)
class Request:
    """What one call asks. Sampling settings come from the model's spec."""

    messages: tuple[Message, ...]
    schema: Mapping[str, Any] | None = None
    """A JSON Schema for the reply. A server that has no structured output is asked without it."""
    top_logprobs: int = 0
    repeat: int = 0
    """Equal requests share one reply, unless this differs."""
    affinity: str = ""
    """Requests that share a prefix name it here, to reach one replica. It is no part of the ledger's key,
    and neither are the fields below."""
    shared: tuple[int, ...] = ()
    """Places in the messages' joined text up to which later requests are likely to repeat it."""
    dialect: Dialect = Dialect()

    @property
    def characters(self) -> int:
        return sum(len(message.content) for message in self.messages)


@dataclass(frozen=True)
class Token:
    text: str
    top: Mapping[str, float]
    """Log probabilities of the likeliest tokens at this place."""


@dataclass(frozen=True)
class Reply:
    text: str
    """The content, as sent. It may hold inline thinking."""
    reasoning: str = ""
    finish: Literal["stop", "length", "too_long"] = "stop"
    """`length`: cut off at `max_tokens`. `too_long`: the prompt does not fit the model's context."""
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    logprobs: tuple[Token, ...] = ()
    refusal: str = ""
    """What the model said in place of an answer."""
    cache_write_tokens: int = field(default=0, compare=False)
    """This and `service_tier` set the price, and are not stored."""
    service_tier: str = field(default="", compare=False)
    fingerprint: str = field(default="", compare=False)
    """What the server calls its software. Not stored either."""
    is_old: bool = field(default=False, compare=False)
    """A judge's reply that an earlier command stored."""

    def why_empty(self) -> str:
        """Why a reply that ended by itself has no text, if it shows a cause."""
        if self.refusal:
            return f"the model refused: {' '.join(self.refusal.split())[:200]}"
        if self.reasoning.strip() and not self.text.strip() and self.finish == "stop":
            return (
                "the reply was all thinking, with no answer; if the answer is in the reasoning field, "
                "the server's reasoning parser does not suit the model"
            )
        return ""


@dataclass
class Arrival:
    """How a streamed reply is coming in. The times are those of `time.monotonic`."""

    last_sign: float = field(default_factory=time.monotonic)
    """When anything last came: text, or a keep-alive."""
    last_text: float | None = None


class Model(Protocol):
    """One model behind the gateway."""

    @property
    def spec(self) -> ModelSpec: ...

    async def complete(self, request: Request) -> Reply:
        """Raises `CallError` if this call failed for good. Any other error must stop the run."""


class Transport(Protocol):
    """One way to reach one model. It neither retries nor stores."""

    async def send(self, request: Request, spec: ModelSpec, arrival: Arrival | None = None) -> Reply:
        """A transport that streams keeps `arrival` up to date."""

    async def close(self) -> None: ...
