"""The real LiteLLM, against a scripted server that speaks each provider's own API."""

import time

import pytest

from autoprompt.errors import InputError, RefusedError
from autoprompt.models.calls import Message, Request
from autoprompt.models.litellm_transport import listed_price, load_litellm
from autoprompt.models.settings import ModelSpec
from autoprompt.scoring.asking import shared_places
from tests.support.calls import ask, echo, in_turn
from tests.support.providers import Native, ProviderServer
from tests.support.server import Answer, Fault, ScriptedServer, text_of

pytestmark = pytest.mark.slow

CLAUDE, GEMINI = "anthropic/claude-sonnet-4-6", "gemini/gemini-2.5-pro"


@pytest.fixture
def server(only_loopback, monkeypatch):
    with ProviderServer(lambda body: Native()) as server:
        for provider in ("ANTHROPIC", "GEMINI"):
            monkeypatch.setenv(f"{provider}_API_BASE", server.root)
            monkeypatch.setenv(f"{provider}_API_KEY", "sesame-0123456789")
        yield server


@pytest.fixture
def call(gateway, server):
    return lambda model, request=None, **settings: gateway.model(ModelSpec(model=model, **settings), "judge").complete(
        request or ask("a")
    )


def anthropic_error(status, kind, message):
    return Fault(status, body={"type": "error", "error": {"type": kind, "message": message}})


def gemini_error(status, message, *details):
    return Fault(status, body={"error": {"code": status, "message": message, "status": "X", "details": details}})


@pytest.mark.parametrize("model", [CLAUDE, GEMINI])
async def test_a_stream_that_just_stops_is_cut_and_not_a_short_reply(server, call, gateway, model):
    server.respond = in_turn(Native("half", finish=None), Native("whole"))
    reply = await call(model)
    assert (reply.text, reply.prompt_tokens, reply.completion_tokens) == ("whole", 10, 1)
    assert gateway.usage().failed_calls == 1


@pytest.mark.parametrize(("model", "finish"), [(CLAUDE, "max_tokens"), (GEMINI, "MAX_TOKENS")])
async def test_a_reply_at_its_limit_is_cut_off(server, call, model, finish):
    server.respond = lambda body: Native(finish=finish)
    assert (await call(model)).finish == "length"


@pytest.mark.parametrize(("model", "finish"), [(CLAUDE, "refusal"), (GEMINI, "SAFETY")])
async def test_a_withheld_reply_is_a_refusal(server, call, model, finish):
    server.respond = lambda body: Native(finish=finish)
    with pytest.raises(RefusedError):
        await call(model)


async def test_anthropic_overloaded_is_throttling_before_a_stream_and_inside_one(server, call):
    overloaded = {"type": "overloaded_error", "message": "Overloaded"}
    early = anthropic_error(529, "overloaded_error", "Busy")
    server.respond = in_turn(early, early, Native("", error=overloaded), Native("", error=overloaded), Native())
    assert (await call(CLAUDE, retries=1)).text == "ok"


@pytest.mark.parametrize(
    ("model", "fault", "message"),
    [
        (CLAUDE, anthropic_error(400, "invalid_request_error", "Your credit balance is too low."), "no credit"),
        (CLAUDE, anthropic_error(400, "x", "You have reached your specified workspace API usage limits."), "quota"),
        (GEMINI, gemini_error(400, "API key expired. Please renew the API key."), r"key \(HTTP 400: API key expired"),
        (GEMINI, gemini_error(400, "User location is not supported for the API use."), "User location is not"),
        (
            GEMINI,
            gemini_error(429, "You exceeded your current quota.", {"violations": [{"quotaId": "RequestsPerDay"}]}),
            "quota left .*RequestsPerDay",
        ),
    ],
)
async def test_check_shows_the_providers_own_words(server, gateway, model, fault, message):
    server.respond = lambda body: fault
    with pytest.raises(InputError, match=message):
        await gateway.check(ModelSpec(model=model), "judge")


