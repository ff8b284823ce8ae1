"""A scripted OpenAI-compatible server on loopback that answers as vLLM does.

`respond(body)` may be async. It returns the reply's text, an `Answer` or a `Fault`. A token is four characters.
"""

import asyncio
import inspect
import json
import re
import socket
import struct
import threading
from dataclasses import dataclass, field

from aiohttp import web

STREAMED = {"stream": True, "stream_options": {"include_usage": True}}
"""What every request holds."""


@dataclass(frozen=True)
class Answer:
    text: str | None = ""
    reasoning: str | None = None
    reasoning_field: str = "reasoning"
    finish: str = "stop"
    logprobs: list | None = None
    """Pairs of a token and its {alternative: logprob}. Left out: each token is certain."""
    cached_tokens: int | None = None
    refusal: str | None = None
    usage: dict = field(default_factory=dict)
    """In place of what it would report."""
    extra: dict = field(default_factory=dict)
    """More fields of the reply, and of each chunk."""
    pause: float = 0.0
    """Seconds that each token takes. They come one by one only in a stream."""
    ends: str = "whole"
    """Or a stream's other end after half its tokens: "reset", "early", "done", "error", "refusal" or "hang"."""


@dataclass(frozen=True)
class Fault:
    """An HTTP status, or "reset", "hang", "garbage", "truncated" or "no choices". A `body` is sent as it is."""

    kind: int | str
    message: str = "Something went wrong."
    headers: dict = field(default_factory=dict)
    body: object = None


