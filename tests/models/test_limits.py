import asyncio

import pytest

from autoprompt.errors import InputError, LimitReachedError
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.prices import FREE, find_price
from autoprompt.models.settings import ModelSpec
from tests.support.calls import ask, ask_all, echo, open_gateway, spec_for
from tests.support.server import Answer, Fault, ScriptedServer

PRICE = {"input": 1000, "output": 4000}


def wordy(body):
    return "word" * 500


def dollars(server):
    return sum(each["prompt_tokens"] * 0.001 + each["completion_tokens"] * 0.004 for each in server.usage)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "ledger"


async def run_three_roles(file, server, **limits):
    async with open_gateway(file, **limits) as gateway:
        spec = spec_for(server, max_tokens=100, price=PRICE)
        roles = ("world", "judge", "optimizer")
        batches = [ask_all(gateway.model(spec, role), [f"{role} {n}" for n in range(20)]) for role in roles]
        return await asyncio.gather(*batches, return_exceptions=True), gateway.usage()


@pytest.mark.parametrize(("key", "limit", "one_call"), [("tokens", 3000, 200), ("usd", 12, 0.5)])
async def test_a_limit_holds_under_concurrency_and_over_restarts_and_raising_it_resumes(file, key, limit, one_call):
    with ScriptedServer(wordy, latency=0.01) as server:
        for _ in range(2):
            outcomes, usage = await run_three_roles(file, server, **{key: limit})
            assert any(isinstance(each, LimitReachedError) and f"budget.{key}" in str(each) for each in outcomes)
            assert limit - one_call < (server.tokens if key == "tokens" else dollars(server)) <= limit
            assert usage.calls == len(server.requests), "every call that was sent is stored"
        assert server.peak > 3
        outcomes, usage = await run_three_roles(file, server, **{key: limit * 3})
    assert usage.calls == len(server.requests) == 60
    assert usage.usd == pytest.approx(dollars(server))


async def test_reservations_larger_than_the_replies_slow_a_run_but_do_not_pause_it(file):
    with ScriptedServer(echo) as server:
        async with open_gateway(file, tokens=1500) as gateway:
            await ask_all(gateway.model(spec_for(server, max_tokens=1000), "world"), range(30))
    assert (len(server.requests), server.peak) == (30, 1)


async def test_without_max_tokens_a_reply_that_the_limit_cuts_off_is_paid_for_but_not_kept(file):
    with ScriptedServer(wordy) as server:
        for _ in range(2):
            async with open_gateway(file, tokens=900) as gateway:
                with pytest.raises(LimitReachedError):
                    await ask_all(gateway.model(spec_for(server), "world"), "ab")
            assert 500 < server.tokens <= 900
        async with open_gateway(file, tokens=9000) as gateway:
            assert await ask_all(gateway.model(spec_for(server), "world"), "ab") == [wordy(None)] * 2


@pytest.mark.parametrize(("fault", "counted"), [(500, 0), ("hang", 27 + 50)])
async def test_a_refused_attempt_costs_nothing_and_a_timed_out_one_counts(file, fault, counted):
    replies = iter([Fault(fault), "ok"])
    with ScriptedServer(lambda body: next(replies)) as server:
        async with open_gateway(file, tokens=9000) as gateway:
            await gateway.model(spec_for(server, max_tokens=50, timeout=0.5), "world").complete(ask("a"))
    with Ledger(file) as ledger:
        balance = ledger.account.balance()
    assert (balance.held.tokens, balance.lost.tokens, balance.spent.tokens) == (0, 0, server.tokens + counted)


async def test_an_interrupt_before_any_reply_leaves_half_the_limit(file):
    with ScriptedServer(lambda body: Fault("hang")) as server:
        async with open_gateway(file, tokens=10_000) as gateway:
            work = asyncio.create_task(ask_all(gateway.model(spec_for(server, max_tokens=900), "world"), range(40)))
            while len(server.requests) < 5:
                await asyncio.sleep(0.01)
            work.cancel()
        server.respond = echo
        async with open_gateway(file, tokens=10_000) as gateway:
            assert len(await ask_all(gateway.model(spec_for(server, max_tokens=900), "world"), range(40))) == 40
    assert len(server.requests) == 45


async def test_cached_tokens_have_their_own_price(file):
    with ScriptedServer(lambda body: Answer("word", cached_tokens=8)) as server:
        async with open_gateway(file) as gateway:
            await gateway.model(spec_for(server, price=PRICE | {"cached_input": 100}), "world").complete(ask("x" * 34))
            assert gateway.usage().usd == pytest.approx(2 * 0.001 + 8 * 0.0001 + 0.004)


async def test_a_dollar_limit_asks_for_an_unknown_price_before_any_call(file):
    async with open_gateway(file, usd=5) as gateway:
        with pytest.raises(InputError, match=r"^models\.judge\.price: "):
            gateway.model(ModelSpec(model="m", base_url="https://api.example.com/v1"), "judge")


@pytest.mark.parametrize("url", ["http://gpu.example.com/v1", "https://10.0.0.7/v1", "https://gpu-7:8000/v1"])
def test_ones_own_server_is_free(url):
    assert find_price(ModelSpec(model="m", base_url=url)) == FREE
