"""Speed and memory of the embedded engine: python benchmarks/engine.py HuggingFaceTB/SmolLM2-360M-Instruct"""

import argparse
import asyncio
import os
import random
import resource
import statistics
import sys
import time

from autoprompt.models.calls import Message, Reply, Request
from autoprompt.models.local.transport import LocalTransport
from autoprompt.models.settings import ModelSpec

WORDS = ["cat", "dog", "file", "run", "make", "list", "home", "user", "tree", "sun", "red", "blue"]
REPEATS = 3


async def measure(name: str) -> None:
    transport, words = LocalTransport(name), random.Random(0)

    async def timed(*texts: str, max_tokens: int = 1) -> tuple[float, list[Reply]]:
        spec, start = ModelSpec(model=f"local/{name}", max_tokens=max_tokens), time.perf_counter()
        replies = await asyncio.gather(*(transport.send(Request((Message("user", text),)), spec) for text in texts))
        return time.perf_counter() - start, replies

    figures: dict[str, list[float]] = {
        "read, tokens/s": [],
        "again, s": [],
        "write, tokens/s": [],
        "write x2, tokens/s": [],
    }
    start, _ = await timed("Hello.")
    for _ in range(REPEATS):
        prompt = " ".join(words.choices(WORDS, k=256))
        seconds, (reply,) = await timed(prompt)
        figures["read, tokens/s"].append((reply.prompt_tokens - reply.cached_tokens) / seconds)
        figures["again, s"].append((await timed(f"{prompt} Which word came first?"))[0])
        stories = [f"Write a long story about a {word}." for word in words.sample(WORDS, 3)]
        for label, texts in (("write, tokens/s", stories[:1]), ("write x2, tokens/s", stories[1:])):
            seconds, replies = await timed(*texts, max_tokens=32)
            figures[label].append(sum(reply.completion_tokens for reply in replies) / seconds)
    await transport.close()

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{name}: first reply after {start:.1f} s, peak memory {peak / 1e9:.2f} GB, load {os.getloadavg()[0]:.1f}")
    for label, values in figures.items():
        print(f"  {label}: {statistics.median(values):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="a model on Hugging Face, or a folder")
    asyncio.run(measure(parser.parse_args().name))
