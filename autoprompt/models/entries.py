"""Requests and replies as the ledger knows them."""

import hashlib
import json

from autoprompt.models.calls import Reply, Request, Token
from autoprompt.models.ledger.ledger import Call
from autoprompt.models.prices import nanodollars
from autoprompt.models.secrets import without_secrets
from autoprompt.models.settings import ModelSpec, Price


def request_key(spec: ModelSpec, request: Request, *, with_secrets: bool = False) -> str:
    """A hash of all that shapes the reply, and of nothing that says where or how fast. Old ledgers depend on it.

    Format 1 made its keys `with_secrets`.
    """
    extra_body = spec.extra_body if with_secrets else without_secrets(spec.extra_body)
    settings = [spec.label, spec.temperature, spec.max_tokens, spec.stop, extra_body]
    outline = [(message.role, len(message.content)) for message in request.messages]
    # A schema's own order is kept, since it is the order in which the reply is written.
    schema = None if request.schema is None else json.dumps(dict(request.schema))
    head = json.dumps([settings, outline, schema, request.top_logprobs, request.repeat], sort_keys=True)
    key = hashlib.sha256(head.encode())
    for message in request.messages:
        key.update(message.content.encode(errors="surrogatepass"))
    return key.hexdigest()[:32]


def to_entry(key: str, role: str, model: str, reply: Reply, price: Price | None) -> Call:
    logprobs = [(token.text, dict(token.top)) for token in reply.logprobs]
    content = {"text": reply.text, "reasoning": reply.reasoning, "finish": reply.finish, "logprobs": logprobs}
    if reply.refusal:
        content["refusal"] = reply.refusal
    money = None
    if price:
        money = nanodollars(
            price, reply.prompt_tokens, reply.completion_tokens, reply.cached_tokens, reply.cache_write_tokens
        )
    tokens = (reply.prompt_tokens, reply.cached_tokens, reply.completion_tokens)
    # Escaped to ASCII, since PostgreSQL takes neither a NUL nor half a surrogate pair.
    return Call(key, role, model, *tokens, money, False, json.dumps(content, separators=(",", ":")))


def to_reply(call: Call) -> Reply:
    content = json.loads(call.reply)
    return Reply(
        text=content["text"],
        reasoning=content["reasoning"],
        finish=content["finish"],
        prompt_tokens=call.prompt_tokens,
        cached_tokens=call.cached_tokens,
        completion_tokens=call.completion_tokens,
        logprobs=tuple(Token(text, top) for text, top in content["logprobs"]),
        refusal=content.get("refusal", ""),
    )
