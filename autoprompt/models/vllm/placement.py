"""Where replicas run: on this machine, or on a Ray cluster that exists already. Ray does all placing and restarting."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from autoprompt.errors import InputError
from autoprompt.models.settings import ModelSpec, Serve
from autoprompt.models.vllm import guard, process
from autoprompt.models.vllm.command import (
    ENVIRONMENT,
    gpus_of_replica,
    local_environments,
    vllm_arguments,
    wanted_port,
)
from autoprompt.models.vllm.process import State, VllmActor, VllmProcess, find_vllm

_STOP_SECONDS = guard.GRACE_SECONDS + 10
_MOST_DEATHS = 50
_clusters_open = 0

logger = logging.getLogger(__name__)


class Server(Protocol):
    """One replica, through all its starts."""

    async def state(self) -> State | None:
        """None if it is gone for now. While it waits for a place, so does this."""

    async def restart(self) -> bool:
        """False where that cannot be done."""


class _LocalServer:
    def __init__(self, running: VllmProcess) -> None:
        self._running = running

    async def state(self) -> State | None:
        return await asyncio.to_thread(self._running.state)

    async def restart(self) -> bool:
        return False


class _RayServer:
    def __init__(self, ray: Any, actor: Any) -> None:
        self._actor = actor
        self._errors = ray.exceptions
        self._deaths = 0

    async def state(self) -> State | None:
        try:
            state = State(*await self._actor.state.remote())
        except self._errors.RayError as error:
            # A call to an actor that Ray starts again waits for it, so only one that is gone for good keeps failing.
            self._deaths += isinstance(error, self._errors.ActorDiedError)
            if getattr(error, "actor_init_failed", False) or self._deaths > _MOST_DEATHS:
                return State("", "", 0, False, 1, str(error).encode())
            return None
        self._deaths = 0
        return state

    async def restart(self) -> bool:
        with suppress(self._errors.RayError):
            await self._actor.exit.remote()
        return True


def check_local(spec: ModelSpec) -> None:
    vllm_arguments(spec)
    wanted_port(spec)
    local_environments(spec)
    if find_vllm() is None:
        raise InputError(
            f"Cannot serve {spec.model}: vLLM is not installed (no `vllm` on the PATH). "
            "Run `pip install vllm`, or replace `serve` with the `base_url` of a running server."
        )


@asynccontextmanager
async def local_servers(spec: ModelSpec, environment: Mapping[str, str]) -> AsyncIterator[Sequence[Server]]:
    check_local(spec)
    arguments, port = vllm_arguments(spec), wanted_port(spec)
    started = []
    try:
        for gpus in local_environments(spec):
            started.append(VllmProcess(_guard_source(), arguments, {**ENVIRONMENT, **environment, **gpus}, port=port))
        yield list(map(_LocalServer, started))
    finally:
        for running in started:
            running.tell_to_stop()
        for running in started:
            running.stop()  # blocking, so that a cancelled run also leaves with its GPUs free


def check_ray(spec: ModelSpec) -> None:
    vllm_arguments(spec)
    with ExitStack() as stack:
        _gpus(_join(spec, stack), spec)


@asynccontextmanager
async def ray_servers(spec: ModelSpec, environment: Mapping[str, str]) -> AsyncIterator[Sequence[Server]]:
    """The actors belong to this process, so Ray ends them when it is gone, however it went."""
    serve, arguments = spec.serve or Serve(), vllm_arguments(spec)
    with ExitStack() as stack:
        ray = _join(spec, stack)
        ray.cloudpickle.register_pickle_by_value(process)
        options = {"num_cpus": 1, "num_gpus": _gpus(ray, spec), "max_restarts": -1, "scheduling_strategy": "SPREAD"}
        kind = ray.remote(**options)(VllmActor)
        actors = [
            kind.remote(_guard_source(), arguments, {**ENVIRONMENT, **environment}) for _ in range(serve.replicas)
        ]
        try:
            yield [_RayServer(ray, actor) for actor in actors]
        finally:
            # One that still waits for a place would never answer.
            placed, _ = ray.wait([actor.state.remote() for actor in actors], num_returns=len(actors), timeout=3)
            if placed:
                ray.wait([actor.stop.remote() for actor in actors], num_returns=len(placed), timeout=_STOP_SECONDS)
            for actor in actors:
                ray.kill(actor)


def _join(spec: ModelSpec, stack: ExitStack) -> Any:
    """Ray, connected until `stack` closes. A connection that the caller's program made is used, and left open."""
    global _clusters_open
    address = (spec.serve and spec.serve.ray) or "auto"
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        import ray
    except ImportError:
        raise InputError(
            f"serve.ray of {spec.model}: Ray is not installed. Install agentworld-autoprompt[ray], in the version "
            "that the cluster runs."
        ) from None
    if ray.is_initialized() and not _clusters_open:
        return ray
    if not _clusters_open:
        try:
            if address != "auto":  # Ray would try a dead address for minutes.
                host, _, port = address.rpartition(":")
                socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, RuntimeError, ValueError, OverflowError) as error:
            raise InputError(
                f"serve.ray of {spec.model}: cannot join the cluster at {address} ({str(error).rstrip('.')}). "
                "Start it with `ray start`, and run this command on one of its machines."
            ) from None
    _clusters_open += 1
    stack.callback(_leave, ray)
    return ray


def _leave(ray: Any) -> None:
    global _clusters_open
    _clusters_open -= 1
    if not _clusters_open:
        ray.shutdown()


def _gpus(ray: Any, spec: ModelSpec) -> int:
    serve = spec.serve or Serve()
    each = gpus_of_replica(serve)
    sizes = [int(node["Resources"].get("GPU", 0)) for node in ray.nodes() if node["Alive"]]
    room = sum(size // each for size in sizes) if each else serve.replicas
    if not room and serve.gpus is None:
        raise InputError(
            f"serve.ray of {spec.model}: no node has the {each} GPUs that a replica needs. Set serve.gpus: to 0 for "
            f"the CPU, or to {each} to wait for an autoscaler."
        )
    if room < serve.replicas:
        logger.warning("Warning: the Ray cluster has GPUs for %d of %d replicas. The rest wait.", room, serve.replicas)
    return each


def _guard_source() -> str:
    return Path(guard.__file__).read_text("utf-8")
