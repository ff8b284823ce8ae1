import asyncio
from collections import Counter
from contextlib import ExitStack

import pytest

from autoprompt.models.batch import run_all
from tests.support.calls import ask, ask_all, echo, open_gateway, spec_for
from tests.support.server import Answer, Fault, ScriptedServer

pytestmark = pytest.mark.slow


@pytest.fixture
def servers():
    with ExitStack() as stack:
        yield [stack.enter_context(ScriptedServer(echo, latency=0.02)) for _ in range(3)]


@pytest.fixture
async def gateway(tmp_path):
    async with open_gateway(tmp_path / "ledger") as gateway:
        yield gateway


def seen(server):
    return {body["messages"][0]["content"] for body in server.requests}


async def test_an_affinity_keeps_its_replica_and_all_replicas_work(gateway, servers):
    model = gateway.model(spec_for(*servers, concurrency=12), "world")
    for order in (range(6), reversed(range(6))):
        requests = [
            ask(name, affinity=str(name), repeat=len(servers[0].requests) + n) for name in order for n in (0, 1)
        ]
        await run_all(requests, model.complete, limit=48)
    assert [len(seen(server)) for server in servers] == [2, 2, 2]


async def test_one_affinity_does_not_leave_the_other_replicas_idle(gateway, servers):
    model = gateway.model(spec_for(*servers, concurrency=6), "world")
    await run_all([ask(n, affinity="one") for n in range(24)], model.complete, limit=24)
    assert all(server.requests for server in servers)


@pytest.mark.parametrize("shares", [True, False])
async def test_turns_wait_for_each_other_only_if_the_server_shares_no_prefix_in_flight(gateway, shares):
    flying, overlapped = Counter(), []

    async def respond(body):
        name = body["messages"][0]["content"][:3]
        overlapped.append(flying[name] > 0)
        flying[name] += 1
        await asyncio.sleep(0.02)
        flying[name] -= 1
        return Answer("ok", cached_tokens=90 if shares else 1)

    requests = [ask(f"{n // 3:3} {n:400}", affinity=str(n // 3)) for n in range(240)]
    with ScriptedServer(respond) as server:
        await run_all(requests, gateway.model(spec_for(server, concurrency=12), "world").complete, limit=72)
    assert any(overlapped[100:180]) == shares


async def test_concurrency_is_shared_by_specs_that_differ_in_sampling(gateway, servers):
    models = [gateway.model(spec_for(servers[0], concurrency=3, temperature=t), "world") for t in (0, 1)]
    await asyncio.gather(*(ask_all(model, range(9)) for model in models))
    assert servers[0].peak <= 3


async def test_a_dead_replicas_work_moves_and_it_is_used_again_once_back(gateway, servers, caplog):
    model = gateway.model(spec_for(*servers, concurrency=9), "world")
    requests = [ask(n, affinity=str(n // 5)) for n in range(90)]
    work = asyncio.create_task(run_all(requests, model.complete, limit=36))
    while len(servers[1].requests) < 5:
        await asyncio.sleep(0.002)
    servers[1].stop()
    assert [reply.text for reply in await work] == [f"saw {n}" for n in range(90)]
    assert caplog.text.count(f"{servers[1].url} is failing") == 1
    with ScriptedServer(echo, port=servers[1].port) as back:
        async with asyncio.timeout(30):
            while len(back.requests) < 3:
                await ask_all(model, [f"{gateway.usage().calls} {n}" for n in range(3)])
                await asyncio.sleep(0.1)


async def test_replicas_that_are_dead_or_broken_from_the_start_fail_no_call(gateway, servers):
    servers[0].stop()
    servers[1].faults = lambda body: Fault(500)
    model = gateway.model(spec_for(*servers, concurrency=9, retries=2), "world")
    assert await ask_all(model, range(60)) == [f"saw {n}" for n in range(60)]
    assert len(servers[1].requests) < 20
