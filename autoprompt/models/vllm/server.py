"""A vLLM server that lives as long as a run."""

import asyncio
import logging
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO

import aiohttp

from autoprompt.errors import RunError
from autoprompt.models.settings import ModelSpec
from autoprompt.models.vllm import guard as vllm_guard
from autoprompt.models.vllm.command import ENVIRONMENT, HOST, vllm_command

SILENCE_SECONDS = 3600
"""A start has no time limit, since it may download 70 GB, but one that logs nothing for this long has hung."""
_SHOWN_LINES = 30

logger = logging.getLogger(__name__)


@asynccontextmanager
async def serve_vllm(spec: ModelSpec, log: Path | None = None) -> AsyncIterator[str]:
    """Start `vllm serve` on loopback, and give its base URL once it is healthy. Its output is added to `log`.

    Raises `RunError` with the end of the log if the server dies: at once while it starts, else on leaving.
    """
    command = vllm_command(spec)
    address = f"http://{HOST}:{command.port}"
    with _open_log(log) as output:
        start = output.tell()
        guard = subprocess.Popen(
            [sys.executable, "-I", vllm_guard.__file__, *command.words],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=os.environ | ENVIRONMENT | {"PYTHONUNBUFFERED": "1"},
            start_new_session=True,  # Ctrl-C reaches us alone, and we stop the server in good order
        )

        def failure(what: str) -> RunError:
            whole = f" All of it is in {log}." if log else ""
            return RunError(
                f"vLLM {what}. Correct `serve.args` of {spec.model}, or the cause that its log shows.{whole}\n"
                f"{_excerpt(output, start)}"
            )

        try:
            logger.info("Starting %s%s", shlex.join(command.words[:3]), f" (log: {log})" if log else "")
            if problem := await _wait_for_health(address, guard, output):
                raise failure(problem)
            try:
                yield f"{address}/v1"
            except Exception:
                if guard.poll() is None:
                    raise
            if guard.poll() is not None:  # which is then the cause of whatever else went wrong
                raise failure(f"died during the run with exit status {guard.returncode}")
        finally:
            assert guard.stdin is not None
            guard.stdin.close()
            guard.wait()  # blocking, so that a cancelled run also leaves with its GPUs free


def _open_log(log: Path | None) -> IO[bytes]:
    if log is None:
        return tempfile.TemporaryFile("a+b")
    try:
        log.parent.mkdir(parents=True, exist_ok=True)
        return log.open("a+b")
    except OSError as error:
        raise RunError(f"Cannot write {log}: {error.strerror}. Free some space or choose another place.") from None


async def _wait_for_health(address: str, guard: subprocess.Popen[bytes], output: IO[bytes]) -> str | None:
    """What went wrong, or None once the server answers."""
    started = time.time()
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=2)) as session:
        while guard.poll() is None:
            with suppress(aiohttp.ClientError, TimeoutError):
                async with session.get(f"{address}/health") as response:
                    if response.status == 200:
                        return None
            if time.time() - max(os.fstat(output.fileno()).st_mtime, started) > SILENCE_SECONDS:
                return f"logged nothing for {SILENCE_SECONDS / 60:.0f} minutes while starting"
            await asyncio.sleep(0.2)
    return f"stopped while starting, with exit status {guard.returncode}"


def _excerpt(output: IO[bytes], start: int) -> str:
    """The last lines of this start's log, and before them the errors that they would push out of sight."""
    size = os.fstat(output.fileno()).st_size
    start = max(start, size - 2**18)
    text = os.pread(output.fileno(), size - start, start).decode(errors="replace")
    lines = [line[:400] for line in text.splitlines() if line.strip()]
    # The engine's own error, such as a lack of memory, comes long before the front end's traceback.
    causes = list(dict.fromkeys(line for line in lines[:-_SHOWN_LINES] if "Error: " in line))[-3:]
    return "\n".join(f"  | {line}" for line in (*causes, *(["..."] if causes else []), *lines[-_SHOWN_LINES:]))
