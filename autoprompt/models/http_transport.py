"""One OpenAI-compatible server: vLLM, SGLang, Ollama and the like."""

import json
import socket
from contextlib import suppress
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import orjson
from yarl import URL

from autoprompt.models.calls import Reply, Request
from autoprompt.models.chat import chat_body, read_reply
from autoprompt.models.faults import FaultError, Kind, read_fault
from autoprompt.models.request_adapter import Capacity
from autoprompt.models.settings import ModelSpec

CONNECT_SECONDS = 10
LARGEST_ANSWER = 256 * 2**20


class HttpTransport:
    def __init__(self, base_url: str, api_key: str | None) -> None:
        url = URL(base_url)
        self._base = url.with_path(url.path.rstrip("/").removesuffix("/chat/completions"), keep_query=True)
        self._chat = self._url("chat/completions")
        self._served: list[str] = []
        self._length_field = "max_tokens"
        headers = {"Content-Type": "application/json"}
        if api_key and not url.user:
            headers["Authorization"] = f"Bearer {api_key}"
        self._session = aiohttp.ClientSession(
            # Idle connections are dropped before uvicorn drops them, at 5 s.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4, socket_factory=_watched_socket),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=headers,
            proxy=_proxy(url),
        )

    async def capacity(self, model: str) -> Capacity:
        """What the server says of the model. Many say nothing, and some answer to names that they do not list."""
        try:
            cards = {card["id"]: card for card in (await self._exchange("GET", self._url("models")))["data"]}
        except FaultError as fault:
            if fault.kind is Kind.UNREACHABLE:
                raise
            return Capacity()
        except (LookupError, TypeError):
            return Capacity()
        self._served = sorted(map(str, cards))
        context = cards.get(model, {}).get("max_model_len")
        return Capacity(context=context if isinstance(context, int) and context > 0 else None)

    async def send(self, request: Request, spec: ModelSpec) -> Reply:
        body = chat_body(request, spec)
        field = self._length_field
        if "max_tokens" in body:
            body[field] = body.pop("max_tokens")
        try:
            data = orjson.dumps(body | spec.extra_body, option=orjson.OPT_NON_STR_KEYS)
            return read_reply(await self._exchange("POST", self._chat, data), request)
        except FaultError as fault:
            if field == "max_tokens" and "use 'max_completion_tokens'" in fault.text.lower():
                self._length_field = "max_completion_tokens"
                return await self.send(request, spec)
            if fault.kind is Kind.BAD_MODEL and self._served:
                fault.text = f"it serves {', '.join(self._served[:10])}"
            raise

    async def close(self) -> None:
        await self._session.close()

    def _url(self, path: str) -> URL:
        return self._base.with_path(f"{self._base.path.rstrip('/')}/{path}", keep_query=True)

    async def _exchange(self, method: str, url: URL, data: bytes | None = None) -> Any:
        try:
            # A redirect would carry prompts to a host that the user never named.
            async with self._session.request(method, url, data=data, allow_redirects=False) as response:
                raw = bytearray()
                async for chunk in response.content.iter_any():
                    raw += chunk
                    if len(raw) > LARGEST_ANSWER:
                        raise FaultError(Kind.BROKEN, "the answer has no end")
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError) as error:
            raise FaultError(Kind.UNREACHABLE, _cause(error)) from None
        except (aiohttp.ClientError, OSError) as error:
            raise FaultError(Kind.BROKEN, f"the connection broke ({type(error).__name__})") from None
        body = _parse(raw)
        status = response.status
        # A proxy that has already sent its 200 puts the real status in the body.
        if status == 200 and isinstance(body, dict) and isinstance(problem := body.get("error"), dict):
            status = code if isinstance(code := problem.get("code"), int) and code >= 400 else 502
        if status >= 300:
            raise read_fault(status, _error_text(body), response.headers)
        return body


def _parse(raw: bytearray) -> Any:
    """JSON, else the text."""
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(raw)
    text = raw.decode(errors="replace")
    try:
        return json.loads(text)  # It takes the -Infinity that some servers give as a logprob.
    except (ValueError, RecursionError):
        return text


def _error_text(body: Any) -> str:
    error = body.get("error", body) if isinstance(body, dict) else body
    if isinstance(error, dict) and "message" in error:
        code = error.get("code")
        error = f"{error['message']} ({code})" if isinstance(code, str) else error["message"]
    return str(error)[:4000]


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
