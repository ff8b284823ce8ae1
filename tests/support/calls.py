"""Short ways to call a scripted server through the gateway."""

from contextlib import asynccontextmanager

from autoprompt.models.batch import run_all
from autoprompt.models.calls import Message, Request
from autoprompt.models.gateway import Gateway
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.settings import Budget, ModelSpec


def echo(body):
    return f"saw {body['messages'][-1]['content']}"


def in_turn(*replies):
    """A `respond` that gives these one after another, and the last one for good."""
    left = list(replies)
    return lambda body: left.pop(0) if len(left) > 1 else left[0]


def ask(text, **options):
    return Request((Message("user", str(text)),), **options)


def spec_for(*servers, **settings):
    return ModelSpec(**{"model": "scripted", "base_url": [server.url for server in servers], **settings})


@asynccontextmanager
async def open_gateway(where, *, run="", tokens=None, usd=None, **options):
    with Ledger(where, run) as ledger:
        async with Gateway(ledger, Budget(tokens=tokens, usd=usd), **options) as gateway:
            yield gateway


async def ask_all(model, texts, limit=64):
    replies = await run_all(texts, lambda text: model.complete(ask(text)), limit=limit)
    return [reply.text for reply in replies]
