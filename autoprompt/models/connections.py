"""Opening the transports that a model's spec calls for."""

import asyncio
from collections.abc import Hashable
from contextlib import AsyncExitStack
from pathlib import Path

from autoprompt.models.calls import Transport
from autoprompt.models.function_transport import FunctionTransport
from autoprompt.models.settings import ModelSpec


def is_embedded(spec: ModelSpec) -> bool:
    return spec.model.startswith("local/") and not (spec.base_url or spec.serve or spec.function)


def check_unstarted(spec: ModelSpec) -> None:
    """Refuse a model that we could not serve or load, without doing either."""
    if spec.serve:
        from autoprompt.models.vllm.server import check_serve

        check_serve(spec)
    else:
        from autoprompt.models.local.weights import download_size

        download_size(spec.model.removeprefix("local/"))


class Connections:
    """The open transports. Roles that name one embedded or served model share it, so its weights are loaded once."""

    def __init__(self, logs: Path | None) -> None:
        self._logs = logs
        self._stack = AsyncExitStack()
        self._opened: dict[Hashable, list[Transport]] = {}
        self._opening: dict[Hashable, asyncio.Lock] = {}

    async def open(self, spec: ModelSpec, api_key: str | None, key: str) -> list[Transport]:
        """One transport for each replica. `key` is the model's place in the experiment."""
        name = (spec.label, spec.base_url, spec.serve, api_key, spec.function and key)
        async with self._opening.setdefault(name, asyncio.Lock()):
            if name not in self._opened:
                self._opened[name] = await self._create(spec, api_key, key)
                for transport in self._opened[name]:
                    self._stack.push_async_callback(transport.close)
        return self._opened[name]

    async def close(self) -> None:
        await self._stack.aclose()

    async def _create(self, spec: ModelSpec, api_key: str | None, key: str) -> list[Transport]:
        if spec.function:
            return [FunctionTransport(spec, key)]
        if spec.serve:
            return await self._serve(spec, api_key)
        if spec.base_url:
            from autoprompt.models.http_transport import HttpTransport

            return [HttpTransport(url, api_key) for url in spec.base_url]
        if is_embedded(spec):
            from autoprompt.models.local.transport import LocalTransport

            return [LocalTransport(spec.model.removeprefix("local/"))]
        from autoprompt.models.litellm_transport import LiteLlmTransport, load_litellm

        await asyncio.to_thread(load_litellm)  # It takes seconds, and other models may have calls in flight.
        return [LiteLlmTransport(api_key)]

    async def _serve(self, spec: ModelSpec, api_key: str | None) -> list[Transport]:
        from autoprompt.models.vllm.server import serve_vllm
        from autoprompt.models.vllm.transport import ServedTransport

        log = self._logs / f"vllm-{Path(spec.model).name}.log" if self._logs else None
        served = await self._stack.enter_async_context(serve_vllm(spec, log, api_key))
        return [ServedTransport(served, index) for index in range(len(served.urls))]
