"""How much sooner a sweep ends with more workers, when each waits for a slow model.

    python -m benchmarks.sweep_workers

The model is a scripted server that answers after a fixed time, however many calls it has. Each worker keeps
`--concurrency` calls in flight. The time is the whole command's, with its start and its final test.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.server import ScriptedServer
from tests.support.sweeps import SPACE, write_sweep
from tests.support.world import respond, trajectories


def run(workers, latency, concurrency):
    with TemporaryDirectory() as folder, ScriptedServer(respond, latency=latency) as server:
        keys = {"models": {"world": {"concurrency": concurrency}}, "budget": {"evaluations": 5000}}
        space = SPACE | {"temperature": [0, 1]}
        experiment = write_sweep(Path(folder), server.url, space, records=trajectories(100), **keys)
        command = ["autoprompt", "sweep", experiment, "--out", Path(folder, "run"), "--workers", str(workers), "--json"]
        start = time.monotonic()
        done = subprocess.run([sys.executable, "-m", *command], capture_output=True, check=True)
        return time.monotonic() - start, len(server.requests), json.loads(done.stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--latency", type=float, default=0.5)
    parser.add_argument("--concurrency", type=int, default=4)
    args = parser.parse_args()
    print("| Workers | Seconds | Speed-up | Calls | Same trials and verdict |\n|---|---|---|---|---|")
    first = None
    for workers in args.workers:
        seconds, calls, result = run(workers, args.latency, args.concurrency)
        found = (result["studies"], result["domains"])
        first = first or (seconds, found)
        print(f"| {workers} | {seconds:.1f} | {first[0] / seconds:.2f} | {calls} | {found == first[1]} |", flush=True)


if __name__ == "__main__":
    main()
