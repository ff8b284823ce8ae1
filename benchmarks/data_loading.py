"""Memory and time to load and split a synthetic data set of AgentWorldBench's shape, and to refuse a bad line.

python benchmarks/data_loading.py
"""

import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from autoprompt.data.layout import CLOSING_REQUEST, MARKER
from autoprompt.data.lines import MAX_CHARS
from autoprompt.data.settings import DataConfig
from autoprompt.data.splits import load_splits
from autoprompt.errors import InputError

# Rows and trajectories as in the benchmark; characters in a system prompt and in an observation, to reach its size.
SHAPE = {
    "mcp": (286, 80, 149_000, 9_000),
    "search": (458, 130, 25_000, 18_000),
    "terminal": (354, 100, 12_000, 7_000),
    "swe": (472, 134, 30_000, 17_000),
    "android": (200, 60, 3_000, 13_000),
    "web": (200, 60, 4_000, 16_000),
    "os": (200, 60, 4_000, 15_000),
}
TURNS = 20


def text(rng, size):
    """One emoji makes Python hold the whole string at four bytes a character, so every text gets one."""
    return "🙂\u2028" + rng.randbytes(size // 2).hex("\n", 30)


def trajectory_rows(rng, domain, number, rows):
    _, _, system_size, observation_size = SHAPE[domain]
    actions = [f"### Turn {n + 1}\n**Action:**\n```\n{text(rng, 200)}\n```" for n in range(TURNS)]
    observations = [f"{MARKER}\n{text(rng, observation_size)}" for _ in range(TURNS)]
    system = text(rng, system_size)
    for turn in (1 + round(n * (TURNS - 1) / (rows - 1)) for n in range(rows)):
        yield {
            "task": domain,
            "id": number % 50,
            "system_str": system,
            "prompt": [action + CLOSING_REQUEST for action in actions[:turn]],
            "response": observations[:turn],
            "current_prompt": actions[turn - 1],
            "turn_idx": turn,
            "total_turns": TURNS,
        }


def write_set(folder, every):
    folder.mkdir()
    rng = random.Random(0)
    for domain, (rows, trajectories, _, _) in SHAPE.items():
        with (folder / f"{domain}_test.jsonl").open("w", encoding="utf-8") as file:
            for number in range(0, trajectories, every):
                count = len(range(number, rows, trajectories))
                for row in trajectory_rows(rng, domain, number, count):
                    file.write(json.dumps(row, ensure_ascii=False) + "\n")


def measure(path):
    start = time.process_time()
    try:
        splits = load_splits(DataConfig(data=path))
        outcome = f"{len(splits.all):,} rows of {len({t.unit for t in splits.all})} trajectories, hash {splits.hash}"
    except InputError as error:
        outcome = str(error).partition(": ")[2]
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    size = sum(file.stat().st_size for file in (path.iterdir() if path.is_dir() else [path])) / 1e6
    print(f"{path.name:<11}{size:>5.0f} MB on disk {peak:>5.0f} MB at peak {seconds:>6.2f} CPU-s  {outcome}")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        tenth, whole, long, deep = (Path(scratch) / name for name in ("tenth", "whole", "long.jsonl", "deep.jsonl"))
        write_set(tenth, 10)
        write_set(whole, 1)
        with long.open("w") as file:
            file.writelines(['{"turns": "', *["x" * (MAX_CHARS // 100)] * 300, '"}\n'])
        deep.write_text('{"turns": ' + "[" * 1_000_000)
        for path in (tenth, whole, long, deep):
            subprocess.run([sys.executable, __file__, path], check=True)  # a process each, for a peak each


if __name__ == "__main__":
    measure(Path(sys.argv[1])) if sys.argv[1:] else main()
