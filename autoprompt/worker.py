"""One more process of `--workers`. Its arguments come pickled, as one line on standard input."""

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


def _work(args: dict[str, Any]) -> None:
    from autoprompt.errors import AutoPromptError
    from autoprompt.job.runner import execute, prepare
    from autoprompt.optimize.command import Optimize
    from autoprompt.run.folder import RunFolder
    from autoprompt.run.session import RunOptions
    from autoprompt.sweep.command import Sweep

    kinds: dict[str, Any] = {"optimize": Optimize, "sweep": Sweep}
    options = RunOptions(Path(args["out"]), reuse=args["reuse"], workers=args["workers"], joining=True)
    try:
        command = prepare(kinds[args["command"]], args["experiment"], RunFolder(options.out), args["flags"])
        asyncio.run(execute(command, options, args["flags"]))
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