def text_of(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(block["text"] for block in content)


def count_tokens(text):
    return -(-len(text) // 4)


class ScriptedServer:
    """`models`: the names that it serves, by default any. `faults(body)` gives a `Fault` or None before `respond`.

    Unless it `clamps`, it refuses a `max_tokens` that does not fit beside the prompt, as SGLang and older vLLM do.
    `requests` holds the bodies of chat requests, `usage` what each answered one used, and `peak` the most in flight.
    An error in `respond` is a 500, and is raised again when the server closes.
    """

    def __init__(
        self,
        respond,
        *,
        models=None,
        max_model_len=1_000_000,
        api_key=None,
        latency=0.0,
        faults=None,
        schemas=True,
        logprobs=True,
        clamps=True,
        streams=True,
        host="127.0.0.1",
        port=0,
    ):
        self.respond, self.models, self.max_model_len, self.api_key = respond, models, max_model_len, api_key
        self.latency, self.faults, self.schemas, self.logprobs, self.port = latency, faults, schemas, logprobs, port
        self.requests, self.headers, self.usage, self.errors = [], [], [], []
        self.clamps, self.streams, self.host = clamps, streams, host
        self.in_flight = self.peak = 0
        self._blocks = set()
        self._loop = None

    def __enter__(self):
        listener = socket.create_server((self.host, self.port), backlog=4096)
        self.port = listener.getsockname()[1]
        self.url = f"http://{self.host}:{self.port}/v1"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(listener), self._loop).result()
        return self

    def __exit__(self, kind, *_):
        self.stop()
        if self.errors and kind is None:
            raise self.errors[0]

    def stop(self):
        """Die at once, dropping the calls in flight."""
        if self._loop:
            loop, self._loop = self._loop, None
            asyncio.run_coroutine_threadsafe(self._stop(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            self._thread.join()
            loop.close()

    @property
    def tokens(self):
        return sum(usage["total_tokens"] for usage in self.usage)

    async def _start(self, listener):
        app = web.Application(client_max_size=2**30)
        self._routes(app.router)
        app.router.add_route("*", "/{path:.*}", self._not_found)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.SockSite(self._runner, listener, backlog=4096).start()

    def _routes(self, router):
        router.add_post("/v1/chat/completions", self._chat)
        router.add_post("/openai/deployments/{name}/chat/completions", self._chat)  # as Azure
        router.add_get("/v1/models", self._list_models)
        router.add_get("/health", self._health)

    async def _stop(self):
        await self._runner.cleanup()
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.sleep(0)

    async def _health(self, request):
        return web.Response()

    async def _not_found(self, request):
        return web.json_response({"detail": "Not Found"}, status=404)

    def _refuse_key(self, request):
        if self.api_key and request.headers.get("Authorization") != f"Bearer {self.api_key}":
            return web.json_response({"error": "Unauthorized"}, status=401)
        return None

    async def _list_models(self, request):
        card = {"object": "model", "owned_by": "vllm", "max_model_len": self.max_model_len}
        cards = [{"id": name, **card} for name in self.models or ["scripted"]]
        refusal = self._refuse_key(request)
        return web.json_response({"object": "list", "data": cards}) if refusal is None else refusal

    async def _chat(self, request):
        body = json.loads(await request.read())
        self.requests.append(body)
        self.headers.append(dict(request.headers))
        if (refusal := self._refuse_key(request)) is not None:
            return refusal
        prompt = "".join(f"<{message['role']}>{text_of(message)}" for message in body["messages"])
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            result = (self.faults and self.faults(body)) or self._refuse(body, count_tokens(prompt))
            if not result:
                await asyncio.sleep(self.latency(body) if callable(self.latency) else self.latency)
                result = self.respond(body)
                result = await result if inspect.isawaitable(result) else result
            if isinstance(result, Fault):
                return await _fail(request, result)
            answer = result if isinstance(result, Answer) else Answer(result)
            whole = self._answer(body, prompt, answer)
            if body.get("stream") and self.streams:
                return await _stream(request, body, whole, answer)
            await asyncio.sleep(answer.pause * whole["usage"]["completion_tokens"])
            return web.json_response(whole)
        except ConnectionResetError:
            return web.Response()  # the client has gone
        except Exception as error:
            self.errors.append(error)
            return await _fail(request, Fault(500, repr(error)))
        finally:
            self.in_flight -= 1

    def _refuse(self, body, prompt_tokens):
        limit, asked = self.max_model_len, _max_tokens(body) or 0
        if self.models and body["model"] not in self.models:
            return Fault(404, f"The model `{body['model']}` does not exist.")
        if asked > limit:
            return Fault(400, f"max_tokens={asked} cannot be greater than max_model_len={limit}. Please request fewer.")
        if prompt_tokens + (1 if self.clamps else max(asked, 1)) > limit:
            return Fault(
                400,
                f"This model's maximum context length is {limit} tokens. However, your prompt contains at least "
                f"{limit + 1 - (0 if self.clamps else asked)} input tokens. Please reduce the prompt.",
            )
        if "response_format" in body and not self.schemas:
            return Fault(400, "response_format of type json_schema is not supported.")
        if body.get("logprobs") and not self.logprobs:
            return Fault(400, "logprobs are not supported with this model.")
        return None

    def _answer(self, body, prompt, answer):
        text, reasoning, finish = answer.text, answer.reasoning, answer.finish
        stops = body.get("stop") or []
        for stop in [stops] if isinstance(stops, str) else stops:
            text = text and text.partition(stop)[0]
        room = 4 * min(_max_tokens(body) or self.max_model_len, self.max_model_len - count_tokens(prompt))
        if len(reasoning or "") + len(text or "") > room:
            reasoning = reasoning and reasoning[:room]
            text, finish = (text or "")[: room - len(reasoning or "")] or None, "length"
        cached = self._cache(prompt) if answer.cached_tokens is None else answer.cached_tokens
        prompt_tokens, completion_tokens = count_tokens(prompt), count_tokens((reasoning or "") + (text or ""))
        usage = {
            "prompt_tokens": prompt_tokens,
            "completion_tokens": completion_tokens,
            "total_tokens": prompt_tokens + completion_tokens,
            "prompt_tokens_details": {"cached_tokens": cached},
        } | answer.usage
        self.usage.append(usage)
        choice = {
            "index": 0,
            "message": {
                "role": "assistant",
                "content": text,
                "refusal": answer.refusal,
                answer.reasoning_field: reasoning,
            },
            "logprobs": _logprobs(text or "", answer.logprobs, body) if body.get("logprobs") else None,
            "finish_reason": finish,
        }
        head = {"id": f"chatcmpl-{len(self.usage)}", "object": "chat.completion", "created": 0, "model": body["model"]}
        return {**head, "choices": [choice], "usage": usage, **answer.extra}

    def _cache(self, prompt):
        """The tokens in leading blocks of 16 that were seen before. The last token is always computed."""
        chain = cached = 0
        for end in range(64, len(prompt), 64):
            chain = hash((chain, prompt[end - 64 : end]))
            cached += 16 * (chain in self._blocks)
            self._blocks.add(chain)
        return cached


def _max_tokens(body):
    return body.get("max_completion_tokens") or body.get("max_tokens")


def _logprobs(text, tokens, body):
    def entry(token, logprob):
        return {"token": token, "logprob": logprob, "bytes": list(token.encode())}

    content = []
    for token, top in tokens or [(token, {token: 0.0}) for token in re.findall(r"\d|[^\W\d]+|.", text, re.DOTALL)]:
        likeliest = sorted(top.items(), key=lambda pair: -pair[1])[: body.get("top_logprobs", 0)]
        content.append({**entry(token, top.get(token, -9999.0)), "top_logprobs": [entry(*pair) for pair in likeliest]})
    return {"content": content}


async def _stream(request, body, whole, answer):
    """The reply as vLLM streams it: the role, the tokens, the finish reason, the usage."""
    (choice,) = whole["choices"]
    head = {name: value for name, value in whole.items() if name != "usage"} | {"object": "chat.completion.chunk"}

    def event(delta, finish=None, logprobs=None):
        own = {"index": 0, "delta": delta, "logprobs": logprobs, "finish_reason": finish}
        return f"data: {json.dumps(head | {'choices': [own]})}\n\n".encode()

    tokens = []
    for name in (answer.reasoning_field, "refusal", "content"):
        text = choice["message"][name] or ""
        if (
            name == "content"
            and choice["logprobs"]
            and "".join(t["token"] for t in choice["logprobs"]["content"]) == text
        ):
            tokens += [event({name: t["token"]}, logprobs={"content": [t]}) for t in choice["logprobs"]["content"]]
            continue
        size = 4 if answer.pause or answer.ends != "whole" else max(len(text) // 2, 1)  # few chunks keep tests quick
        for at in range(0, len(text), size):
            logprobs = choice["logprobs"] if name == "content" and not at else None
            tokens.append(event({name: text[at : at + size]}, logprobs=logprobs))
    events = [event({"role": "assistant", "content": ""})]
    if answer.ends == "whole":
        events += [*tokens, event({}, choice["finish_reason"])]
        if (body.get("stream_options") or {}).get("include_usage"):
            events.append(f"data: {json.dumps(head | {'choices': [], 'usage': whole['usage']})}\n\n".encode())
        events.append(b"data: [DONE]\n\n")
    else:
        events += tokens[: len(tokens) // 2]
    if code := {"error": 500, "refusal": 400}.get(answer.ends):
        events.append(b'data: {"error": {"message": "The engine died.", "code": %d}}\n\n' % code)
    if code or answer.ends == "done":
        events.append(b"data: [DONE]\n\n")
    if answer.ends == "whole" and not answer.pause:
        return web.Response(body=b"".join(events), content_type="text/event-stream")
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for each in events:
        await response.write(each)
        await asyncio.sleep(answer.pause)
    if answer.ends in ("reset", "hang"):
        await asyncio.sleep(0.05)
        await _fail(request, Fault(answer.ends))
    return response


async def _fail(request, fault):
    if fault.body is not None:
        return web.json_response(fault.body, status=fault.kind, headers=fault.headers)
    if fault.kind == "hang":
        await asyncio.Event().wait()
    if fault.kind == "reset":
        linger = struct.pack("ii", 1, 0)
        request.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
        request.transport.abort()
        return web.Response()
    if fault.kind == "garbage":
        return web.Response(body=b"<html>\xff\xfe Bad gateway", content_type="text/html")
    if fault.kind == "truncated":
        return web.Response(body=b'{"choices": [{"message": {"content": "ha', content_type="application/json")
    if fault.kind == "no choices":
        return web.json_response({"choices": []})
    name = {400: "BadRequestError", 404: "NotFoundError"}.get(fault.kind, "InternalServerError")
    error = {"message": fault.message, "type": name, "param": None, "code": fault.kind}
    return web.json_response({"error": error}, status=fault.kind, headers=fault.headers)
