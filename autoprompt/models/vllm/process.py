"""One vLLM server, on the machine that runs this file.

It imports only the standard library, since Ray sends it to nodes that need not have AutoPrompt.
"""

import os
import shutil
import socket
import subprocess
import sys
import sysconfig
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from typing import NamedTuple

LOOPBACK = "127.0.0.1"
_MOST_OUTPUT = 2**22


class State(NamedTuple):
    start: str
    """Tells this start from a replica's other ones."""
    host: str
    port: int
    is_ready: bool
    """It has answered `/health`."""
    exit_status: int | None
    output: bytes
    """Since the last look."""


def find_vllm() -> str | None:
    # This environment's own scripts count, even where it was not activated.
    return shutil.which("vllm", path=os.pathsep.join([*os.get_exec_path(), sysconfig.get_path("scripts")]))


def is_healthy(host: str, port: int) -> bool:
    try:
        with closing(HTTPConnection(host, port, timeout=2)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False


class VllmProcess:
    """`guard` is the source of `guard.py`, which ends the server as soon as this process is gone."""

    def __init__(
        self, guard: str, arguments: Sequence[str], environment: Mapping[str, str], host: str = LOOPBACK, port: int = 0
    ) -> None:
        self._start, self._host, self._is_ready = uuid.uuid4().hex, host, False
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as free:
            self._port = int(free.getsockname()[1])
        self._output, self._read = tempfile.TemporaryFile("a+b"), 0  # noqa: SIM115
        command = [find_vllm() or "vllm", *arguments, "--host", host, "--port", str(self._port)]
        self._guard = subprocess.Popen(
            # Ray kills a worker's children outright. The shell takes that blow, and the guard can still do its work.
            ["/bin/sh", "-c", '"$@"; exit $?', "sh", sys.executable, "-I", "-c", guard, *command],
            stdin=subprocess.PIPE,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            env=os.environ | dict(environment) | {"PYTHONUNBUFFERED": "1"},
            start_new_session=True,  # Ctrl-C reaches the run alone, which stops the server in good order
        )

    def state(self) -> State:
        if not self._is_ready:
            self._is_ready = is_healthy(self._host, self._port)
        status = self._guard.poll()
        output = os.pread(self._output.fileno(), _MOST_OUTPUT, self._read)
        self._read += len(output)
        return State(self._start, self._host, self._port, self._is_ready, status, output)

    def tell_to_stop(self) -> None:
        assert self._guard.stdin is not None
        self._guard.stdin.close()

    def stop(self) -> None:
        """Returns once its GPUs are free."""
        self.tell_to_stop()
        self._guard.wait()
        self._output.close()


class VllmActor(VllmProcess):
    """The same as a Ray actor. Ray builds it again, on any node with room, whenever its process ends."""

    def __init__(self, guard: str, arguments: Sequence[str], environment: Mapping[str, str]) -> None:
        import ray

        super().__init__(guard, arguments, environment, ray.util.get_node_ip_address())

    def exit(self) -> None:
        os._exit(1)
