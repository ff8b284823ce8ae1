"""Calls a second through the gateway, with the ledger on, against a stand-in server that streams at a fixed pace.

python benchmarks/gateway_throughput.py [--sweep] [--ledger URL] [--profile]
"""

import argparse
import asyncio
import cProfile
import multiprocessing
import pstats
import resource
import socket
import tempfile
import time
import uuid
from pathlib import Path

import aiohttp
import orjson
from aiohttp import web

from autoprompt.models.batch import run_all
from autoprompt.models.calls import Message, Request
from autoprompt.models.gateway import Gateway
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.settings import Budget, ModelSpec

TOKENS = 200
FAST, SLOW = 0.2, 4.0
"""Seconds for a reply. The slow one is 50 tokens a second, each sent by itself, as a real server would."""


def event(choices, **more):
    chunk = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 0, "model": "m", "choices": choices}
    return b"data: " + orjson.dumps(chunk | more) + b"\n\n"


WORDS = [event([{"index": 0, "delta": {"content": f" w{n}"}, "finish_reason": None}]) for n in range(TOKENS)]
END = event([{"index": 0, "delta": {}, "finish_reason": "stop"}])
TICK = 0.02


def serve(listener):
    async def answer(request):
        body, start = await request.read(), time.perf_counter()
        ticks = round((SLOW if b'"slow"' in body else FAST) / TICK)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for tick in range(ticks):
            await asyncio.sleep(start + (tick + 1) * TICK - time.perf_counter())
            await response.write(b"".join(WORDS[tick * TOKENS // ticks : (tick + 1) * TOKENS // ticks]))
        usage = {"prompt_tokens": len(body) // 4, "completion_tokens": TOKENS}
        await response.write_eof(END + event([], usage=usage) + b"data: [DONE]\n\n")
        return response

    app = web.Application(client_max_size=2**24)
    app.router.add_post("/v1/chat/completions", answer)
    web.run_app(app, sock=listener, backlog=4096, print=None, access_log=None)


async def one_at_a_time(url, calls=25):
    """A plain loop, with no gateway and no ledger."""
    async with aiohttp.ClientSession() as session:
        start = time.perf_counter()
        for n in range(calls):
            async with session.post(f"{url}/chat/completions", json={"messages": [f"{n} " + "x" * 2000]}) as response:
                await response.read()
        return calls / (time.perf_counter() - start)


async def through_gateway(url, where, concurrency, kilobytes, limited, latency=FAST, litellm=False):
    """Calls a second, and milliseconds of this process's CPU for each."""
    calls = min(50 * concurrency, 12_800) if latency == FAST else 5 * concurrency
    system = Message("system", "$ ls -l\ntotal 0\n" * (64 * kilobytes))
    name = "fast" if latency == FAST else "slow"
    place = {"model": name, "base_url": url}
    if litellm:
        place = {"model": f"openai/{name}", "extra_body": {"api_base": url, "api_key": "none"}}
    spec = ModelSpec(**place, concurrency=concurrency, max_tokens=1000)
    with tempfile.TemporaryDirectory() as folder, Ledger(where or Path(folder, "ledger"), uuid.uuid4().hex) as ledger:
        async with Gateway(ledger, Budget(tokens=10**12 if limited else None)) as gateway:
            model = gateway.model(spec, "world")
            await model.complete(Request((system,)))  # imports and connects
            requests = (Request((system, Message("user", str(n))), affinity=str(n // 4)) for n in range(calls))
            start, cpu = time.perf_counter(), time.process_time()
            await run_all(requests, model.complete, limit=4 * concurrency)
            seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
            assert gateway.usage().calls == calls + 1
    return calls / seconds, 1000 * cpu / calls


async def measure(url, options):
    cases = [(64, 2, False), (64, 200, False), (64, 2, True), (64, 2, False, SLOW), (32, 2, False, SLOW, True)]
    if options.sweep:
        cases += [
            (256, 2, False),
            (1024, 2, False),
            (1024, 2, True),
            (256, 2, False, SLOW),
            (128, 2, False, SLOW, True),
        ]
    serial = await one_at_a_time(url)
    print(f"One at a time: {serial:.2f} calls/s\n")
    print("| Client | A reply | Concurrency | Prompt | Token limit | Calls/s | Of the ideal | CPU a call |")
    print("|---" * 8 + "|")
    for concurrency, kilobytes, limited, *rest in cases:
        rate, cpu = await through_gateway(url, options.ledger, concurrency, kilobytes, limited, *rest)
        latency, client = rest[0] if rest else FAST, "LiteLLM" if rest[1:] else "ours"
        print(
            f"| {client} | {latency:g} s | {concurrency} | {kilobytes} KB | {'on' if limited else 'off'} "
            f"| {rate:,.{0 if rate > 99 else 1}f} | {rate * latency / concurrency:.0%} | {cpu:.2f} ms |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweep", action="store_true", help="raise the concurrency until the rate tops out")
    parser.add_argument("--ledger", help="a PostgreSQL URL, in place of a SQLite file")
    parser.add_argument("--profile", action="store_true", help="print where the CPU goes")
    options = parser.parse_args()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))
    listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/v1"
    server = multiprocessing.Process(target=serve, args=(listener,), daemon=True)
    server.start()
    try:
        if options.profile:
            with cProfile.Profile(time.process_time) as profile:
                asyncio.run(through_gateway(url, options.ledger, 64, 2, limited=True))
            pstats.Stats(profile).sort_stats("cumulative").print_stats(40)
        else:
            asyncio.run(measure(url, options))
    finally:
        server.kill()


if __name__ == "__main__":
    main()
