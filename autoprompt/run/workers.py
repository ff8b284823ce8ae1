"""`--workers N`: the run's own process, and N - 1 more that run the same command on its journal and ledger."""

import base64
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
    if count > 1 and (served := next((spec for spec in models if spec.serve), None)):
        raise InputError(
            f"--workers {count}: each worker would start its own vLLM for {served.model}. Start it once and give "
            "its `base_url` in place of `serve`, or keep one worker and raise `concurrency`."
        )


def child_environment() -> dict[str, str]:
    """The environment in which a child process imports the same AutoPrompt as this one."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(path or "." for path in sys.path)}


def _packed(order: Mapping[str, Any]) -> bytes:
    """Pickled, since an experiment may hold data and functions. Only our own child reads it."""
    import cloudpickle

    try:
        return base64.b64encode(cloudpickle.dumps(order)) + b"\n"
    except Exception as error:  # pickling runs the objects' own code
        raise InputError(
            f"workers: the experiment's functions cannot be sent to another process ({error}). Have them make their "
            "clients and locks when they are called, or keep one worker and raise `concurrency`."
        ) from None


@contextmanager
def more_workers(count: int, order: Mapping[str, Any]) -> Iterator[None]:
    """Start `count` workers. Each leaves when its standard input closes, as it does if this process is killed."""
    command = [sys.executable, "-P", "-m", "autoprompt.worker"]
    environment = child_environment()
    line = _packed(order) if count else b""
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
