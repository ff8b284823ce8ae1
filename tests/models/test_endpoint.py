import asyncio
import random
import time
from collections import Counter
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoprompt.errors import CallError, InputError, RunError
from autoprompt.models import endpoint, timeouts
from autoprompt.models.completion import Completion
from autoprompt.models.faults import FaultError, retry_after
from tests.support.calls import ask, ask_all, echo, open_gateway, spec_for
from tests.support.server import Answer, Fault, ScriptedServer

pytestmark = pytest.mark.slow

FAULTS = [429, 500, 503, "reset", "hang", "garbage", "truncated", "no choices"]


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(endpoint, "FIRST_PAUSE", 0.001)


@pytest.mark.parametrize("replicas", [1, 2])
async def test_with_a_fifth_of_calls_failing_the_result_is_that_of_a_clean_run(tmp_path, replicas):
    attempts, met = Counter(), []

    def faults(body):
        attempts[echo(body)] += 1
        chance = random.Random(f"{echo(body)} {attempts[echo(body)]}")
        if chance.random() < 0.2:
            met.append(chance.choice(FAULTS))
            return Fault(met[-1])
        return None

    results = []
    for name, fail in (("clean", None), ("faulty", faults)):
        with ScriptedServer(echo, faults=fail) as one, ScriptedServer(echo, faults=fail) as two:
            async with open_gateway(tmp_path / name) as gateway:
                model = gateway.model(spec_for(*[one, two][:replicas], timeout=0.5), "world")
                replies, usage = await ask_all(model, range(200)), gateway.usage()
                results.append((replies, usage.calls, usage.tokens - usage.failed_tokens))
    assert set(met) == set(FAULTS)
    assert 0.15 < len(met) / attempts.total() < 0.25
    assert results[0] == results[1]
    assert usage.failed_calls >= sum(fault in ("reset", "hang", "truncated") for fault in met)


async def test_retry_after_holds_back_every_call(gateway):
    times = []

    def respond(body):
        times.append(time.monotonic())
        return Fault(429, headers={"Retry-After": "0.3"}) if len(times) == 1 else "ok"

    with ScriptedServer(respond) as server:
        await ask_all(gateway.model(spec_for(server, concurrency=1), "world"), "ab")
    assert len(times) == 3
    assert times[1] - times[0] >= 0.3


def test_retry_after_may_be_a_date_or_nonsense():
    assert 50 < retry_after({"retry-after": formatdate(time.time() + 60, usegmt=True)}) <= 60
    assert retry_after({"Retry-After": "9", "Retry-After-Ms": "1500"}) == 1.5
    assert [retry_after({"Retry-After": text}) for text in ("soon", "nan", "inf", "", "-1")] == [None] * 4 + [0]


async def test_concurrency_falls_under_429s_and_comes_back(gateway):
    room = 4
    with ScriptedServer(echo, latency=0.02, faults=lambda body: server.in_flight > room and Fault(429)) as server:
        model = gateway.model(spec_for(server, concurrency=32), "world")
        await ask_all(model, range(100), limit=128)
        assert len(server.requests) < 250
        room, server.peak = 100, 0
        await ask_all(model, range(100, 350), limit=128)
    assert 16 < server.peak <= 32


@pytest.mark.parametrize(
    ("server_options", "settings", "message"),
    [
        ({"api_key": "right"}, {}, r"^models\.judge\.api_key_env: .* did not accept the key"),
        ({"models": ["a", "b"]}, {}, r"^models\.judge\.model: .* no model 'scripted' \(it serves a, b\)"),
        ({"faults": lambda body: Fault(429, "insufficient_quota")}, {}, r"api_key_env: .* no credit"),
        ({"faults": lambda body: Fault(307, headers={"Location": "/v2"})}, {}, r"base_url: .*HTTP 307"),
        ({"faults": lambda body: Fault(400, "bad top_q")}, {"extra_body": {"top_q": 1}}, r"^models\.judge\.extra_body"),
        ({}, {"api_key_env": "UNSET_VARIABLE"}, r"api_key_env: the environment variable UNSET_VARIABLE is not set"),
    ],
)
async def test_a_mistake_stops_the_run_at_once_and_check_finds_it(gateway, server_options, settings, message):
    with ScriptedServer(echo, **{"models": None, **server_options}) as server:
        spec = spec_for(server, concurrency=4, model="scripted" if "models" in server_options else "any", **settings)
        with pytest.raises(InputError, match=message):
            await ask_all(gateway.model(spec, "judge"), range(500))
        assert len(server.requests) <= 4
        with pytest.raises(InputError, match=message):
            await gateway.check(spec, "judge")


async def test_a_dead_endpoint_is_named_by_the_users_own_word(gateway):
    with ScriptedServer(echo) as server:
        pass
    model = gateway.model(spec_for(server), "world", names={"base_url": "--model-base-url"})
    with pytest.raises(InputError, match=rf"^--model-base-url: cannot reach {server.url} \(connection refused\)"):
        await ask_all(model, range(100))


