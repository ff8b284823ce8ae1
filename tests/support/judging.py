"""Samples and judges' replies for the tests of judging."""

import json
from contextlib import asynccontextmanager

from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.models.gateway import Gateway
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.settings import Budget, ModelSpec
from tests.support.server import ScriptedServer

DIMENSIONS = ("format", "factuality", "consistency", "realism", "quality")


def last_turn(*turns, **fields):
    """The sample for the last of these (action, observation) pairs."""
    return Sample(Trajectory(tuple(Turn(*turn) for turn in turns), **fields), len(turns) - 1)


def judgement(score=4, weaknesses=("The count is off.",), **scores):
    return json.dumps({"weaknesses": weaknesses, "scores": {**dict.fromkeys(DIMENSIONS, score), **scores}})


def in_turn(*replies):
    """Answers a first request with the first reply, a second attempt with the second, and so on."""
    return lambda body: replies[min(sum(m["role"] == "assistant" for m in body["messages"]), len(replies) - 1)]


@asynccontextmanager
async def judges(folder, respond, names=("judge",), **options):
    """Yields the requests that reach a scripted server, and a model behind the gateway for each name."""
    with ScriptedServer(respond, models=list(names), **options) as server, Ledger(folder / "ledger.db") as ledger:
        async with Gateway(ledger, Budget()) as gateway:
            specs = [ModelSpec(model=name, base_url=server.url) for name in names]
            yield server.requests, *(gateway.model(spec, "judge") for spec in specs)
