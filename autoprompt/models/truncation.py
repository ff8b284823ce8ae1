"""Noticing a server that drops a part of a long prompt without saying so, as Ollama does."""

import re
from collections.abc import Callable

from autoprompt.models.calls import Reply, Request
from autoprompt.models.faults import FaultError, Kind
from autoprompt.models.settings import ModelSpec

SMALLEST_CONTEXT = 2048
_OLLAMA_PORT = ":11434"
# Tokenizers split a text like this first, and only then into tokens. Words of other scripts are seldom longer.
_WORD = re.compile(r"[^\r\nA-Za-z\d]?[A-Za-z]{1,16}|\d{1,3}|[\u3040-\u9fff]{1,3}|[^\W\x00-\x7f]{1,8}|[^\s\w]+")


def check_truncation(request: Request, reply: Reply, spec: ModelSpec, notify: Callable[[str], None]) -> None:
    """Raise `FaultError` if the reply's usage shows that the prompt was cut, and `notify` if it only suggests so."""
    if spec.function or spec.model.startswith("local/") or reply.finish == "too_long":
        return
    is_suspect = _is_ollama(spec, reply.fingerprint)
    evidence = _shortfall(request, reply, is_suspect=is_suspect)
    if not evidence and not (is_suspect and _fills_a_context(reply.prompt_tokens, 0.999)):
        return
    if evidence and (is_suspect or _fills_a_context(reply.prompt_tokens, 0.97)):
        raise FaultError(Kind.PROMPT_CUT, evidence, billed=reply)
    notify(
        f"{spec.model} reports prompts as shorter than they seem. If its server drops a part of long "
        "prompts, the scores are wrong: give it a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH)."
    )


def _is_ollama(spec: ModelSpec, fingerprint: str) -> bool:
    at_its_port = any(_OLLAMA_PORT in url for url in spec.base_url)
    return at_its_port or "ollama" in fingerprint or (not spec.base_url and spec.model.startswith("ollama"))


def _shortfall(request: Request, reply: Reply, *, is_suspect: bool) -> str:
    """What shows that the model read less than it was sent, or nothing."""
    characters = request.characters
    if characters < (1 if is_suspect else 6) * reply.prompt_tokens or characters < SMALLEST_CONTEXT:
        return ""  # Counting words would cost more than all else that a call does.
    words = sum(len(_WORD.findall(message.content)) for message in request.messages)
    if words < max(SMALLEST_CONTEXT, 1.1 * reply.prompt_tokens):
        return ""
    return f"it read {reply.prompt_tokens:,} tokens of a prompt of {characters:,} characters"


def _fills_a_context(tokens: int, share: float) -> bool:
    """Contexts are mostly powers of two, and a prompt that was cut to fit ends just under one."""
    context = 1 << (tokens - 1).bit_length()
    return context >= SMALLEST_CONTEXT and tokens >= share * context
