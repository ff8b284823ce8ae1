"""MLflow runs in a process of its own, since it is set up through the environment and the root logger.

Each order is a line of JSON on its standard input, and each answer is a line with the fault, or an empty text.
"""

import json
import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from queue import Queue
from typing import Any

from autoprompt.run.folder import RunFolder
from autoprompt.run.result import Result
from autoprompt.run.workers import child_environment

DATABASE = "mlflow.db"
_TIMEOUT = "MLFLOW_HTTP_REQUEST_TIMEOUT"
# By default a dead server blocks each call for four minutes.
_DEFAULTS = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


class MlflowProcess:
    """It starts with the first update, and ends when its standard input closes, as it does if its parent is killed."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[str] | None = None
        self._abandoned = False

    def update(self, folder: RunFolder, home: RunFolder, result: Result, server: str | None) -> str:
        """What went wrong, if anything."""
        if self._abandoned:
            return "the run was stopped"
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=_DEFAULTS | child_environment(),
                text=True,
                start_new_session=True,  # so that Ctrl-C is answered once
            )
        order = {"folder": folder.path.absolute(), "home": home.path.absolute(), "server": server}
        assert self._process.stdin and self._process.stdout
        with suppress(OSError, ValueError):
            self._process.stdin.write(json.dumps(order | {"result": result.model_dump()}, default=str) + "\n")
            self._process.stdin.flush()
            return str(json.loads(self._process.stdout.readline()))
        return "its process ended"

    def abandon(self) -> None:
        self._abandoned = True
        if self._process:
            self._process.kill()

    def close(self) -> None:
        if self._process:
            with suppress(OSError, ValueError):
                self._process.communicate()


def _serve() -> None:
    orders: Queue[str] = Queue()

    def listen() -> None:
        for line in sys.stdin:
            orders.put(line)
        os._exit(0)  # also in the middle of an update, which a resumed run may be starting anew

    threading.Thread(target=listen, daemon=True).start()
    answers, sys.stdout = sys.stdout, sys.stderr
    logging.disable()
    own_timeout = os.environ.get(_TIMEOUT)
    while True:
        fault = ""
        try:
            _update(json.loads(orders.get()), own_timeout)
        except Exception as error:
            fault = str(error) or type(error).__name__
        print(json.dumps(fault), file=answers, flush=True)


def _update(order: dict[str, Any], own_timeout: str | None) -> None:
    from mlflow import MlflowClient, set_registry_uri, set_tracking_uri

    from autoprompt.run.stored import RESULTS
    from autoprompt.tracking.mlflow_mirror import mirror_result

    home, server = RunFolder(Path(order["home"])), order["server"]
    uri = server or f"sqlite:///{home.file(DATABASE)}"
    if not server and not home.file(DATABASE).exists():
        # Aside, since MLflow refuses a database whose making was cut short.
        draft = home.file(f".{DATABASE}.tmp")
        for name in (draft.name, f"{draft.name}-journal"):
            home.file(name).unlink(missing_ok=True)
        MlflowClient(f"sqlite:///{draft}", f"sqlite:///{draft}").search_experiments(max_results=1)
        draft.rename(home.file(DATABASE))
    # Parts of MLflow make a client of their own, and with it a database in the working directory.
    set_tracking_uri(uri)
    set_registry_uri(uri)
    os.environ[_TIMEOUT] = own_timeout or "10"
    client = MlflowClient(uri, uri)
    client.search_experiments(max_results=1)
    # It is up. A write that timed out would be sent again, and collide with itself.
    os.environ[_TIMEOUT] = own_timeout or "120"
    result = RESULTS[order["result"]["command"]].model_validate(order["result"])
    mirror_result(client, RunFolder(Path(order["folder"])), result, None if server else home.path.as_uri())


if __name__ == "__main__":
    _serve()
