import pytest

from autoprompt.errors import CallError
from tests.support.calls import ask, echo, open_gateway, spec_for
from tests.support.server import Fault, ScriptedServer

SCHEMA = {"type": "object"}


@pytest.mark.parametrize("clamps", [True, False])
@pytest.mark.parametrize("max_tokens", [None, 90, 100, 32768])
async def test_a_reply_gets_all_the_room_that_the_prompt_leaves(tmp_path, max_tokens, clamps):
    with ScriptedServer(lambda body: "word" * 999, max_model_len=100, clamps=clamps) as server:
        spec = spec_for(server, max_tokens=max_tokens)
        async with open_gateway(tmp_path / "l") as gateway:
            model = gateway.model(spec, "world")
            replies = [await model.complete(ask("x" * size)) for size in (154, 1000)]
    assert (replies[0].prompt_tokens, replies[0].completion_tokens, replies[0].finish) == (40, 60, "length")
    assert (replies[1].text, replies[1].finish) == ("", "too_long")
    async with open_gateway(tmp_path / "l", replay=True) as gateway:
        assert [await gateway.model(spec, "world").complete(ask("x" * size)) for size in (154, 1000)] == replies


@pytest.mark.parametrize(
    "message",
    [
        "max_tokens is too large: 32768. This model supports at most 4096 completion tokens, whereas you gave 32768.",
        "max_tokens: 32768 > 4096, which is the maximum allowed number of output tokens",
        "`max_tokens` must be less than or equal to `4096`",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 4096]",
    ],
)
async def test_a_providers_longest_reply_is_learnt_from_one_refusal(tmp_path, message):
    with ScriptedServer(lambda body: Fault(400, message) if body["max_tokens"] > 4096 else "ok") as server:
        async with open_gateway(tmp_path / "l") as gateway:
            for text in "ab":
                await gateway.model(spec_for(server, max_tokens=32768), "judge").complete(ask(text))
    assert [body["max_tokens"] for body in server.requests] == [32768, 4096, 4096]


@pytest.mark.parametrize("max_tokens", [None, 64000])
async def test_the_room_that_a_provider_states_is_used(tmp_path, max_tokens):
    refusal = Fault(400, "input length and `max_tokens` exceed context limit: 190000 + 64000 > 200000")
    with ScriptedServer(lambda body: "ok" if body.get("max_tokens") == 10000 else refusal) as server:
        async with open_gateway(tmp_path / "l") as gateway:
            assert (
                await gateway.model(spec_for(server, max_tokens=max_tokens), "judge").complete(ask("a"))
            ).text == "ok"


async def test_a_schema_and_logprobs_are_dropped_once_refused(tmp_path):
    with ScriptedServer(echo, schemas=False, logprobs=False) as server:
        async with open_gateway(tmp_path / "l") as gateway:
            for text in "ab":
                reply = await gateway.model(spec_for(server), "judge").complete(
                    ask(text, schema=SCHEMA, top_logprobs=5)
                )
    assert (reply.text, reply.logprobs) == ("saw b", ())
    sent = [("response_format" in body, "logprobs" in body) for body in server.requests]
    assert sent == [(True, True), (False, True), (False, False), (False, False)]


async def test_a_refusal_for_another_reason_does_not_cost_later_calls_their_schema(tmp_path):
    with ScriptedServer(lambda body: Fault(400) if echo(body) == "saw a" else "{}") as server:
        async with open_gateway(tmp_path / "l") as gateway:
            model = gateway.model(spec_for(server), "judge")
            with pytest.raises(CallError):
                await model.complete(ask("a", schema=SCHEMA))
            await model.complete(ask("b", schema=SCHEMA))
    assert "response_format" in server.requests[-1]
