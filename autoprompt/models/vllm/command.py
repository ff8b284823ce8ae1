"""The `vllm serve` command line for a model."""

import os
import shutil
import socket
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from autoprompt.errors import InputError
from autoprompt.models.settings import ModelSpec

HOST = "127.0.0.1"
ENVIRONMENT = {"VLLM_NO_USAGE_STATS": "1", "DO_NOT_TRACK": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}

_ALWAYS = (("--enable-prefix-caching",), ("--enable-prompt-tokens-details",))
_AGENTWORLD = (("--language-model-only",), ("--reasoning-parser", "qwen3"))
_OURS = {
    "--host": "The server listens on loopback only. To share one, start it yourself and give its base_url.",
    "--uds": "The server is reached by a port on loopback.",
    "--served-model-name": "The server answers to the name in `model`.",
}


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    port: int


def vllm_command(spec: ModelSpec) -> Command:
    """Our flags and the model's preset, then the user's, which replace ours of the same name."""
    args = spec.serve.args if spec.serve else ()
    given = _flags(args)
    for flag in sorted(given.keys() & _OURS.keys()):
        raise InputError(f"serve.args of {spec.model}: remove {flag}. {_OURS[flag]}")
    defaults = [word for flag in (*_ALWAYS, *_preset(spec.model)) if flag[0] not in given for word in flag]
    port = _free_port(given.get("--port", "0"), spec.model)
    words = (_executable(spec.model), "serve", spec.model, *defaults, *args, "--host", HOST, "--port", str(port))
    return Command(words, port)


def _preset(model: str) -> tuple[tuple[str, ...], ...]:
    if "qwen-agentworld" not in model.lower():
        return ()
    # Anyone can publish a model of this name, and the flag runs its code.
    trusted = model.lower().startswith("qwen/") or Path(model).is_dir()
    return (*_AGENTWORLD, ("--trust-remote-code",)) if trusted else _AGENTWORLD


def _flags(args: tuple[str, ...]) -> dict[str, str]:
    """Each long flag and the word after it. vLLM also reads `--a_b`, `--a-b=value` and `--no-a-b`."""
    flags = {}
    for word, following in zip(args, (*args[1:], ""), strict=False):
        if word.startswith("--"):
            name, equals, value = word.partition("=")
            flags[name.replace("_", "-").replace("--no-", "--", 1)] = value if equals else following
    return flags


def _free_port(wanted: str, model: str) -> int:
    """A taken port is refused, since its owner's answer would pass for our server's health."""
    try:
        with socket.create_server((HOST, int(wanted))) as listener:
            return int(listener.getsockname()[1])
    except (OSError, ValueError, OverflowError):
        raise InputError(
            f"serve.args of {model}: cannot listen on --port {wanted}. Remove the flag, and a free port is chosen."
        ) from None


def _executable(model: str) -> str:
    # This environment's own scripts count, even where it was not activated.
    found = shutil.which("vllm", path=os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")]))
    if found is None:
        raise InputError(
            f"Cannot serve {model}: vLLM is not installed (no `vllm` on the PATH). "
            "Run `pip install vllm`, or replace `serve` with the `base_url` of a running server."
        )
    return found
