"""Make the run folders of `real_study` small and free of this machine's paths, so that they can be committed.

python -m benchmarks.pack_runs benchmarks/real/runs
"""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).parents[1]
REBUILT = ("report.html", "summary.txt", "optuna.log", ".lock")


def pack(run):
    for database in run.glob("*.sqlite"):
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("VACUUM")
    for name in REBUILT:
        (run / name).unlink(missing_ok=True)
    if (manifest := run / "manifest.json").is_file():
        manifest.write_text(manifest.read_text("utf-8").replace(str(ROOT), os.path.relpath(ROOT, run)), "utf-8")


if __name__ == "__main__":
    for ledger in sorted(Path(sys.argv[1]).rglob("ledger.sqlite")):
        pack(ledger.parent)
