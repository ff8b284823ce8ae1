"""Requests in OpenAI's chat format, which both servers and LiteLLM speak."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from autoprompt.models.calls import Request
from autoprompt.models.settings import ModelSpec

BYTES_A_TOKEN = 3
"""For a call whose usage is not known."""
_BLOCK_CHARS = 4000
"""Claude looks for a cached prefix at the ends of the last 20 blocks before a mark."""


def chat_body(request: Request, spec: ModelSpec) -> dict[str, Any]:
    """The request without `extra_body`. What the user left out is left to the server."""
    dialect = request.dialect
    body: dict[str, Any] = {"model": spec.model, "messages": _messages(request, spec)}
    if dialect.streams:
        body["stream"] = True
    if dialect.streams and dialect.stream_options:
        body["stream_options"] = {"include_usage": True}
    if spec.max_tokens is not None:
        body[dialect.length_field] = spec.max_tokens
    if spec.temperature is not None:
        body["temperature"] = spec.temperature
    if spec.stop:
        body["stop"] = list(spec.stop)
    if request.schema is not None:
        schema: dict[str, Any] = {"name": "reply", "schema": dict(request.schema)}
        if dialect.strict_schemas and request.schema.get("additionalProperties") is False:
            schema |= {"schema": _strict(request.schema), "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if top_logprobs := min(request.top_logprobs, dialect.most_logprobs):
        body |= {"logprobs": True, "top_logprobs": top_logprobs}
    return body


def prompt_bound(request: Request) -> int:
    """The most tokens that a prompt can be: no token is shorter than a byte, and the chat template adds a few."""
    texts = [message.content for message in request.messages] + [str(request.schema or "")]
    return 64 + sum(8 + (len(text) if text.isascii() else len(text.encode(errors="replace"))) for text in texts)


def _messages(request: Request, spec: ModelSpec) -> list[dict[str, Any]]:
    marks = request.shared if request.dialect.cache_marks and _needs_cache_marks(spec) else ()
    messages, start = [], 0
    for message in request.messages:
        end = start + len(message.content)
        own = [mark - start for mark in marks if start < mark <= end]
        content = _marked(message.content, own) if own and message.content.strip() else _encodable(message.content)
        messages.append({"role": message.role, "content": content})
        start = end
    return messages


def _needs_cache_marks(spec: ModelSpec) -> bool:
    """Claude caches only what a request marks. A server of the user's own may have any model under that name."""
    if "claude" not in spec.model.lower() or "cache_control_injection_points" in spec.extra_body or spec.serve:
        return False
    return not spec.base_url or spec.model.startswith("anthropic/")


def _marked(text: str, marks: Sequence[int]) -> list[dict[str, Any]]:
    """Blocks that join to `text`. Where they end depends only on the text before, so longer texts share them."""
    ends = [0]
    while min(marks) < len(text) and (end := text.find("\n", ends[-1] + _BLOCK_CHARS, max(marks)) + 1):
        if not text[ends[-1] : end].strip() or not text[end:].strip():
            break  # a block may not be blank
        ends.append(end)
    ends.append(len(text))
    marked = {max(end for end in ends if end <= mark) for mark in marks}
    blocks: list[dict[str, Any]] = []
    for start, end in pairwise(ends):
        blocks.append({"type": "text", "text": _encodable(text[start:end])})
        if end in marked:
            blocks[-1]["cache_control"] = {"type": "ephemeral"}
    return blocks


def _strict(schema: Mapping[str, Any]) -> dict[str, Any]:
    """In the form that OpenAI guarantees: every property is required, and none has a default."""
    if "$ref" in schema:
        return {"$ref": schema["$ref"]}
    strict = {name: value for name, value in schema.items() if name != "default"}
    for name in strict.keys() & {"properties", "$defs"}:
        strict[name] = {key: _strict(part) for key, part in strict[name].items()}
    if "properties" in strict:
        strict["required"] = list(strict["properties"])
    if "items" in strict:
        strict["items"] = _strict(strict["items"])
    if "anyOf" in strict:
        strict["anyOf"] = list(map(_strict, strict["anyOf"]))
    return strict


def _encodable(text: str) -> str:
    """Logs can hold half a surrogate pair, which no tokenizer takes."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
