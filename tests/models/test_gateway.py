import asyncio
import math

import pytest
from pydantic import ValidationError

from autoprompt.errors import CallError
from autoprompt.models.calls import Message, Request
from autoprompt.models.entries import request_key
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.settings import ModelSpec
from tests.support.calls import ask, ask_all, echo, open_gateway, spec_for
from tests.support.server import STREAMED, Answer, Fault, ScriptedServer

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "ledger.sqlite"


async def test_a_resumed_run_calls_only_for_what_is_new_wherever_the_model_now_is(file):
    with ScriptedServer(echo) as old, ScriptedServer(echo) as new:
        async with open_gateway(file) as gateway:
            first = await gateway.model(spec_for(old), "world").complete(ask("a"))
        async with open_gateway(file) as gateway:
            model = gateway.model(spec_for(new, concurrency=3), "world", api_key="another")
            assert await model.complete(ask("a", affinity="x")) == first
            await gateway.model(spec_for(new), "judge").complete(ask("b"))
            usage = gateway.usage()
    assert [len(old.requests), len(new.requests)] == [1, 1]
    assert (usage.calls, usage.tokens, usage.usd) == (2, old.tokens + new.tokens, 0)
    assert usage.roles["judge"].tokens == new.tokens


def test_the_key_follows_all_that_shapes_a_reply():
    spec = ModelSpec(model="m")
    settings = [{"model": "n"}, {"temperature": 0}, {"max_tokens": 9}, {"stop": "x"}, {"extra_body": {"top_k": 1}}]
    requests = [
        ask("ab"),
        ask("ab", repeat=1),
        ask("ab", schema=SCHEMA),
        ask("ab", top_logprobs=2),
        Request((Message("system", "ab"),)),
        Request((Message("user", "a"), Message("user", "b"))),
        Request((Message("user", "ab"), Message("user", ""))),
    ]
    keys = [request_key(spec, request) for request in requests]
    keys += [request_key(ModelSpec(**{"model": "m", **setting}), requests[0]) for setting in settings]
    assert len(set(keys)) == len(keys)
    assert keys[0] == "cc88f0f3d23676685ecd5d2a19f5d30a", "a new key would orphan every existing ledger"


