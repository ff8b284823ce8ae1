"""What a search costs beyond its evaluations: time, and input that a prefix cache has not seen. A simulation.

    python -m benchmarks.search_costs time|cache [--seeds 20] [--first-seed 0] [--processes 2]

Both run `optimize` with 1,400 evaluations, final test included. The seeds take the seven realistic worlds in turn.
"""

import argparse
import asyncio
import random
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from tempfile import TemporaryDirectory

import numpy as np

import autoprompt
from benchmarks.realistic_searches import PEERS, SEED_PROMPT, AsText
from benchmarks.realistic_study import with_error
from benchmarks.realistic_world import SEVEN, World
from benchmarks.slow_replies import CONCURRENCY, latency

EVALUATIONS = 1400
BLOCK = 256
HISTORIES = {"Long observations": (0, 81_000), "A long start as well": (48_000, 48_000)}
"""Characters of a trajectory's initial state, and of each observation. Either way a request averages 29,000 tokens."""


def world_of(seed):
    return World(seed, list(SEVEN.values())[seed % len(SEVEN)])


def times(seed):
    """Seconds of `optimize`, its mean calls in flight, and seconds of an `evaluate` of as many samples."""
    text, rng, waits = AsText(world_of(seed)), random.Random(seed), []

    async def reply(messages):
        waits.append(latency(rng))
        await asyncio.sleep(waits[-1])
        return text.reply(messages)

    async def propose(briefing):
        await asyncio.sleep(latency(rng))
        return text.propose(briefing)

    experiment = text.experiment(EVALUATIONS) | {"models": {"world": {"function": reply, "concurrency": CONCURRENCY}}}
    experiment["search"]["proposer"] = propose
    searching = timed(autoprompt.optimize, experiment)
    calls, in_flight = len(waits), sum(waits) / searching
    rows = [{"domain": "custom", "turns": [{"action": f"row#{n}", "observation": "real"}]} for n in range(calls)]
    return searching, in_flight, timed(autoprompt.evaluate, experiment | {"data": rows})


def timed(command, experiment):
    with TemporaryDirectory() as out:
        start = time.monotonic()
        command(experiment, out)
        return time.monotonic() - start


class IdealCache:
    """It never evicts, and knows a request's blocks from the moment that it is sent."""

    def __init__(self):
        self._seen, self.total, self.unseen, self.requests = set(), 0, 0, 0

    def read(self, text):
        self.requests += 1
        self.total += len(text)
        prefix = 0
        for start in range(0, len(text), BLOCK):
            block = text[start : start + BLOCK]
            prefix = hash((prefix, block))
            self.unseen += len(block) * (prefix not in self._seen)
            self._seen.add(prefix)

    def figures(self):
        """The share unseen, the tokens of a request at 4 characters each, and the bill against one with no cache."""
        share = self.unseen / self.total
        return share, self.total / self.requests / 4, share + 0.1 * (1 - share)


def padding(turn, chars):
    return f"{turn:07} " * (chars // 8)


def cache_of_autoprompt(world, history, placement):
    text, cache = AsText(world), IdealCache()

    async def reply(messages):
        cache.read("".join(message["content"] for message in messages))
        return text.reply(messages)

    experiment = text.experiment(EVALUATIONS) | {"models": {"world": reply}}
    experiment["search"]["placement"] = placement
    for split, trajectories in experiment["data"].items():
        for trajectory, turns in zip(trajectories, getattr(world, split), strict=True):
            trajectory["initial_state"] = padding(turns[0], history[0])
            for turn, number in zip(trajectory["turns"], turns, strict=True):
                turn["observation"] = padding(number, history[1])
    with TemporaryDirectory() as out:
        best = autoprompt.optimize(experiment, out).domains["custom"].prompt
    return *cache.figures(), world.true_gain(text.rules_in(best))


def cache_of_gepa(world, history, peer):
    """Its requests are written as ours are, and it ends with one pass of the test."""
    cache, evaluate = IdealCache(), world.evaluate
    first = {turn: turns[0] for turns in world.train + world.validation + world.test for turn in turns}

    def evaluate_and_read(prompt, turns):
        for turn in turns:
            earlier = "".join(padding(number, history[1]) for number in range(first[turn], turn))
            cache.read(f"{SEED_PROMPT}{sorted(prompt)}{padding(first[turn], history[0])}{earlier}row#{turn}")
        return evaluate(prompt, turns)

    world.evaluate = evaluate_and_read
    best, _ = PEERS[peer](world, EVALUATIONS)
    for prompt in (frozenset(), best):
        world.evaluate(prompt, [turn for turns in world.test for turn in turns])
    return *cache.figures(), world.true_gain(best)


SEARCHES = {
    "AutoPrompt": partial(cache_of_autoprompt, placement="system"),
    "AutoPrompt, `placement: after_history`": partial(cache_of_autoprompt, placement="after_history"),
    "GEPA, one rule": partial(cache_of_gepa, peer="GEPA, one rule"),
    "GEPA, three rules": partial(cache_of_gepa, peer="GEPA, three rules"),
}


def cache_use(search, history, seed):
    return SEARCHES[search](world_of(seed), HISTORIES[history])


def print_times(pool, seeds):
    searching, in_flight, evaluating = np.array(list(pool.map(times, seeds))).T
    print("| `optimize`, seconds | Calls in flight | `evaluate`, seconds | Times as long |\n|---|---|---|---|")
    ratio = searching.mean() / evaluating.mean()
    print(f"| {with_error(searching)} | {in_flight.mean():.0f} | {with_error(evaluating)} | {ratio:.2f} |")


def print_cache_use(pool, seeds):
    print("| Histories | Search | Tokens a request | Uncached | Bill against no cache | True gain |")
    print("|---" * 6 + "|")
    for history in HISTORIES:
        for search in SEARCHES:
            share, tokens, bill, gain = np.array(list(pool.map(partial(cache_use, search, history), seeds))).T
            figures = f"{tokens.mean():,.0f} | {share.mean():.1%} | {bill.mean():.0%} | {with_error(gain)}"
            print(f"| {history} | {search} | {figures} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["time", "cache"])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=2)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    with ProcessPoolExecutor(arguments.processes) as pool:
        (print_times if arguments.part == "time" else print_cache_use)(pool, seeds)


if __name__ == "__main__":
    main()
