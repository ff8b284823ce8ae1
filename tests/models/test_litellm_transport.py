"""The real LiteLLM, pointed at the scripted server."""

import pytest

from autoprompt.errors import InputError, LimitReachedError, RunError
from autoprompt.models.litellm_transport import listed_price
from autoprompt.models.prices import find_price
from autoprompt.models.settings import ModelSpec
from tests.support.calls import ask, ask_all, echo, open_gateway
from tests.support.server import Answer, Fault, ScriptedServer

pytestmark = pytest.mark.slow

KEY = "sk-sesame-0123456789"


@pytest.fixture(autouse=True)
def server(monkeypatch, only_loopback):
    with ScriptedServer(echo, api_key=KEY) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_API_BASE", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "HTTPS_PROXY", "https_proxy"):
            monkeypatch.delenv(name, raising=False)
        yield server


async def test_a_hosted_call_is_fitted_read_and_priced(gateway, server):
    server.respond = lambda body: Answer("4", reasoning="hm", logprobs=[("4", {"4": -0.1, "5": -2.0})], cached_tokens=1)
    spec = ModelSpec(model="openai/gpt-4o", max_tokens=10**6, extra_body={"seed": 7})
    reply = await gateway.model(spec, "judge").complete(ask("a", schema={"type": "object"}, top_logprobs=2))
    assert (reply.text, reply.reasoning, reply.cached_tokens) == ("4", "hm", 1)
    assert reply.logprobs[0].top == {"4": -0.1, "5": -2.0}
    (body,) = server.requests
    assert (body["model"], body["seed"], body["response_format"]["type"]) == ("gpt-4o", 7, "json_schema")
    assert body["max_tokens"] == 16384
    price = find_price(spec)
    assert gateway.usage().usd == pytest.approx((price.input + price.cached_input + price.output) / 1e6)


async def test_faults_are_retried_by_the_gateway_alone(gateway, server):
    faults = [Fault(429), Fault(500), Fault("reset"), Fault("garbage"), Fault("no choices"), Answer(finish="abort")]
    replies = iter([*faults, "ok", Fault(429, headers={"Retry-After": "7200"})])
    server.respond = lambda body: next(replies)
    model = gateway.model(ModelSpec(model="openai/gpt-4o"), "judge")
    assert (await model.complete(ask("a"))).text == "ok"
    with pytest.raises(RunError, match="7200 s"):
        await model.complete(ask("b"))
    assert len(server.requests) == 8


async def test_a_long_prompt_is_too_long(gateway, server):
    server.max_model_len = 10
    assert (await gateway.model(ModelSpec(model="openai/gpt-4o"), "world").complete(ask("x" * 99))).finish == "too_long"


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"model": "openai/gpt-4o", "api_key_env": "WRONG"}, "api_key_env"),
        ({"model": "anthropic/claude-sonnet-4-6"}, "api_key_env"),
        ({"model": "openai/gpt-4p"}, "model"),
        ({"model": "Qwen/Qwen-AgentWorld-35B-A3B"}, "model"),
        ({"model": "openai/gpt-5", "temperature": 0.3}, "temperature"),
    ],
)
async def test_a_mistake_names_its_key(gateway, server, monkeypatch, capsys, settings, key):
    monkeypatch.setenv("WRONG", "wrong-key")
    server.models = ["gpt-4o"]
    with pytest.raises(InputError, match=rf"^models\.judge\.{key}: "):
        await gateway.model(ModelSpec(**settings), "judge").complete(ask("a", top_logprobs=5))
    with pytest.raises(InputError, match=rf"^models\.judge\.{key}: "):
        await gateway.check(ModelSpec(**settings), "judge")
    assert capsys.readouterr().out == ""


async def test_no_key_at_all_is_a_mistake(gateway, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(InputError, match="OPENAI_API_KEY"):
        await gateway.model(ModelSpec(model="openai/gpt-4o"), "judge").complete(ask("a"))


async def test_a_dead_provider_stops_the_run(gateway, server):
    server.stop()
    with pytest.raises(InputError, match="cannot reach"):
        await gateway.model(ModelSpec(model="openai/gpt-4o"), "judge").complete(ask("a"))


async def test_calls_made_before_a_price_was_given_count_against_a_later_limit(tmp_path):
    spec = ModelSpec(model="openai/unlisted", max_tokens=5)
    async with open_gateway(tmp_path / "l") as gateway:
        await ask_all(gateway.model(spec, "judge"), "abc")
        assert gateway.usage().usd is None
    async with open_gateway(tmp_path / "l", usd=10) as gateway:
        with pytest.raises(InputError, match=r"models\.judge\.price"):
            gateway.model(spec, "judge")
        model = gateway.model(ModelSpec(**spec.model_dump() | {"price": {"input": 0, "output": 1e6}}), "judge")
        assert gateway.usage().usd == 6
        with pytest.raises(LimitReachedError):
            await model.complete(ask("d"))


def test_a_long_prompt_has_the_providers_higher_price():
    assert listed_price("gemini/gemini-2.5-pro", 200_001).input == 2 * listed_price("gemini/gemini-2.5-pro").input
