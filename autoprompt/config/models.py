"""The `models` and `budget` sections."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from autoprompt.config.section import Section, listed


class Price(Section):
    input: NonNegativeFloat
    """Dollars for a million prompt tokens."""
    output: NonNegativeFloat
    """Dollars for a million generated tokens."""
    cached_input: NonNegativeFloat | None = None
    """Dollars for a million prompt tokens read from the provider's cache. Left out: as `input`."""


class Serve(Section):
    """Start `vllm serve` for this model on loopback, and stop it when the run ends."""

    args: tuple[str, ...] = ()
    """More flags for `vllm serve`."""


class ModelSpec(Section):
    model: str
    """The served name at `base_url`; else any LiteLLM model, or `local/<hub name>` for the embedded engine."""
    base_url: Annotated[tuple[str, ...], BeforeValidator(listed)] = ()
    """An OpenAI-compatible address, or a list of replicas."""
    serve: Serve | None = None
    """Have AutoPrompt start vLLM for this model."""
    api_key_env: str | None = None
    """The environment variable that holds the key."""
    concurrency: PositiveInt = 32
    """Calls in flight at most, over all replicas."""
    timeout: PositiveFloat | None = None
    """Seconds to wait for one reply. Left out: 300, and a tenth of a second for each of `max_tokens`."""
    retries: NonNegativeInt = 8
    """Further attempts at a call that fails, with pauses that double from a quarter of a second."""
    temperature: NonNegativeFloat | None = None
    """Left out: the server's default."""
    max_tokens: PositiveInt | None = None
    """The longest reply, thinking included. It is fitted to the server's limit."""
    stop: Annotated[tuple[str, ...], BeforeValidator(listed)] = ()
    """Texts that end a reply."""
    extra_body: dict[str, Any] = Field(default_factory=dict)
    """Fields added to every request as they are."""
    price: Price | None = None
    """Left out: LiteLLM's price for a hosted model, and free for your own."""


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


PACING_KEYS = frozenset({"base_url", "serve", "api_key_env", "concurrency", "timeout", "retries", "price"})
"""Keys of a model that say where and how fast it is called. They change no reply, so they may differ on resume."""