async def test_geminis_retry_delay_is_waited_for(server, call):
    times, delay = [], {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.5s"}
    replies = in_turn(gemini_error(429, "You exceeded your current quota.", delay), Native())
    server.respond = lambda body: times.append(time.monotonic()) or replies(body)
    await call(GEMINI)
    assert times[1] - times[0] >= 0.5


async def test_claude_is_told_what_to_cache_and_reads_the_same_text(server, call):
    history = [f"Turn {n}\n" + "a line of the page\n" * 150 for n in range(12)]
    for turns, prediction in ((8, "one"), (8, "two"), (12, "one")):
        user = "".join(history[:turns]) + f"ACTION {turns}\n" + "truth\n" * 900 + f"Predicted: {prediction}!\nGrade it."
        messages = Message("system", "The rubric."), Message("user", user)
        await call(CLAUDE, Request(messages, shared=shared_places(messages, f"ACTION {turns}", f"{prediction}!")))
        assert text_of(server.requests[-1]["messages"][0]) == user
        assert server.requests[-1]["system"][0]["cache_control"] == {"type": "ephemeral"}

    def prefixes(body, *, marked):
        blocks = body["messages"][0]["content"]
        ends = [n + 1 for n, block in enumerate(blocks) if "cache_control" in block or not marked]
        return [text_of({"content": blocks[:end]}) for end in ends]

    first, other_prediction, later_turn = server.requests
    of_history, of_turn = prefixes(first, marked=True)
    assert prefixes(other_prediction, marked=True) == [of_history, of_turn] and "Predicted" not in of_turn
    assert of_history in prefixes(later_turn, marked=False) and "Turn 6" in of_history


async def test_cache_writes_and_reads_have_their_own_prices(server, call, gateway):
    usage = {"input_tokens": 100, "cache_creation_input_tokens": 20_000, "cache_read_input_tokens": 3000}
    server.respond = lambda body: Native(usage=usage | {"output_tokens": 50})
    await call(CLAUDE)
    listed = load_litellm().model_cost["claude-sonnet-4-6"]
    names = ("input_cost_per_token", "cache_creation_input_token_cost", "cache_read_input_token_cost")
    bill = sum(count * listed[name] for count, name in zip(usage.values(), names, strict=True))
    assert gateway.usage().usd == pytest.approx(bill + 50 * listed["output_cost_per_token"])
    assert (gateway.usage().prompt_tokens, gateway.usage().cached_tokens) == (23_100, 3000)


@pytest.mark.parametrize(("asked", "served"), [("priority", None), (None, "priority")])
async def test_a_tier_has_its_own_price(only_loopback, monkeypatch, gateway, asked, served):
    with ScriptedServer(lambda body: Answer("ok", extra={"service_tier": served})) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-sesame-0123456789")
        spec = ModelSpec(model="openai/gpt-4o", extra_body={"service_tier": asked} if asked else {})
        await gateway.model(spec, "judge").complete(ask("a"))
    listed = load_litellm().model_cost["gpt-4o"]
    bill = 2 * listed["input_cost_per_token_priority"] + listed["output_cost_per_token_priority"]
    assert gateway.usage().usd == pytest.approx(bill)
    assert listed_price("openai/gpt-4o", service_tier="priority").input > listed_price("openai/gpt-4o").input


async def test_azure_gets_the_length_field_that_it_demands(only_loopback, monkeypatch, gateway):
    refusal = Fault(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    with ScriptedServer(echo, faults=lambda body: "max_tokens" in body and refusal) as server:
        monkeypatch.setenv("AZURE_API_BASE", server.url.removesuffix("/v1"))
        monkeypatch.setenv("AZURE_API_KEY", "sesame-0123456789")
        monkeypatch.setenv("AZURE_API_VERSION", "2025-01-01-preview")
        await gateway.model(ModelSpec(model="azure/my-judge", max_tokens=7), "judge").complete(ask("a"))
    assert server.requests[-1]["max_completion_tokens"] == 7
