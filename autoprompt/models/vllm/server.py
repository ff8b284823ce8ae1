"""vLLM servers that live as long as a run: which of them are up, and why the others are not."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from yarl import URL

from autoprompt.errors import RunError
from autoprompt.models.settings import ModelSpec, Serve
from autoprompt.models.vllm.placement import Server, check_local, check_ray, local_servers, ray_servers
from autoprompt.models.vllm.process import LOOPBACK, State, is_healthy

SILENCE_SECONDS = 3600
"""A start has no time limit, since it may download 70 GB, but one that logs nothing for this long has hung."""
REACH_SECONDS = 60
"""How long a replica may be healthy on its own node and out of our reach."""
POLL_SECONDS = 0.2
_SHOWN_LINES = 30

logger = logging.getLogger(__name__)


def check_serve(spec: ModelSpec) -> None:
    """Refuse what could not be started, without starting it."""
    if spec.serve and spec.serve.ray:
        check_ray(spec)
    else:
        check_local(spec)


@asynccontextmanager
async def serve_vllm(spec: ModelSpec, log: Path | None = None, api_key: str | None = None) -> AsyncIterator["Served"]:
    """Start the replicas, and go on once one is healthy. Their output is added to `log`, or to files named after it.

    Raises `RunError` with the end of a log if all have died: at once while they start, else on leaving.
    """
    serve = spec.serve or Serve()
    if serve.ray:  # Its ports are open to the cluster's network.
        api_key = api_key or secrets.token_urlsafe(32)
    # Not a flag, which anyone on the machine could read.
    environment = {"VLLM_API_KEY": api_key} if api_key and serve.ray else {}
    served = Served(spec, api_key, log)
    logger.info("Starting vllm serve %s%s", spec.model, f" (log: {log})" if log else "")
    start_servers = ray_servers if serve.ray else local_servers
    async with start_servers(spec, environment) as servers:
        watchers = [asyncio.create_task(served.watch(index, server)) for index, server in enumerate(servers)]
        try:
            await served.wait_for_one()
            try:
                yield served
            except Exception:
                if served.error is None:
                    raise
            if served.error:  # which is then the cause of whatever else went wrong
                raise served.error
        finally:
            for watcher in watchers:
                watcher.cancel()
            await asyncio.gather(*watchers, return_exceptions=True)


class Served:
    """A model's replicas. `urls` has the base URL of each that is up just now, and None for the others."""

    def __init__(self, spec: ModelSpec, api_key: str | None, log: Path | None) -> None:
        count = (spec.serve or Serve()).replicas
        self.api_key = api_key
        self.urls: list[str | None] = [None] * count
        self.error: RunError | None = None
        """Set once no replica is up or will be."""
        self.listeners: list[Callable[[], None]] = []
        """Called at each change."""
        self._model = spec.model
        self._logs = [log.with_suffix(f".{n + 1}.log") if log and count > 1 else log for n in range(count)]
        self._tails = [b""] * count
        self._lost = 0
        self._changed = asyncio.Event()

    async def wait_for_one(self) -> None:
        while not any(self.urls):
            if self.error:
                raise self.error
            self._changed.clear()
            await self._changed.wait()

    async def watch(self, index: int, server: Server) -> None:
        try:
            error = self._failure(index, await self._follow(index, server))
        except Exception as cause:  # Calls wait for a replica, so none may fail unnoticed.
            error = cause if isinstance(cause, RunError) else self._failure(index, f"could not be watched ({cause!r})")
        self._lost += 1
        if self._lost == len(self.urls):
            self.error = error
        else:
            logger.warning("Warning: replica %d is lost, and the others take its calls. %s", index + 1, error)
        self._publish(index, None)

    async def _follow(self, index: int, server: Server) -> str:
        """Keeps the replica's URL up to date for as long as it can be had. Returns what ended it."""
        heard, start = time.monotonic(), ""
        while True:
            try:
                state = await asyncio.wait_for(server.state(), SILENCE_SECONDS + POLL_SECONDS)
            except TimeoutError:
                return f"got no place on the cluster for {SILENCE_SECONDS / 60:.0f} minutes"
            if self.urls[index] and (state is None or state.exit_status is not None or state.start != start):
                self._publish(index, None)
            if state is not None:
                if state.start != start or (state.output and not state.is_ready):
                    heard, start = time.monotonic(), state.start
                self._keep_output(index, state.output)
                if state.exit_status is not None:
                    if not state.is_ready:
                        return f"stopped while starting, with exit status {state.exit_status}"
                    if not await server.restart():
                        return f"died during the run with exit status {state.exit_status}"
                    logger.warning("Warning: replica %d of %s died, and Ray starts it again.", index + 1, self._model)
                elif state.is_ready and not self.urls[index]:
                    if await _can_reach(state):
                        self._publish(index, str(URL.build(scheme="http", host=state.host, port=state.port) / "v1"))
                    elif time.monotonic() - heard > REACH_SECONDS:
                        return f"runs at {state.host}, but its port {state.port} cannot be reached from this machine"
            if not self.urls[index] and time.monotonic() - heard > SILENCE_SECONDS:
                return f"logged nothing for {SILENCE_SECONDS / 60:.0f} minutes while starting"
            if self.urls[index]:
                heard = time.monotonic()
            await asyncio.sleep(POLL_SECONDS)

    def _publish(self, index: int, url: str | None) -> None:
        self.urls[index] = url
        self._changed.set()
        for listener in self.listeners:
            listener()

    def _keep_output(self, index: int, output: bytes) -> None:
        self._tails[index] = (self._tails[index] + output)[-(2**18) :]
        if output and (log := self._logs[index]):
            with suppress(OSError):  # A full disk is the ledger's to report, and must not stop a server.
                log.parent.mkdir(parents=True, exist_ok=True)
                with log.open("ab") as file:
                    file.write(output)

    def _failure(self, index: int, what: str) -> RunError:
        whole = f" All of it is in {self._logs[index]}." if self._logs[index] else ""
        return RunError(
            f"vLLM {what}. Correct `serve.args` of {self._model}, or the cause that its log shows.{whole}\n"
            f"{_excerpt(self._tails[index])}"
        )


async def _can_reach(state: State) -> bool:
    return state.host == LOOPBACK or await asyncio.to_thread(is_healthy, state.host, state.port)


def _excerpt(output: bytes) -> str:
    """The last lines of the log, and before them the errors that they would push out of sight."""
    lines = [line[:400] for line in output.decode(errors="replace").splitlines() if line.strip()]
    # The engine's own error, such as a lack of memory, comes long before the front end's traceback.
    causes = list(dict.fromkeys(line for line in lines[:-_SHOWN_LINES] if "Error: " in line))[-3:]
    return "\n".join(f"  | {line}" for line in (*causes, *(["..."] if causes else []), *lines[-_SHOWN_LINES:]))
