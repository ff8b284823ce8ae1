"""What is asked of a model and what it answers, whatever the transport."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from autoprompt.models.settings import ModelSpec

Role = Literal["world", "judge", "optimizer"]


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    """Sampling settings come from the model's spec."""

    messages: tuple[Message, ...]
    schema: Mapping[str, Any] | None = None
    """A JSON Schema for the reply. A server that has no structured output is asked without it."""
    top_logprobs: int = 0
    repeat: int = 0
    """Equal requests share one reply, unless this differs."""
    affinity: str = ""
    """Requests that share a prefix name it here, to reach one replica. It is no part of the ledger's key."""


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


class Model(Protocol):
    """One model behind the gateway."""

    @property
    def spec(self) -> ModelSpec: ...

    async def complete(self, request: Request) -> Reply:
        """Raises `CallError` if this call failed for good. Any other error must stop the run."""


class Transport(Protocol):
    """One way to reach one model. It neither retries nor stores."""

    async def send(self, request: Request, spec: ModelSpec) -> Reply: ...

    async def close(self) -> None: ...
