"""Make the run folders of `real_study` small and free of this machine's paths, so that they can be committed.

python -m benchmarks.pack_runs benchmarks/real/runs
"""

import gzip
import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).parents[1]
REBUILT = ("report.html", "summary.txt", "optuna.log", ".lock")


def pack(run, root=ROOT):
    """Paths under `root` become relative to the run."""
    for database in run.glob("*.sqlite"):
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("VACUUM")
    for name in REBUILT:
        (run / name).unlink(missing_ok=True)
    here, relative = os.fsencode(root), os.fsencode(os.path.relpath(root, run))
    if (manifest := run / "manifest.json").is_file():
        manifest.write_bytes(manifest.read_bytes().replace(here, relative))
    inputs = run / "inputs.jsonl.gz"
    if inputs.is_file() and here in (text := gzip.decompress(inputs.read_bytes())):
        inputs.write_bytes(gzip.compress(text.replace(here, relative)))


if __name__ == "__main__":
    for ledger in sorted(Path(sys.argv[1]).rglob("ledger.sqlite")):
        pack(ledger.parent)
