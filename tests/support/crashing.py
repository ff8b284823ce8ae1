"""Runs a command again and again, killing it at each new thing that it makes durable: crashing.py FUNCTION FILE OUT

It prints those things. The processes are forks, so that each starts at once.
"""

import os
import signal
import sys
from pathlib import Path

import autoprompt
from autoprompt.run.journal import Journal
from autoprompt.search.agent import bridge, signatures  # noqa: F401 (imported once, not in every fork)


def attempt(function, experiment, out, survived, pipe):
    def die_once(event):
        if event not in survived:
            os.write(pipe, event.encode())
            os.kill(os.getpid(), signal.SIGKILL)

    record, replace = Journal.record, Path.replace

    def recording(journal, steps, *args, **keys):
        for name, (_, outcome) in steps.items():
            if outcome is not None:
                die_once(f"before closing {name}")
        record(journal, steps, *args, **keys)
        for name, (_, outcome) in steps.items():
            die_once(f"{'planned' if outcome is None else 'closed'} {name}")

    def replacing(draft, target):
        if target.is_relative_to(out):
            die_once(f"before writing {target.name}")
        return replace(draft, target)

    Journal.record, Path.replace = recording, replacing
    function(experiment, out)


def main(name, experiment, out):
    function, survived = getattr(autoprompt, name), set()
    while True:
        reading, writing = os.pipe()
        if not (child := os.fork()):
            attempt(function, experiment, Path(out), survived, writing)
            os._exit(0)
        os.close(writing)
        with os.fdopen(reading) as pipe:
            event = pipe.read()
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if not event:
            return status
        survived.add(event)
        print(event, flush=True)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
