"""Chooses each token of a reply: within the JSON schema if there is one, and by a seeded draw."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from llguidance.numpy import allocate_token_bitmask, apply_token_bitmask_inplace, fill_next_token_bitmask
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from autoprompt.errors import CallError, InputError
from autoprompt.models.settings import ModelSpec

# Free white space lets a small model pad for ever. This is the spacing that it has read most.
JSON_STYLE: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class Extras(BaseModel):
    """The fields of `extra_body` that the engine knows, with vLLM's meanings."""

    model_config = ConfigDict(extra="forbid")

    top_p: float = Field(1, gt=0, le=1)
    top_k: int = Field(0, ge=-1)
    seed: int = 0
    chat_template_kwargs: dict[str, Any] = Field(default_factory=dict)


def read_extras(spec: ModelSpec) -> Extras:
    try:
        return Extras.model_validate(spec.extra_body)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            f"{spec.model}: extra_body.{fault['loc'][0]}: {fault['msg']}. "
            f"The embedded engine takes {', '.join(Extras.model_fields)}."
        ) from None


class Grammar:
    """Follows a reply through its JSON schema."""

    def __init__(self, schema: Mapping[str, Any], tokenizer: LLTokenizer) -> None:
        self._mask = allocate_token_bitmask(1, tokenizer.vocab_size)
        grammar = LLMatcher.grammar_from_json_schema(dict(schema), defaults=JSON_STYLE)
        self._matcher = LLMatcher(tokenizer, grammar, log_level=0)
        self._check()

    def restrict(self, logits: NDArray[np.float32]) -> None:
        fill_next_token_bitmask(self._matcher, self._mask)
        self._check()
        apply_token_bitmask_inplace(logits[None], self._mask)

    def advance(self, token: int) -> bool:
        """Whether the value is complete after this token."""
        self._matcher.consume_token(token)
        self._check()
        return self._matcher.is_stopped()

    def forced(self) -> list[int]:
        """The tokens that must come next."""
        return self._matcher.compute_ff_tokens()

    def _check(self) -> None:
        if self._matcher.is_error():
            raise CallError(f"The embedded engine cannot follow this JSON schema: {self._matcher.get_error()}")


def choose(logits: NDArray[np.float32], temperature: float, extras: Extras, random: np.random.Generator) -> int:
    if not temperature:
        return int(logits.argmax())
    ranked = np.argsort(-logits, kind="stable")[: extras.top_k if extras.top_k > 0 else None]
    mass = np.cumsum(np.exp((logits[ranked] - logits[ranked[0]]).astype(np.float64) / temperature))
    nucleus = mass[np.searchsorted(mass, extras.top_p * mass[-1])]
    return int(ranked[np.searchsorted(mass, random.random() * nucleus)])


def likeliest(logits: NDArray[np.float32], count: int) -> list[tuple[int, float]]:
    """Tokens with their log probabilities at temperature 1, the likeliest first."""
    shifted = logits - logits.max()
    logprobs = shifted - np.log(np.exp(shifted).sum())
    best = np.argpartition(-logprobs, min(count, len(logits) - 1))[:count]
    return [(int(t), float(logprobs[t])) for t in sorted(best, key=lambda t: -logprobs[t]) if np.isfinite(logprobs[t])]
