"""The `vllm serve` command line for a model, and the GPUs that it gets."""

import math
import os
import shutil
import socket
import subprocess
from pathlib import Path

from autoprompt.errors import InputError
from autoprompt.models.settings import ModelSpec, Serve
from autoprompt.models.vllm.process import LOOPBACK

ENVIRONMENT = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}

_ALWAYS = (("--enable-prefix-caching",), ("--enable-prompt-tokens-details",))
_AGENTWORLD = (("--language-model-only",), ("--reasoning-parser", "qwen3"))
_PARALLEL = {"-tp": "--tensor-parallel-size", "-pp": "--pipeline-parallel-size", "-dp": "--data-parallel-size"}
_OURS = {
    "--host": "We choose where it listens. To share a server, start it yourself and give its base_url.",
    "--uds": "The server is reached by a port.",
    "--served-model-name": "The server answers to the name in `model`.",
}


def vllm_arguments(spec: ModelSpec) -> tuple[str, ...]:
    """Our flags and the model's preset, then the user's, which replace ours of the same name."""
    serve = spec.serve or Serve()
    given = _flags(serve.args)
    if ours := min(given.keys() & _OURS.keys(), default=None):
        raise InputError(f"serve.args of {spec.model}: remove {ours}. {_OURS[ours]}")
    if "--port" in given and (serve.replicas > 1 or serve.ray):
        raise InputError(f"serve.args of {spec.model}: remove --port. Each replica gets a free one.")
    defaults = [word for flag in (*_ALWAYS, *_preset(spec.model)) if flag[0] not in given for word in flag]
    return ("serve", spec.model, *defaults, *serve.args)


def wanted_port(spec: ModelSpec) -> int:
    """0 for any. A taken port is refused, since its owner's answer would pass for our server's health."""
    wanted = _flags(spec.serve.args if spec.serve else ()).get("--port", "0")
    try:
        socket.create_server((LOOPBACK, int(wanted))).close()
    except (OSError, ValueError, OverflowError):
        raise InputError(
            f"serve.args of {spec.model}: cannot listen on --port {wanted}. Remove the flag, and a free port is chosen."
        ) from None
    return int(wanted)


def gpus_of_replica(serve: Serve) -> int:
    if serve.gpus is not None:
        return serve.gpus
    given = _flags(serve.args)
    sizes = (given.get(long) or given.get(short) or "1" for short, long in _PARALLEL.items())
    return math.prod(int(size) for size in sizes if size.isdecimal())


def local_environments(spec: ModelSpec) -> list[dict[str, str]]:
    """For each replica on this machine, the variables that give it GPUs of its own."""
    serve = spec.serve or Serve()
    each = gpus_of_replica(serve)
    if not each or (serve.gpus is None and serve.replicas == 1):
        return [{}] * serve.replicas
    devices = _visible_gpus()
    if not devices and serve.gpus is None:  # vLLM then runs on the CPU
        return [{}] * serve.replicas
    if len(devices) < each * serve.replicas:
        raise InputError(
            f"serve.replicas of {spec.model}: {serve.replicas} replicas need {each * serve.replicas} GPUs, and this "
            f"machine shows {len(devices)}. Ask for fewer, or name a cluster in serve.ray."
        )
    return [{"CUDA_VISIBLE_DEVICES": ",".join(devices[n * each : (n + 1) * each])} for n in range(serve.replicas)]


def _visible_gpus() -> list[str]:
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name.strip() for name in visible.split(",") if name.strip() not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False).stdout
    return [str(n) for n in range(sum(line.startswith("GPU ") for line in listing.splitlines()))]


def _preset(model: str) -> tuple[tuple[str, ...], ...]:
    if "qwen-agentworld" not in model.lower():
        return ()
    # Anyone can publish a model of this name, and the flag runs its code.
    trusted = model.lower().startswith("qwen/") or Path(model).is_dir()
    return (*_AGENTWORLD, ("--trust-remote-code",)) if trusted else _AGENTWORLD


def _flags(args: tuple[str, ...]) -> dict[str, str]:
    """Each flag and the word after it. vLLM also reads `--a_b`, `--a-b=value` and `--no-a-b`."""
    flags = {}
    for word, following in zip(args, (*args[1:], ""), strict=False):
        if word.startswith("-"):
            name, equals, value = word.partition("=")
            flags[name.replace("_", "-").replace("--no-", "--", 1)] = value if equals else following
    return flags
