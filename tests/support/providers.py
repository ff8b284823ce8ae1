"""A scripted server on loopback that speaks Anthropic's and Gemini's own APIs, for the real LiteLLM to call.

`respond(body)` returns a `Native` reply, or a `Fault` with a body.
"""

import json
from dataclasses import dataclass, field
from functools import partial

from aiohttp import web

from tests.support.server import Fault, ScriptedServer, _fail


@dataclass(frozen=True)
class Native:
    text: str = "ok"
    finish: str | None = ""
    """Left out: the usual end. None: the stream just stops."""
    usage: dict = field(default_factory=dict)
    error: dict | None = None
    """Sent in place of the stream's end."""


class ProviderServer(ScriptedServer):
    def _routes(self, router):
        router.add_post("/v1/messages", partial(self._native, _anthropic))
        router.add_post("/models/{name}", partial(self._native, _gemini))

    @property
    def root(self):
        return self.url.removesuffix("/v1")

    async def _native(self, events, request):
        body = json.loads(await request.read())
        self.requests.append(body)
        reply = self.respond(body)
        if isinstance(reply, Fault):
            return await _fail(request, reply)
        return web.Response(text="".join(events(reply)), content_type="text/event-stream")


def _anthropic(reply):
    def event(kind, **fields):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    usage = {"input_tokens": 10, "output_tokens": 1} | reply.usage
    yield event("message_start", message={"id": "msg_1", "role": "assistant", "content": [], "usage": usage})
    yield event("content_block_start", index=0, content_block={"type": "text", "text": ""})
    yield event("ping")
    yield event("content_block_delta", index=0, delta={"type": "text_delta", "text": reply.text})
    if reply.error:
        yield event("error", error=reply.error)
    elif reply.finish is not None:
        yield event("content_block_stop", index=0)
        yield event("message_delta", delta={"stop_reason": reply.finish or "end_turn"}, usage=usage)
        yield event("message_stop")


def _gemini(reply):
    def event(text, **fields):
        candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "index": 0, **fields}
        usage = {"promptTokenCount": 10, "candidatesTokenCount": 1, "totalTokenCount": 11} | reply.usage
        return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\r\n\r\n"

    yield event(reply.text)
    if reply.finish is not None:
        yield event("", finishReason=reply.finish or "STOP")
