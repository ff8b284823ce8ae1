"""One OpenAI-compatible server: vLLM, SGLang, Ollama and the like."""

import socket
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import orjson
from yarl import URL

from autoprompt.models.calls import Arrival, Reply, Request
from autoprompt.models.chat import chat_body
from autoprompt.models.completion import Completion, parse_body
from autoprompt.models.faults import FaultError, Kind, read_fault
from autoprompt.models.request_adapter import Capacity
from autoprompt.models.settings import ModelSpec

CONNECT_SECONDS = 10
LARGEST_ANSWER = 256 * 2**20


class HttpTransport:
    def __init__(self, base_url: str, api_key: str | None, *, direct: bool = False) -> None:
        """`direct` ignores the environment's proxy."""
        url = URL(base_url)
        self._base = url.with_path(url.path.rstrip("/").removesuffix("/chat/completions"), keep_query=True)
        self._chat = self._url("chat/completions")
        self._served: list[str] = []
        headers = {"Content-Type": "application/json"}
        if api_key and not url.user:
            headers["Authorization"] = f"Bearer {api_key}"
        self._session = aiohttp.ClientSession(
            # Idle connections are dropped before uvicorn drops them, at 5 s.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4, socket_factory=_watched_socket),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=headers,
            proxy=None if direct else _proxy(url),
        )

    async def capacity(self, model: str) -> Capacity:
        """What the server says of the model. Many say nothing, and some answer to names that they do not list."""
        try:
            async with self._exchange("GET", self._url("models")) as answer:
                cards = {card["id"]: card for card in (await _read_whole(answer))["data"]}
        except FaultError as fault:
            if fault.kind is Kind.UNREACHABLE:
                raise
            return Capacity()
        except (LookupError, TypeError):
            return Capacity()
        self._served = sorted(map(str, cards))
        card = cards.get(model, {})
        # Other services give a length too, but count a reply's tokens otherwise than vLLM.
        return Capacity(context=_length(card.get("max_model_len")), prompt=_length(card.get("context_length")))

    async def send(self, request: Request, spec: ModelSpec, arrival: Arrival | None = None) -> Reply:
        body = chat_body(request, spec) | spec.extra_body
        if not request.dialect.streams:
            body.pop("stream_options", None)
        completion = Completion(request, arrival)
        try:
            async with self._exchange("POST", self._chat, orjson.dumps(body, option=orjson.OPT_NON_STR_KEYS)) as answer:
                if answer.content_type == "text/event-stream":
                    await _read_events(answer.content.iter_any(), completion)
                else:
                    await _read_unstreamed(await _read_whole(answer), completion)
        except FaultError as fault:
            if fault.kind is Kind.BAD_MODEL and self._served:
                fault.text = f"it serves {', '.join(self._served[:10])}"
            raise
        return completion.reply()

    async def close(self) -> None:
        await self._session.close()

    def _url(self, path: str) -> URL:
        return self._base.with_path(f"{self._base.path.rstrip('/')}/{path}", keep_query=True)

    @asynccontextmanager
    async def _exchange(
        self, method: str, url: URL, data: bytes | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            # A redirect would carry prompts to a host that the user never named.
            async with self._session.request(method, url, data=data, allow_redirects=False) as answer:
                if answer.status >= 300:
                    raise read_fault(answer.status, await _read_whole(answer), answer.headers)
                yield answer
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise FaultError(Kind.UNREACHABLE, _cause(error)) from None
        except (aiohttp.ClientError, OSError) as error:
            raise FaultError(Kind.BROKEN, f"the connection broke ({type(error).__name__})", is_cut=True) from None


async def _read_whole(answer: aiohttp.ClientResponse) -> Any:
    raw = bytearray()
    async for piece in answer.content.iter_any():
        raw += piece
        _refuse_endless(len(raw))
    return parse_body(bytes(raw))


async def _read_unstreamed(whole: Any, completion: Completion) -> None:
    if isinstance(whole, str) and whole.lstrip().startswith("data:"):  # events, under another content type

        async def at_once() -> AsyncIterator[bytes]:
            yield whole.encode()

        await _read_events(at_once(), completion)
    elif isinstance(whole, str) and whole.lstrip()[:1] in ("{", ""):
        raise FaultError(Kind.GARBLED, "the answer stops in the middle", is_cut=True)
    else:
        completion.add(whole)


async def _read_events(pieces: AsyncIterable[bytes], completion: Completion) -> None:
    """Server-sent events. Chat servers put each chunk on one line, and other lines only keep the connection alive."""
    rest, size, is_done = b"", 0, False

    def read(line: bytes) -> None:
        nonlocal is_done
        if not line.startswith(b"data:") or not (data := line[5:].strip()):
            return
        if data == b"[DONE]":
            is_done = True
        else:
            completion.add(parse_body(data))

    try:
        async for piece in pieces:
            completion.hear()
            size += len(piece)
            _refuse_endless(size)
            *lines, rest = (rest + piece).split(b"\n")
            for line in lines:
                read(line)
    except aiohttp.ClientError:
        if completion.finish is None:  # else only its usage is lost
            raise
    with suppress(FaultError):  # a last line may be whole without its line break
        read(rest)
    if completion.finish is None and not (is_done and completion.usage):
        raise FaultError(Kind.BROKEN, "the stream ended before the reply did", is_cut=True)


def _refuse_endless(size: int) -> None:
    if size > LARGEST_ANSWER:
        raise FaultError(Kind.BROKEN, "the answer has no end", is_cut=True)


def _length(value: Any) -> int | None:
    return value if isinstance(value, int) and value > 0 else None


def _cause(error: Exception) -> str:
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return f"no connection within {CONNECT_SECONDS} s"
    cause = getattr(error, "os_error", error)
    return "connection refused" if isinstance(cause, ConnectionRefusedError) else str(cause)


def _proxy(url: URL) -> str | None:
    """Looked up once: aiohttp's own look-up costs a thread hop for each call."""
    host = url.host or ""
    if host in ("localhost", "::1") or host.startswith("127.") or proxy_bypass(host):
        return None
    return getproxies().get(url.scheme)


def _watched_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """A long thought is silent. Probes keep its connection open through firewalls, and notice a host that is gone."""
    opened = socket.socket(*address[:3])
    opened.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in (("TCP_KEEPIDLE", 30), ("TCP_KEEPINTVL", 10), ("TCP_KEEPCNT", 6)):
        if hasattr(socket, name):
            opened.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return opened