async def test_an_address_without_v1_says_so_and_a_whole_one_is_taken(tmp_path):
    with ScriptedServer(echo) as server:
        async with open_gateway(tmp_path / "l") as gateway:
            for n, tail in enumerate(["/", "/chat/completions"]):
                await gateway.model(spec_for(base_url=server.url + tail), "world").complete(ask(n))
            with pytest.raises(InputError, match="ends in /v1"):
                await gateway.model(spec_for(base_url=server.url[:-3]), "world").complete(ask("a"))


@pytest.mark.parametrize(("fault", "error"), [(400, InputError), ("garbage", InputError), (500, RunError)])
async def test_a_server_that_fails_every_call_stops_the_run(gateway, fault, error):
    with ScriptedServer(lambda body: Fault(fault)) as server:
        model = gateway.model(spec_for(server, retries=0 if fault == 500 else 8, concurrency=4), "world")
        outcomes = await asyncio.gather(*(model.complete(ask(n)) for n in range(70)), return_exceptions=True)
    assert type(outcomes[-1]) is error


async def test_check_costs_nothing_on_vllm_and_tries_every_replica(gateway):
    with ScriptedServer(echo) as one, ScriptedServer(echo) as two:
        await gateway.check(spec_for(one, two), "world")
        assert one.requests == two.requests == []
        two.stop()
        with pytest.raises(InputError, match=two.url):
            await gateway.check(spec_for(one, two), "world")


@pytest.mark.parametrize("status", [400, 401])
async def test_no_secret_reaches_an_error(gateway, monkeypatch, status):
    monkeypatch.setenv("MINE", "sesame-1234\n")
    with ScriptedServer(lambda body: Fault(status, "Got sesame-1234 and hunter2 \x1b[2J")) as server:
        spec = spec_for(base_url=server.url.replace("//", "//me:hunter2@"), api_key_env="MINE")
        with pytest.raises((CallError, InputError), match=r"Got \*\*\* and \*\*\*") as caught:
            await gateway.model(spec, "world").complete(ask("a"))
    assert not any(word in str(caught.value) for word in ("sesame", "hunter2", "\x1b"))


async def test_a_key_pasted_for_its_variables_name_is_not_shown(gateway):
    with ScriptedServer(echo) as server, pytest.raises(InputError, match="variable's name") as caught:
        await gateway.model(spec_for(server, api_key_env="sk-sesame1234"), "world").complete(ask("a"))
    assert "sesame" not in str(caught.value)


@pytest.mark.parametrize(
    ("reply", "message"),
    [(Fault("hang"), r"2 attempts .* raise models\.world\.timeout"), (Answer("ha", finish="abort"), "broke off")],
)
async def test_a_call_fails_for_good_after_its_retries(gateway, reply, message):
    with ScriptedServer(lambda body: reply) as server, pytest.raises(CallError, match=message):
        timeout = 0.05 if isinstance(reply, Fault) else None
        await gateway.model(spec_for(server, timeout=timeout, retries=1), "world").complete(ask("a"))
    assert gateway.usage().calls == 0


async def test_a_hang_is_cut_short_once_the_servers_pace_is_known(gateway, monkeypatch):
    monkeypatch.setattr(timeouts, "LEAST_SECONDS", 0.1)
    with ScriptedServer(
        lambda body: "word" * 500, faults=lambda body: len(server.requests) == 1 and Fault("hang")
    ) as server:
        async with asyncio.timeout(100):
            await ask_all(gateway.model(spec_for(server, max_tokens=500), "world"), range(12))
    assert gateway.usage().calls == 12


@pytest.mark.parametrize(
    "fault",
    [Fault(400, "{'msg': 'bad', 'input': 'model x not found: invalid api key'}"), Fault(413), Fault(403, "flagged")],
)
async def test_a_refusal_of_one_call_neither_stops_the_run_nor_counts_as_a_reply(gateway, fault):
    with ScriptedServer(lambda body: fault) as server, pytest.raises(CallError):
        await gateway.model(spec_for(server), "world").complete(ask("a"))


async def test_a_server_that_restarts_is_waited_for_and_one_that_stays_down_stops_the_run(gateway, monkeypatch):
    with ScriptedServer(echo) as server:
        model = gateway.model(spec_for(server), "world")
        await model.complete(ask("a"))
    with monkeypatch.context() as patch:
        patch.setattr(endpoint, "FIRST_PAUSE", 0.05)
        waiting = asyncio.create_task(model.complete(ask("b")))
        await asyncio.sleep(0.05)
        with ScriptedServer(echo, port=server.port):
            assert (await waiting).text == "saw b"
    with pytest.raises(RunError, match=r"^models\.world\.base_url: .* stopped answering"):
        await model.complete(ask("c"))


JSON = st.sampled_from(
    [None, True, -1, 7, 1e999, 2**70, "", "7", [], [None], [{"type": "text", "text": 1}], {}, {"content": [{}]}]
)


@given(content=JSON, logprobs=JSON, tokens=JSON)
def test_any_body_is_a_sound_reply_or_a_fault(content, logprobs, tokens):
    body = {"choices": [{"message": {"content": content}, "logprobs": logprobs}], "usage": {"prompt_tokens": tokens}}
    try:
        completion = Completion(ask("a"))
        completion.add(body)
        reply = completion.reply()
    except FaultError:
        return
    assert isinstance(reply.text, str)
    assert 0 <= reply.prompt_tokens < 2**31
