"""OpenAI's chat format, which both servers and LiteLLM speak."""

from collections.abc import Mapping
from typing import Any

from autoprompt.models.calls import Reply, Request, Token
from autoprompt.models.faults import FaultError, Kind
from autoprompt.models.settings import ModelSpec

_CUT_OFF = ("length", "max_tokens", "repetition", "model_context_window_exceeded")


def chat_body(request: Request, spec: ModelSpec) -> dict[str, Any]:
    """The request without `extra_body`. What the user left out is left to the server."""
    messages = [{"role": message.role, "content": _encodable(message.content)} for message in request.messages]
    body: dict[str, Any] = {"model": spec.model, "messages": messages}
    if spec.max_tokens is not None:
        body["max_tokens"] = spec.max_tokens
    if spec.temperature is not None:
        body["temperature"] = spec.temperature
    if spec.stop:
        body["stop"] = list(spec.stop)
    if request.schema is not None:
        schema = {"name": "reply", "schema": dict(request.schema)}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    if request.top_logprobs:
        body |= {"logprobs": True, "top_logprobs": request.top_logprobs}
    return body


def read_reply(body: Any, request: Request) -> Reply:
    """Raises `FaultError` for anything but a whole answer, so that no failure is ever stored as an empty reply."""
    try:
        return _read_reply(body, request)
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
        raise FaultError(Kind.GARBLED, f"the answer is no chat completion: {str(body)[:2000]}") from None


def prompt_bound(request: Request) -> int:
    """The most tokens that a prompt can be: no token is shorter than a byte, and the chat template adds a few."""
    texts = [message.content for message in request.messages] + [str(request.schema or "")]
    return 64 + sum(8 + (len(text) if text.isascii() else len(text.encode(errors="replace"))) for text in texts)


def _read_reply(body: Any, request: Request) -> Reply:
    choice = body["choices"][0]
    message = choice["message"]
    # LiteLLM turns a reason that it does not know into "stop".
    finish = (choice.get("provider_specific_fields") or {}).get("native_finish_reason") or choice.get("finish_reason")
    if finish in ("abort", "error"):
        raise FaultError(Kind.BROKEN, f"the server broke off its reply (finish_reason {finish})")
    if choice.get("finish_reason") == "content_filter":
        raise FaultError(Kind.REJECTED, "the provider's content filter withheld the reply")
    if "content" not in message and finish is None:
        raise ValueError
    text = _text(message.get("content"))
    reasoning = _text(message.get("reasoning") or message.get("reasoning_content"))
    usage = body.get("usage") or {}
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    # A server that reports no usage must still count against the limits.
    prompt = _count(usage.get("prompt_tokens")) or sum(len(each.content) for each in request.messages) // 3
    completion = _count(usage.get("completion_tokens")) or (0 if usage else (len(text) + len(reasoning) + 2) // 3)
    return Reply(
        text=text,
        reasoning=reasoning,
        finish="length" if finish in _CUT_OFF or choice.get("finish_reason") == "length" else "stop",
        prompt_tokens=prompt,
        cached_tokens=min(_count(cached), prompt),
        # Some providers count thinking in the total only.
        completion_tokens=max(completion, _count(usage.get("total_tokens")) - prompt),
        logprobs=tuple(map(_token, (choice.get("logprobs") or {}).get("content") or ())),
    )


def _text(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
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


def _encodable(text: str) -> str:
    """Logs can hold half a surrogate pair, which no tokenizer takes."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
