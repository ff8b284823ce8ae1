"""CPU time to import a megabyte of agent logs, credential masking included.

python benchmarks/importing.py FOLDER...
"""

import sys
import time
from pathlib import Path

from autoprompt.data.loading import load_trajectories
from autoprompt.data.paths import SUFFIXES, find_files, suffix_of


def main(folders):
    print("| Logs | MB | Turns | CPU seconds a MB |\n|---|---|---|---|")
    sizes = seconds = 0
    for folder in map(Path, folders):
        size = sum(file.path.stat().st_size for file in find_files([folder]) if suffix_of(file.path) in SUFFIXES) / 1e6
        start = time.process_time()
        loaded = load_trajectories([folder])
        spent = time.process_time() - start
        turns = sum(len(trajectory.turns) for trajectory in loaded.trajectories)
        print(f"| {', '.join(loaded.formats)} | {size:.1f} | {turns:,} | {spent / size:.2f} |")
        sizes, seconds = sizes + size, seconds + spent
    print(f"| all | {sizes:.1f} | | {seconds / sizes:.2f} |")


if __name__ == "__main__":
    main(sys.argv[1:])
