"""What both transports must do alike: our own HTTP client, and the real LiteLLM, against one scripted server."""

import asyncio

import pytest

from autoprompt.errors import CallError, InputError, LimitReachedError, RefusedError
from autoprompt.models.calls import Message, Request
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.settings import ModelSpec
from tests.support.calls import ask, ask_all, echo, in_turn, open_gateway
from tests.support.server import Answer, Fault, ScriptedServer

pytestmark = pytest.mark.slow

SCHEMA = {"type": "object", "properties": {"a": {"type": "string", "default": ""}}, "additionalProperties": False}
LONG = " ".join(f"w{n:03}" for n in range(40))


@pytest.fixture
def server(only_loopback, monkeypatch):
    with ScriptedServer(echo) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-sesame-0123456789")
        yield server


@pytest.fixture(params=["http", "litellm"])
def spec(request, server):
    place = {"model": "gpt-4o", "base_url": server.url} if request.param == "http" else {"model": "openai/gpt-4o"}
    return lambda **settings: ModelSpec(**place, **settings)


@pytest.fixture
def call(gateway, spec):
    return lambda request=None, **settings: gateway.model(spec(**settings), "world").complete(request or ask("a"))


def openai_error(status, message, code=None):
    return Fault(status, body={"error": {"message": message, "type": code or "invalid_request_error", "code": code}})


async def test_a_streamed_reply_is_the_whole_one(server, call):
    tokens = [("4", {"4": -0.1, "5": -2.0}), (" é", {" é": -0.2})]
    server.respond = lambda body: Answer("4 é", reasoning="Let me see.", logprobs=tokens, cached_tokens=1)
    reply = await call(ask("a", top_logprobs=2))
    assert (reply.text, reply.reasoning, reply.finish) == ("4 é", "Let me see.", "stop")
    assert [(token.text, token.top) for token in reply.logprobs] == tokens
    assert (reply.prompt_tokens, reply.cached_tokens, reply.completion_tokens) == (2, 1, 4)
    assert server.requests[0]["stream"] is True


async def test_a_reply_that_takes_longer_than_the_timeout_is_kept_while_it_flows(server, call, gateway):
    await call(ask("warm"))  # LiteLLM's first call builds its client
    server.respond = lambda body: Answer(LONG, pause=0.05)
    assert (await call(timeout=1.5)).text == LONG
    assert (len(server.requests), gateway.warnings()) == (2, [])


async def test_a_reply_that_repeats_itself_is_not_drawn_again(server, call):
    server.respond = lambda body: Answer("row\n" * 150, pause=1e-9)
    assert (await call()).text == "row\n" * 150
    assert len(server.requests) == 1


CUTS = [Answer(LONG, ends=end) for end in ("reset", "early", "error", "refusal", "hang")]
CUTS += [Answer("", ends="done")]
CUTS += [Answer(LONG, finish="abort"), Fault("reset"), Fault("hang"), Fault(504), Fault(524)]


@pytest.mark.parametrize("cut", CUTS, ids=lambda cut: str(getattr(cut, "kind", None) or f"{cut.ends} {cut.finish}"))
async def test_a_cut_call_is_never_a_reply_counts_as_billed_and_is_reported(server, call, gateway, cut):
    await call(ask("warm"), price={"input": 0, "output": 0})
    server.respond = in_turn(cut, "short")
    hangs = "hang" in (getattr(cut, "kind", None), getattr(cut, "ends", None))
    reply = await call(timeout=1 if hangs else None, max_tokens=1000, price={"input": 0, "output": 1000})
    usage = gateway.usage()
    assert (reply.text, usage.calls, usage.failed_calls, usage.failed_usd) == ("short", 2, 1, 1)
    assert usage.usd == pytest.approx(1.002)
    (warning,) = gateway.warnings()
    assert "1 of the world model's calls were cut" in warning and "1 of them were drawn again" in warning


@pytest.mark.parametrize("status", [429, 500, 502, 503])
async def test_a_call_that_is_turned_away_costs_nothing(server, call, gateway, status):
    server.respond = in_turn(Fault(status), "ok")
    await call()
    assert (gateway.usage().failed_calls, gateway.warnings()) == (0, [])


async def test_a_limit_holds_against_a_provider_that_bills_what_a_proxy_cuts(server, spec, tmp_path):
    server.respond = lambda body: Answer(LONG, ends="reset") if len(server.requests) % 8 else "ok"
    async with open_gateway(tmp_path / "limited", usd=1) as gateway:
        model = gateway.model(spec(max_tokens=50, price={"input": 0, "output": 1000}, concurrency=4), "world")
        with pytest.raises(LimitReachedError):
            await ask_all(model, range(100))
        billed = sum(usage["completion_tokens"] for usage in server.usage) / 1000
        assert 0.5 < billed <= gateway.usage().usd <= 1


