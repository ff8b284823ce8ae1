"""Prompt tokens that four simulated replicas must compute, under the gateway and under a shuffled round-robin.

python benchmarks/gateway_prefix_cache.py [--seed N]

The rows are made up, in AgentWorldBench's shape. One character stands for 16 tokens, and time runs fast.
"""

import argparse
import asyncio
import random
import socket
import tempfile
import time
from collections import OrderedDict
from contextlib import AsyncExitStack
from pathlib import Path

from aiohttp import web

from autoprompt.models.batch import run_all
from autoprompt.models.calls import Message, Request
from autoprompt.models.gateway import Gateway
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.settings import Budget, ModelSpec

SCALE = 16
BLOCK = 8
"""Characters in a block of the cache."""
REPLICAS, CONCURRENCY = 4, 64
PREFILL_SECONDS_A_TOKEN = 4e-7
MEAN_DECODE_SECONDS = 0.15
# Rows as in the benchmark. The sizes are assumed, to span its mean contexts of 13K to 59K tokens:
# the system prompt that the domain shares, the part that is each trajectory's own, and a whole history.
DOMAINS = {
    "mcp": (286, 2_000, 35_000, 40_000),
    "search": (458, 3_000, 1_000, 60_000),
    "terminal": (354, 3_000, 500, 18_000),
    "swe": (472, 3_000, 4_000, 60_000),
    "android": (200, 3_000, 500, 40_000),
    "web": (200, 3_000, 500, 50_000),
    "os": (200, 3_000, 500, 40_000),
}


def make_requests(chance):
    def text(tokens):
        return chance.randbytes(max(int(tokens / SCALE / 2), 1)).hex()

    requests = []
    for domain, (rows, shared, own, history) in DOMAINS.items():
        template, end = text(shared), len(requests) + rows
        while len(requests) < end:
            name, turns = f"{domain} {len(requests)}", min(chance.choice([1, 2, 3, 4, 5, 5, 5, 3]), end - len(requests))
            messages, size = [Message("system", template + text(own))], history * chance.lognormvariate(-0.125, 0.5)
            for _ in range(turns):
                messages.append(Message("user", text(100)))
                requests.append(Request(tuple(messages), affinity=name))
                messages.append(Message("assistant", text(size / max(turns - 1, 1))))
    return requests


def blocks(prompt):
    """Each block is named by all that leads up to it."""
    names = [0]
    for end in range(BLOCK, len(prompt) + 1, BLOCK):
        names.append(hash((names[-1], prompt[end - BLOCK : end])))
    return names[1:]


def least_possible(requests):
    """What one cache without a bound would compute."""
    prompts = ["".join(message.content for message in request.messages) for request in requests]
    distinct = {name for prompt in prompts for name in blocks(prompt)}
    return SCALE * (BLOCK * len(distinct) + sum(len(prompt) % BLOCK for prompt in prompts))


class Replica:
    """Prefills in order of arrival, and drops the least recently used blocks, deepest first.

    If it `shares`, a prefix serves others as soon as it is computed, as in vLLM. Else only once its reply is done.
    """

    def __init__(self, tokens, shares):
        self.room, self.shares = tokens // SCALE // BLOCK, shares
        self.cache, self.prefilled_at, self.calls = OrderedDict(), 0.0, 0

    def keep(self, names):
        for name in reversed(names):
            self.cache[name] = None
            self.cache.move_to_end(name)
        while len(self.cache) > self.room:
            self.cache.popitem(last=False)

    async def answer(self, request):
        prompt = "".join(message["content"] for message in (await request.json())["messages"])
        names = blocks(prompt)
        hits = next((n for n, name in enumerate(names) if name not in self.cache), len(names))
        tokens, cached = SCALE * len(prompt), SCALE * BLOCK * hits
        self.keep(names if self.shares else names[:hits])
        now = time.monotonic()
        self.prefilled_at = max(self.prefilled_at, now) + (tokens - cached) * PREFILL_SECONDS_A_TOKEN
        decode = MEAN_DECODE_SECONDS * random.Random(prompt).lognormvariate(-0.125, 0.5)
        await asyncio.sleep(self.prefilled_at - now + decode)
        self.keep(names)
        self.calls += 1
        usage = {"prompt_tokens": tokens, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": cached}}
        return web.json_response({"choices": [{"message": {"content": "."}, "finish_reason": "stop"}], "usage": usage})

    async def start(self, stack):
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self.answer)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        listener = socket.create_server(("127.0.0.1", 0))
        await web.SockSite(runner, listener).start()
        return f"http://127.0.0.1:{listener.getsockname()[1]}/v1"


async def scheduled(gateway, urls, requests):
    model = gateway.model(ModelSpec(model="m", base_url=urls, concurrency=CONCURRENCY), "world")
    await run_all(requests, model.complete, limit=4 * CONCURRENCY)


async def round_robin(gateway, urls, requests):
    models = [gateway.model(ModelSpec(model="m", base_url=url, concurrency=CONCURRENCY), "world") for url in urls]
    shuffled = enumerate(random.Random(0).sample(requests, len(requests)))
    await run_all(shuffled, lambda pair: models[pair[0] % len(urls)].complete(pair[1]), limit=CONCURRENCY)


async def measure(policy, requests, tokens, shares):
    replicas = [Replica(tokens, shares) for _ in range(REPLICAS)]
    async with AsyncExitStack() as stack:
        urls = [await replica.start(stack) for replica in replicas]
        ledger = stack.enter_context(Ledger(Path(stack.enter_context(tempfile.TemporaryDirectory()), "ledger")))
        gateway = await stack.enter_async_context(Gateway(ledger, Budget()))
        await policy(gateway, urls, requests)
        usage, calls = gateway.usage(), [replica.calls for replica in replicas]
        return usage.prompt_tokens - usage.cached_tokens, calls


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    requests = make_requests(random.Random(parser.parse_args().seed))
    least = least_possible(requests)
    total = SCALE * sum(len(message.content) for request in requests for message in request.messages)
    print(f"{len(requests):,} rows of {len({request.affinity for request in requests})} trajectories.")
    print(f"{total / 1e6:.1f}M prompt tokens, of which {least / 1e6:.1f}M must be computed.\n")
    print("| A prefix is shared | Cache of a replica | Policy | Computed / least | Calls a replica |")
    print("|---" * 5 + "|")
    for shares, tokens in ((True, 1_000_000), (True, 300_000), (False, 1_000_000)):
        for name, policy in (("gateway", scheduled), ("shuffled round-robin", round_robin)):
            computed, calls = await measure(policy, requests, tokens, shares)
            print(
                f"| {'once computed' if shares else 'after its reply'} | {tokens:,} tokens | {name} "
                f"| {computed / least:.2f} | {min(calls)} to {max(calls)} |",
                flush=True,
            )


if __name__ == "__main__":
    asyncio.run(main())
