"""`--workers N`: the run's own process, and N - 1 more that run the same command on its journal and ledger."""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from autoprompt.errors import InputError
from autoprompt.models.settings import ModelSpec

_SECONDS_TO_LEAVE = 10


def check_workers(count: int, models: Sequence[ModelSpec]) -> None:
    if count < 1:
        raise InputError(f"workers must be at least 1, not {count}.")
    if count > 1 and (served := next((spec for spec in models if spec.serve), None)):
        raise InputError(
            f"--workers {count}: each worker would start its own vLLM for {served.model}. Start it once and give "
            "its `base_url` in place of `serve`, or keep one worker and raise `concurrency`."
        )


def child_environment() -> dict[str, str]:
    """So that a child process imports the same AutoPrompt as this one."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(path or "." for path in sys.path)}


@contextmanager
def more_workers(count: int, order: Mapping[str, Any]) -> Iterator[None]:
    """A worker leaves when its standard input closes, which also happens if this process is killed."""
    command = [sys.executable, "-P", "-m", "autoprompt.worker"]
    environment = child_environment()
    line = json.dumps(order, default=str).encode() + b"\n"
    started: list[subprocess.Popen[bytes]] = []
    try:
        for _ in range(count):
            # In a group of its own, so that Ctrl-C is answered once.
            worker = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env=environment, start_new_session=True
            )
            started.append(worker)
            with suppress(BrokenPipeError):
                if worker.stdin:
                    worker.stdin.write(line)
                    worker.stdin.flush()
        yield
        if died := sum(bool(worker.poll()) for worker in started):
            message = "Warning: %d of %d workers stopped early, and left their work to the others."
            logging.getLogger(__name__).warning(message, died, count + 1)
    finally:
        for worker in started:
            with suppress(BrokenPipeError):
                if worker.stdin:
                    worker.stdin.close()
        for worker in started:
            try:
                worker.wait(_SECONDS_TO_LEAVE)
            except subprocess.TimeoutExpired:
                worker.kill()
                worker.wait()