async def test_reuse_leaves_out_the_replies_that_were_drawn_again(server, spec, tmp_path):
    server.respond = in_turn(Fault("reset"), "short")
    async with open_gateway(tmp_path / "first") as gateway:
        await ask_all(gateway.model(spec(), "world"), "ab", limit=1)
    server.respond = echo
    with Ledger(tmp_path / "first", read_only=True) as first:
        async with open_gateway(tmp_path / "second", reuse=[first]) as gateway:
            assert await ask_all(gateway.model(spec(), "world"), "ab") == ["saw a", "short"]


NO_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
NOTHING = {"choices": [{"index": 0, "message": {"role": "assistant", "content": ""}, "finish_reason": None}]}


@pytest.mark.parametrize(
    "empty",
    [
        Answer("", finish=None),
        Answer("", finish=None, usage=NO_USAGE),
        Answer("", usage=NO_USAGE),
        Answer("", finish=None, extra={"error": "upstream failed"}),
        Fault(200, body=NOTHING | {"usage": NO_USAGE}),
        Fault(200, body=NOTHING | {"error": {"message": "upstream failed", "code": "502"}}),
    ],
)
async def test_an_empty_200_is_not_stored_as_the_models_reply(server, call, gateway, empty):
    server.respond = lambda body: empty
    with pytest.raises(CallError):
        await call(retries=1)
    assert gateway.usage().calls == 0
    server.respond = echo
    assert (await call(retries=1)).text == "saw a"
    assert server.requests[-1]["stream"]


async def test_a_model_may_still_answer_with_nothing(server, call):
    server.respond = lambda body: ""
    assert (await call()).text == ""


@pytest.mark.parametrize("refusal", [None, "Your organization must be verified to stream this model."])
async def test_a_server_that_does_not_stream_is_still_read(server, call, refusal):
    server.streams = False
    server.faults = lambda body: refusal and body.get("stream") and Fault(400, refusal)
    assert [(await call(ask(n))).text for n in range(9)] == [f"saw {n}" for n in range(9)]
    assert len(server.requests) <= 9 + 3


async def test_streaming_can_be_turned_off_and_one_plain_error_does_not_do_that(server, call, gateway):
    assert (await call(ask("whole"), stream=False)).text == "saw whole" and not server.requests[0].get("stream")
    server.respond = in_turn(Fault(200, body={"error": {"message": "upstream failed", "code": 502}}), "ok")
    for number in range(3):
        await call(ask(number))
    assert server.requests[-1]["stream"] and not any("does not stream" in text for text in gateway.warnings())


async def test_a_server_that_takes_no_stream_options_still_streams(server, call, gateway):
    server.faults = lambda body: "stream_options" in body and Fault(400, "Unknown parameter: 'stream_options'.")
    assert (await call()).text == "saw a"
    assert gateway.usage().completion_tokens > 0


@pytest.mark.parametrize(("read", "extra"), [(4096, {}), (2900, {"system_fingerprint": "fp_ollama"})])
async def test_a_prompt_that_the_server_cut_stops_the_run(server, call, gateway, read, extra):
    server.respond = lambda body: Answer("ok", usage={"prompt_tokens": read, "total_tokens": read + 1}, extra=extra)
    with pytest.raises(InputError, match=rf"read {read:,} tokens of .* 200,000 characters.*OLLAMA_CONTEXT_LENGTH"):
        await call(ask("word " * 40_000))
    assert gateway.usage().calls == 0


async def test_a_prompt_of_long_tokens_is_not_taken_for_cut_and_an_odd_count_is_a_warning(server, call, gateway):
    server.respond = lambda body: Answer("ok", usage={"prompt_tokens": 4096, "total_tokens": 4097})
    await call(ask(("a" + " " * 99) * 2000))
    assert gateway.warnings() == []
    server.respond = lambda body: Answer("ok", usage={"prompt_tokens": 10, "total_tokens": 11})
    await call(ask("word " * 40_000))
    assert "OLLAMA_CONTEXT_LENGTH" in gateway.warnings()[0]


async def test_a_schema_is_strict_and_outlasts_an_unrelated_refusal(server, call, gateway):
    server.respond = in_turn(Fault(400, "The upstream hiccuped."), "{}", Fault(400), "{}")
    for text in "abc":
        await call(ask(text, schema=SCHEMA))
    strict = {**SCHEMA, "properties": {"a": {"type": "string"}}, "required": ["a"]}
    assert [body["response_format"]["json_schema"] for body in server.requests] == 5 * [
        {"name": "reply", "schema": strict, "strict": True}
    ]
    assert gateway.warnings() == []


@pytest.mark.parametrize(("message", "calls"), [("response_format is not supported", 1), ("Bad request", 3)])
async def test_a_schema_is_given_up_only_on_evidence_and_that_is_said(server, call, gateway, message, calls):
    server.faults = lambda body: "response_format" in body and Fault(400, message)
    for number in range(calls):
        assert gateway.warnings() == []
        await call(ask(number, schema=SCHEMA))
    sent = len(server.requests)
    await call(ask("next", schema=SCHEMA))
    assert len(server.requests) == sent + 1
    assert "refuses structured output" in gateway.warnings()[0]


