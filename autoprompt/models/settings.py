"""The `models` and `budget` sections."""

import json
import re
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from autoprompt.config import Section, listed
from autoprompt.functions.function import Function, check_parameters, name_of
from autoprompt.models.secrets import without_secrets

_OWN_FIELDS = {
    "model": "Use the key `model`.",
    "max_tokens": "Use the key `max_tokens`, which the limits count on.",
    "max_completion_tokens": "Use the key `max_tokens`, which the limits count on.",
    "stream": "Use the key `stream`.",
    **dict.fromkeys(("messages", "n"), "Remove it: a call sends our messages and reads one reply."),
}


def _check_address(text: str) -> str:
    try:
        url = urlsplit(text.strip())
        is_valid = url.scheme in ("http", "https") and url.hostname and url.port != 0 and len(text.split()) == 1
    except ValueError:
        is_valid = False
    if not is_valid:
        raise ValueError("not an HTTP address. Write it as http://HOST:PORT/v1, and replicas as a list.")
    return text.strip()


def _check_cluster(text: str) -> str:
    if not re.fullmatch(r"auto|(\[[\da-fA-F:]+\]|[\w.-]+):\d{1,5}", text):
        raise ValueError("not a Ray address. Write `auto`, or the HOST:PORT that `ray start --head` printed.")
    return text


def _check_extra_body(fields: dict[str, Any]) -> dict[str, Any]:
    if name := min(fields.keys() & _OWN_FIELDS.keys(), default=None):
        raise ValueError(f"'{name}' cannot be set here. {_OWN_FIELDS[name]}")
    try:
        plain: dict[str, Any] = json.loads(json.dumps(fields, allow_nan=False))
    except (TypeError, ValueError):
        raise ValueError("holds a value that JSON has no form for, such as a date. Put it in quotes.") from None
    return plain


class Price(Section):
    input: NonNegativeFloat
    """Dollars for a million prompt tokens."""
    output: NonNegativeFloat
    """Dollars for a million generated tokens."""
    cached_input: NonNegativeFloat | None = None
    """Dollars for a million prompt tokens read from the provider's cache. Left out: as `input`."""
    cache_write: NonNegativeFloat | None = None
    """Dollars for a million prompt tokens that the provider reports as written to its cache. Left out: 1.25 times
    `input`, as Anthropic charges."""


class Serve(Section):
    """Start `vllm serve` for this model, and stop it when the run ends."""

    args: tuple[str, ...] = ()
    """More flags for `vllm serve`."""
    replicas: Annotated[PositiveInt, Field(le=1024)] = 1
    """Servers to start. Each takes calls as soon as it is up."""
    gpus: NonNegativeInt | None = None
    """GPUs for each replica. Left out: as many as the parallel sizes in `args` need."""
    ray: Annotated[str, AfterValidator(_check_cluster)] | None = None
    """Start them on this Ray cluster: `auto`, or its head's HOST:PORT. Left out: on this machine."""


class ModelSpec(Section):
    model: str
    """The served name at `base_url`; else any LiteLLM model, or `local/<hub name>` for the embedded engine."""
    function: Function | None = None
    """From Python: `reply(messages) -> str`, sync or async. The function alone can stand for the whole section."""
    base_url: Annotated[tuple[Annotated[str, AfterValidator(_check_address)], ...], BeforeValidator(listed)] = ()
    """An OpenAI-compatible address, or a list of replicas."""
    serve: Serve | None = None
    """Have AutoPrompt start vLLM for this model."""
    api_key_env: str | None = None
    """The environment variable that holds the key."""
    concurrency: PositiveInt = 32
    """Calls in flight at most, over all replicas."""
    timeout: PositiveFloat | None = None
    """Seconds for which a call may stay silent. Left out: ample time for `max_tokens` at the server's pace."""
    stream: bool = True
    """Ask for replies as streams. Turn it off only for a server whose streams are faulty."""
    retries: NonNegativeInt = 8
    """Further attempts at a call that fails, with pauses that double from a quarter of a second."""
    temperature: NonNegativeFloat | None = None
    """Left out: the server's default."""
    max_tokens: PositiveInt | None = None
    """The longest reply, thinking included. It is fitted to the server's limit."""
    stop: Annotated[tuple[str, ...], BeforeValidator(listed)] = ()
    """Texts that end a reply."""
    extra_body: Annotated[dict[str, Any], AfterValidator(_check_extra_body)] = Field(default_factory=dict)
    """Fields added to every request as they are. Keys and headers in it are never stored."""
    price: Price | None = None
    """Left out: LiteLLM's price for a hosted model, and free for your own."""

    @model_validator(mode="before")
    @classmethod
    def _name_function(cls, data: Any) -> Any:
        keys = {"function": data} if callable(data) else data
        if not isinstance(keys, dict) or (call := keys.get("function")) is None:
            return data
        if type(call).__module__.startswith("dspy.clients"):
            raise ValueError(f"name DSPy's model in place of its object: {{'model': {call.model!r}}}")
        return {"model": name_of(call), **keys}

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.function and (self.serve or self.base_url or self.api_key_env):
            raise ValueError("a `function` is called, and has no address or key. Remove those, or the function.")
        if self.function and self.function.call:
            check_parameters(self.function.call, "messages", **self.keywords())
        if self.serve and self.base_url:
            raise ValueError("`serve` starts a server and `base_url` names one. Keep one of the two.")
        return self

    @property
    def label(self) -> str:
        """Its name, and a function's version."""
        return f"{self.model}@{self.function.version}" if self.function else self.model

    def keywords(self) -> dict[str, Any]:
        """What a function is given beside the messages."""
        sampling = {"temperature": self.temperature, "stop": list(self.stop) or None}
        return {name: value for name, value in sampling.items() if value is not None} | self.extra_body

    def reply_keys(self) -> dict[str, Any]:
        """The keys that shape a reply. They hold no address and no secret."""
        bare = self.model_copy(update={"extra_body": without_secrets(self.extra_body)})
        return bare.model_dump(mode="json", exclude=set(PACING_KEYS), exclude_defaults=True)


class Models(Section):
    world: ModelSpec | None = None
    """The world model whose prompt is tuned."""
    judge: Annotated[tuple[ModelSpec, ...], BeforeValidator(listed)] = ()
    """The rubric judge, or a list of them as a panel."""
    optimizer: ModelSpec | None = None
    """The agent that proposes edits. Left out: only `search.ideas` and demonstrations are tried."""


class Budget(Section):
    evaluations: PositiveInt = 1400
    """Predictions to plan, cached or not, the final test included."""
    tokens: PositiveInt | None = None
    """The run pauses before it would pass this many tokens."""
    usd: PositiveFloat | None = None
    """The run pauses before it would pass this many dollars."""


PACING_KEYS = frozenset({"base_url", "serve", "api_key_env", "concurrency", "timeout", "stream", "retries", "price"})
"""Keys of a model that say where and how fast it is called. They change no reply, so they may differ on resume."""
