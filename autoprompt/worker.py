"""One more process of `--workers`. Its order is one line on standard input."""

import asyncio
import base64
import os
import pickle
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
    from autoprompt.job.runner import execute, prepare
    from autoprompt.optimize.command import Optimize
    from autoprompt.run.folder import RunFolder
    from autoprompt.run.session import RunOptions
    from autoprompt.sweep.command import Sweep

    kinds: dict[str, Any] = {"optimize": Optimize, "sweep": Sweep}
    options = RunOptions(Path(order["out"]), reuse=order["reuse"], workers=order["workers"], joining=True)
    try:
        command = prepare(kinds[order["command"]], order["experiment"], RunFolder(options.out), order["flags"])
        asyncio.run(execute(command, options, order["flags"]))
    except AutoPromptError as error:
        # The run's own process takes over the task that failed here, and reports the error if it meets it too.
        sys.exit(error.exit_status)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if line := sys.stdin.buffer.readline():
            threading.Thread(target=_leave_when_input_closes, daemon=True).start()
            _work(pickle.loads(base64.b64decode(line)))
        signal.signal(signal.SIGINT, signal.SIG_IGN)
