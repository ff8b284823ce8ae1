"""Memory and time of `infer`, `judge`, `score` and `evaluate` on data of AgentWorldBench's size, and a tenth of it.

    python benchmarks/large_data.py [--megabytes 400] [--commands infer judge score evaluate]

The rows are generated, and the model is simulated: it answers at once, so all that is measured is our own work.
Each command is a process of its own. Exits with 1 if one passes 500 MB, or takes over 11 times as long on all the rows.
"""

import argparse
import asyncio
import json
import os
import random
import socket
import string
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

ROWS = {"mcp": 286, "search": 458, "terminal": 354, "swe": 472, "android": 200, "web": 200, "os": 200}
ROW_BYTES = 400_000_000 / sum(ROWS.values())
TARGET_TURNS = ((1, 6, 11, 16, 21), (1, 21))  # 3.5 rows a trajectory
MOST_MEGABYTES, MOST_RATIO = 500, 11
COMMANDS = ("infer", "judge", "score", "evaluate")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


class Prose:
    """Random lines. Each text holds an emoji, which makes Python keep it at four bytes a character."""

    def __init__(self) -> None:
        self._random = random.Random(0)
        words = ["".join(self._random.choices(string.ascii_lowercase, k=2 + n % 9)) for n in range(5000)]
        self._lines = [" ".join(self._random.choices(words, k=11))[:79].ljust(79, ".") for _ in range(20_000)]

    def text(self, size: float) -> str:
        return "✅🙂 " + "\n".join(self._random.choices(self._lines, k=max(round(size / 81), 1)))


def trajectory_rows(prose: Prose, domain: str, number: int) -> list[dict]:
    system = prose.text(149_000 if domain == "mcp" else 15_000)
    actions = [f"### Turn {turn}\n**Action:**\n```\n{prose.text(80)}\n```" for turn in range(1, 22)]
    observations = [
        f"**Environment Observation:**\n{prose.text((ROW_BYTES - len(system)) / 11 - 190)}" for _ in actions
    ]
    return [
        {
            "task": domain,
            "id": number,
            "system_str": system,
            "prompt": [f"{action}\n\nAnswer between the tags." for action in actions[:turn]],
            "response": observations[:turn],
            "current_prompt": actions[turn - 1],
            "turn_idx": turn,
            "total_turns": len(actions),
        }
        for turn in TARGET_TURNS[number % 2]
    ]


def generate(folder: Path, share: float) -> int:
    prose, total = Prose(), 0
    folder.mkdir(parents=True)
    for domain, count in ROWS.items():
        rows = (row for number in range(sys.maxsize) for row in trajectory_rows(prose, domain, number))
        with (folder / f"{domain}_test.jsonl").open("w", encoding="utf-8") as file:
            for _, row in zip(range(round(count * share)), rows, strict=False):
                file.write(json.dumps(row, ensure_ascii=False) + "\n")
                total += 1
    return total


def simulated_models() -> web.Application:
    prose = Prose()
    scores = dict.fromkeys(("format", "factuality", "consistency", "realism", "quality"), 4)

    async def chat(request: web.Request) -> web.Response:
        size = len(await request.read())
        if request.match_info["role"] == "world":
            text = f"<predicted_observation>{prose.text(8000)}</predicted_observation>"
        else:
            text = json.dumps({"analysis": prose.text(2000), "strengths": [], "weaknesses": [], "scores": scores})
        usage = {"prompt_tokens": size // 4, "completion_tokens": len(text) // 4}
        return web.json_response({"choices": [{"message": {"content": text}, "finish_reason": "stop"}], "usage": usage})

    async def models(request: web.Request) -> web.Response:
        return web.json_response({"data": [{"id": "simulated", "max_model_len": 262_144}]})

    app = web.Application(client_max_size=2**30)
    app.add_routes([web.post("/{role}/v1/chat/completions", chat), web.get("/{role}/v1/models", models)])
    return app


def command_lines(folder: Path, address: str) -> dict[str, list[str]]:
    world, judge = f"{address}/world/v1", f"{address}/judge/v1"
    models = {"world": {"model": "simulated", "base_url": world}, "judge": {"model": "simulated", "base_url": judge}}
    (folder / "experiment.yaml").write_text(json.dumps({"data": "data", "models": models}))
    return {
        "infer": f"--data-dir data --model-base-url {world} --model-name simulated".split(),
        "judge": f"--predictions results/predictions.jsonl --judge-base-url {judge} --judge-model simulated".split(),
        "score": ["--predictions", "results/judged.jsonl"],
        "evaluate": ["experiment.yaml", "--out", "run"],
    }


def measure(folder: Path, words: list[str]) -> Cost:
    with (folder / "output.log").open("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, "-m", "autoprompt", *words], cwd=folder, stdout=log, stderr=log)
        _, status, used = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(f"`{words[0]}` failed:\n{log.read()}")
    peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, used.ru_utime + used.ru_stime, peak / 1e6)


def megabytes(paths: list[Path]) -> float:
    return sum(path.stat().st_size for path in paths) / 1e6


async def run_size(folder: Path, share: float, address: str, commands: list[str]) -> dict[str, Cost]:
    rows = generate(folder / "data", share)
    print(f"{rows} rows, {megabytes(list((folder / 'data').iterdir())):.0f} MB", flush=True)
    costs, lines = {}, command_lines(folder, address)
    for name in commands:
        cost = costs[name] = await asyncio.to_thread(measure, folder, [name, *lines[name]])
        print(f"  {name:9}{cost.seconds:6.1f} s{cost.cpu_seconds:7.1f} CPU s{cost.megabytes:6.0f} MB", flush=True)
    for ledger in sorted(folder.glob("*/ledger.sqlite")):
        print(f"  {ledger.relative_to(folder)}: {megabytes([ledger]):.1f} MB")
    return costs


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=float, default=400)
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=COMMANDS)
    options = parser.parse_args()
    runner = web.AppRunner(simulated_models(), access_log=None)
    await runner.setup()
    listener = socket.create_server(("127.0.0.1", 0))
    await web.SockSite(runner, listener).start()
    address, share = f"http://127.0.0.1:{listener.getsockname()[1]}", options.megabytes / 400
    with tempfile.TemporaryDirectory() as scratch:
        small = await run_size(Path(scratch, "small"), share / 10, address, options.commands)
        large = await run_size(Path(scratch, "large"), share, address, options.commands)
    await runner.cleanup()
    print("Ten times the rows")
    missed = False
    for name, cost in large.items():
        ratio, cpu_ratio = cost.seconds / small[name].seconds, cost.cpu_seconds / small[name].cpu_seconds
        met = ratio <= MOST_RATIO and cost.megabytes < MOST_MEGABYTES
        missed |= not met
        print(f"  {name:9}{ratio:5.1f} times the time,{cpu_ratio:5.1f} times the CPU: {'met' if met else 'MISSED'}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
