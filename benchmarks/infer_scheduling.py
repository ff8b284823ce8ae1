"""`infer` from rows to predictions.jsonl: the prompt tokens that it makes replicas compute, and its calls a second.

    python -m benchmarks.infer_scheduling

The replicas and the rows are the simulated ones of gateway_prefix_cache.py, with the rows shuffled in their file.
"""

import asyncio
import multiprocessing
import random
import socket
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

from autoprompt.bench.infer import infer
from autoprompt.data.lines import write_lines
from autoprompt.models.settings import ModelSpec
from benchmarks.gateway_prefix_cache import CONCURRENCY, REPLICAS, Replica, least_possible, make_requests
from benchmarks.gateway_throughput import FAST, serve


def to_rows(requests):
    """A row also holds its own real observation, which is the next row's last."""
    responses = {request.affinity: [m.content for m in request.messages[2::2]] + ["end"] for request in requests}
    rows = [
        {
            "task": request.affinity.split()[0],
            "id": request.affinity,
            "system_str": request.messages[0].content,
            "prompt": [message.content for message in request.messages[1::2]],
            "response": responses[request.affinity][: len(request.messages) // 2],
            "turn_idx": len(request.messages) // 2,
        }
        for request in requests
    ]
    return random.Random(0).sample(rows, len(rows))


async def measure(rows, replicas=(), urls=()):
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write_lines(folder / "all_test.jsonl", rows)
        urls = urls or [await replica.start(stack) for replica in replicas]
        spec = ModelSpec(model="m", base_url=urls, concurrency=CONCURRENCY)
        start = time.perf_counter()
        result = await infer(folder, spec, folder / "results")
        return result.usage, time.perf_counter() - start


async def main(steady_url):
    requests = make_requests(random.Random(0))
    rows, least = to_rows(requests), least_possible(requests)
    print("| A prefix is shared | Cache of a replica | Computed / least | Seconds | Calls a replica |")
    print("|---" * 5 + "|")
    for shares, tokens in ((True, 1_000_000), (True, 300_000), (False, 1_000_000), (False, 300_000)):
        replicas = [Replica(tokens, shares) for _ in range(REPLICAS)]
        usage, seconds = await measure(rows, replicas)
        computed, calls = usage.prompt_tokens - usage.cached_tokens, [replica.calls for replica in replicas]
        print(
            f"| {'once computed' if shares else 'after its reply'} | {tokens:,} tokens "
            f"| {computed / least:.2f} | {seconds:.1f} | {min(calls)} to {max(calls)} |",
            flush=True,
        )
    usage, seconds = await measure(rows, urls=[steady_url])
    rate, ideal = usage.calls / seconds, CONCURRENCY / FAST
    print(f"\n{usage.calls:,} calls of {FAST} s: {rate:.0f} a second, {rate / ideal:.0%} of the ideal {ideal:.0f}.")


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    multiprocessing.Process(target=serve, args=(listener,), daemon=True).start()
    asyncio.run(main(f"http://127.0.0.1:{listener.getsockname()[1]}/v1"))
