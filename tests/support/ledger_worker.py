"""A process that makes calls on a shared ledger: `ledger_worker.py LEDGER RUN URL TOKENS NAME COUNT`."""

import asyncio
import signal
import sys

from autoprompt.errors import AutoPromptError
from autoprompt.models.ledger import account as ledger_account
from tests.support.calls import ask_all, open_gateway, spec_for


async def work(where, run, url, tokens, name, count):
    ledger_account.LEASE_SECONDS = 2.0
    async with open_gateway(where, run=run, tokens=int(tokens) or None) as gateway:
        model = gateway.model(
            spec_for(base_url=url, max_tokens=4000 if name == "long" else 100, concurrency=4), "world"
        )
        await ask_all(model, [f"{name} {n}" for n in range(int(count))], limit=16)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        asyncio.run(work(*sys.argv[1:]))
    except AutoPromptError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(130)
