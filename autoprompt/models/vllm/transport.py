"""The transport for one replica that we serve. Its address changes when it is started again."""

from collections.abc import Callable

from autoprompt.models.calls import Arrival, Reply, Request
from autoprompt.models.faults import FaultError, Kind
from autoprompt.models.http_transport import HttpTransport
from autoprompt.models.request_adapter import Capacity
from autoprompt.models.settings import ModelSpec
from autoprompt.models.vllm.server import Served


class ServedTransport:
    def __init__(self, served: Served, index: int) -> None:
        self._served, self._index = served, index
        self._by_url: dict[str, HttpTransport] = {}

    def follow(self, set_up: Callable[[bool], None]) -> None:
        """Tell `set_up`, now and at each change, whether to send it calls."""

        def tell() -> None:
            # Once all are lost, the calls that wait must be let through to meet the error.
            set_up(bool(self._served.urls[self._index] or self._served.error))

        self._served.listeners.append(tell)
        tell()

    async def capacity(self, model: str) -> Capacity:
        return await self._current().capacity(model)

    async def send(self, request: Request, spec: ModelSpec, arrival: Arrival | None = None) -> Reply:
        return await self._current().send(request, spec, arrival)

    async def close(self) -> None:
        for transport in self._by_url.values():
            await transport.close()

    def _current(self) -> HttpTransport:
        if self._served.error:
            raise self._served.error
        if (url := self._served.urls[self._index]) is None:
            raise FaultError(Kind.UNREACHABLE, "the replica is down")
        if url not in self._by_url:
            self._by_url[url] = HttpTransport(url, self._served.api_key, direct=True)
        return self._by_url[url]