async def test_a_schema_that_is_refused_as_strict_is_sent_without_that(server, call):
    refusal = Fault(400, "Invalid schema for response_format 'reply': 'pattern' is not permitted.")
    server.faults = lambda body: body["response_format"]["json_schema"].get("strict") and refusal
    await call(ask("a", schema=SCHEMA))
    assert server.requests[-1]["response_format"]["json_schema"]["schema"] == SCHEMA


@pytest.mark.parametrize(
    "message",
    [
        "Invalid value for 'top_logprobs': must be less than or equal to 5.",
        "Requested sample logprobs of 20, which is greater than max allowed: 5",
        "Range of top_logprobs should be [0, 5]",
    ],
)
async def test_a_limit_on_logprobs_is_met(server, call, message):
    server.faults = lambda body: body["top_logprobs"] > 5 and Fault(400, message)
    replies = [await call(ask(text, top_logprobs=20)) for text in "ab"]
    assert all(reply.logprobs for reply in replies)
    assert [body["top_logprobs"] for body in server.requests] == [20, 5, 5]


async def test_a_403_about_logprobs_is_no_bad_key(server, call, gateway):
    server.faults = lambda body: "logprobs" in body and Fault(403, "You are not allowed to request logprobs from this")
    assert (await call(ask("a", top_logprobs=5))).text == "saw a"
    assert "no log probabilities" in gateway.warnings()[0]


async def test_max_tokens_is_renamed_for_a_server_that_asks(server, call):
    refusal = Fault(400, "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    server.faults = lambda body: "max_tokens" in body and refusal
    for text in "ab":
        await call(ask(text), max_tokens=7)
    assert [body.get("max_completion_tokens") for body in server.requests] == [None, 7, 7]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (openai_error(429, "You exceeded your current quota, please check your plan.", "insufficient_quota"), "credit"),
        (
            Fault(400, "You have reached your specified API usage limits. You will regain access on 2027-01-01."),
            "quota",
        ),
        (Fault(400, "API key expired. Please renew the API key."), "did not accept the key"),
    ],
)
@pytest.mark.parametrize("began_well", [False, True])
async def test_what_every_call_would_meet_fails_check_and_soon_stops_a_run(
    server, spec, gateway, fault, message, began_well
):
    model = gateway.model(spec(concurrency=2), "judge")
    server.faults = lambda body: None if echo(body) == "saw first" else fault
    if began_well:
        await model.complete(ask("first"))

    async def unscored_or_text(number):
        try:
            return await model.complete(ask(number))
        except CallError:
            return None

    with pytest.raises(InputError, match=message):
        await asyncio.gather(*map(unscored_or_text, range(500)))
    assert len(server.requests) <= 15
    with pytest.raises(InputError, match=message):
        await gateway.check(spec(extra_body={"seed": 1}), "judge")


async def test_check_passes_a_model_that_only_minds_so_short_a_reply(server, spec, gateway):
    server.respond = lambda body: Fault(400, "Could not finish the message because max_tokens was reached.")
    await gateway.check(spec(extra_body={"seed": 1}), "judge")
    assert len(server.requests) == 1


async def test_a_refusal_in_unknown_words_fails_check_and_stops_a_run_that_gets_nothing_else(server, spec, gateway):
    server.faults = lambda body: Fault(400, "The gate is shut.")
    with pytest.raises(InputError, match=r"refuses our requests .*gate is shut"):
        await gateway.check(spec(), "judge")
    model = gateway.model(spec(concurrency=2), "judge")
    outcomes = await asyncio.gather(*(model.complete(ask(n)) for n in range(500)), return_exceptions=True)
    assert type(outcomes[-1]) is InputError and len(server.requests) <= 55


async def test_a_request_above_a_minutes_limit_is_not_waited_for(server, call):
    message = "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 45000."
    server.respond = lambda body: openai_error(429, message, "rate_limit_exceeded")
    with pytest.raises(RefusedError, match="Limit 30000"):
        await call()
    assert len(server.requests) == 1


async def test_529_is_throttling(server, call):
    server.respond = in_turn(*[Fault(529, "Try later")] * 4, "ok")
    assert (await call(retries=1)).text == "ok"


async def test_a_refusal_and_an_answer_in_the_reasoning_are_named(server, call):
    server.respond = in_turn(Answer(None, refusal="I cannot help with that."), Answer(None, reasoning="42"))
    assert (await call(ask("a"))).why_empty() == "the model refused: I cannot help with that."
    assert (await call(ask("a"))).refusal == "I cannot help with that."
    assert "reasoning parser" in (await call(ask("b"))).why_empty()


async def test_a_withheld_reply_is_billed_as_reported_and_not_asked_again(server, call, gateway):
    server.respond = lambda body: Answer("Part of", finish="content_filter")
    with pytest.raises(RefusedError, match="content filter"):
        await call(Request((Message("user", "a"),), schema=SCHEMA))
    assert (len(server.requests), gateway.usage().tokens, gateway.warnings()) == (1, server.tokens, [])