async def test_equal_requests_in_flight_share_a_call_even_if_one_caller_leaves(file):
    with ScriptedServer(echo, latency=0.05) as server:
        async with open_gateway(file) as gateway:
            model = gateway.model(spec_for(server), "world")
            leaver, *others = [asyncio.create_task(model.complete(ask("a", repeat=n // 4))) for n in range(5)]
            await asyncio.sleep(0.01)
            leaver.cancel()
            assert {reply.text for reply in await asyncio.gather(*others)} == {"saw a"}
    assert len(server.requests) == 2


async def test_a_failed_call_is_not_stored(file):
    replies = iter([Fault(400), "fine"])
    with ScriptedServer(lambda body: next(replies)) as server:
        async with open_gateway(file) as gateway:
            model = gateway.model(spec_for(server), "world")
            with pytest.raises(CallError, match="HTTP 400"):
                await model.complete(ask("a"))
            assert (await model.complete(ask("a"))).text == "fine"


async def test_reused_calls_are_copied_for_free_and_replay_alone(file, tmp_path):
    with ScriptedServer(echo) as server:
        spec = spec_for(server)
        async with open_gateway(tmp_path / "old") as gateway:
            expected = await ask_all(gateway.model(spec, "world"), "abc")
        with Ledger(tmp_path / "old", read_only=True) as old:
            async with open_gateway(file, tokens=1, reuse=[old]) as gateway:
                assert await ask_all(gateway.model(spec, "world"), "ab") == expected[:2]
        async with open_gateway(file, replay=True) as gateway:
            assert await ask_all(gateway.model(spec, "world"), "ab") == expected[:2]
            with pytest.raises(CallError, match="replay"):
                await gateway.model(spec, "world").complete(ask("c"))
            assert (gateway.usage().tokens, gateway.usage().reused_calls) == (0, 2)
    assert len(server.requests) == 3


async def test_the_ledger_holds_neither_prompts_nor_keys(file):
    with ScriptedServer(lambda body: "ok", api_key="sesame-12345") as server:
        async with open_gateway(file) as gateway:
            model = gateway.model(spec_for(server), "world", api_key="sesame-12345")
            await ask_all(model, [f"{n} " + "long prompt " * 2000 for n in range(20)])
    stored = b"".join(path.read_bytes() for path in file.parent.iterdir())
    assert len(stored) < 60_000
    assert b"sesame" not in stored


async def test_a_request_holds_the_settings_given_and_no_others(file, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "meant-for-another-host")
    with ScriptedServer(echo) as server:
        async with open_gateway(file) as gateway:
            await gateway.model(spec_for(server), "world").complete(ask("a"))
            spec = spec_for(server, temperature=0, max_tokens=9, stop="$", extra_body={"top_k": 3})
            await gateway.model(spec, "world").complete(ask("a", schema=SCHEMA, top_logprobs=2))
    plain = {"model": "scripted", "messages": [{"role": "user", "content": "a"}]}
    plain |= STREAMED
    assert server.requests[0] == plain
    assert server.requests[1] == plain | {
        **{"temperature": 0, "max_tokens": 9, "stop": ["$"], "top_k": 3, "logprobs": True, "top_logprobs": 2},
        "response_format": {"type": "json_schema", "json_schema": {"name": "reply", "schema": SCHEMA}},
    }
    assert "Authorization" not in server.headers[0]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (Answer("a", reasoning="hm"), ("a", "hm", "stop")),
        (Answer("a", reasoning="hm", reasoning_field="reasoning_content"), ("a", "hm", "stop")),
        (Answer(None, reasoning="hm " * 99), ("", "hm " * 12, "length")),
        (Answer("<think>unclosed"), ("<think>unclosed", "", "stop")),
        (Answer("a a a", finish="repetition"), ("a a a", "", "length")),
        (Answer("\0 \ud800 \u2028 é"), ("\0 \ud800 \u2028 é", "", "stop")),
    ],
)
async def test_replies_are_read_as_sent(file, answer, expected):
    with ScriptedServer(lambda body: answer) as server:
        async with open_gateway(file) as gateway:
            reply = await gateway.model(spec_for(server, max_tokens=9), "world").complete(ask("half a pair: \ud83d"))
    assert (reply.text, reply.reasoning, reply.finish) == expected
    assert server.requests[0]["messages"][0]["content"] == "half a pair: \ufffd"


async def test_logprobs_and_cached_tokens_are_kept(file):
    top = {"4": -0.1, "5": -2.5, "1": -math.inf}
    with ScriptedServer(lambda body: Answer("4", logprobs=[("4", top)])) as server:
        async with open_gateway(file) as gateway:
            model = gateway.model(spec_for(server), "judge")
            await model.complete(ask("x" * 200))
            reply = await model.complete(ask("x" * 200, top_logprobs=5))
            assert gateway.usage().cached_tokens == reply.cached_tokens == 48
    assert [(token.text, token.top) for token in reply.logprobs] == [("4", top)]


@pytest.mark.parametrize(
    ("settings", "cure"),
    [
        ({"base_url": "localhost:8000/v1"}, "http://HOST"),
        ({"base_url": "http://a:1/v1, http://b:1/v1"}, "as a list"),
        ({"base_url": "http://a:port/v1"}, "http://HOST"),
        ({"base_url": "http://a/v1", "serve": {}}, "one of the two"),
        ({"extra_body": {"max_tokens": 5}}, "Use the key"),
        ({"extra_body": {"stream": True}}, "Use the key"),
        ({"extra_body": {"when": {1, 2}}}, "JSON"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, cure):
    with pytest.raises(ValidationError, match=cure):
        ModelSpec(model="m", **settings)
