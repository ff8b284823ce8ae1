"""A guest's process. Its order is one line of JSON on standard input."""

import asyncio
import json
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any


def _leave_when_input_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGINT)


def _work(order: dict[str, Any]) -> None:
    from autoprompt.errors import AutoPromptError
    from autoprompt.experiment import Experiment
    from autoprompt.optimize.command import run_optimize
    from autoprompt.run.session import RunOptions
    from autoprompt.sweep.command import run_sweep

    run = {"optimize": run_optimize, "sweep": run_sweep}[order["command"]]
    options = RunOptions(Path(order["out"]), reuse=order["reuse"], workers=order["workers"], guest=True)
    try:
        asyncio.run(run(Experiment.model_validate(order["experiment"]), options, order["test"]))
    except AutoPromptError as error:
        # The run's own process takes over the piece that failed here, and reports the error if it meets it too.
        sys.exit(error.exit_status)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if line := sys.stdin.buffer.readline():
            threading.Thread(target=_leave_when_input_closes, daemon=True).start()
            _work(json.loads(line))
        signal.signal(signal.SIGINT, signal.SIG_IGN)
