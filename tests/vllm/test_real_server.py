import json
import math
from dataclasses import replace

import aiohttp
import pytest

from autoprompt.errors import InputError
from autoprompt.models.calls import Arrival, Dialect, Message, Request
from autoprompt.models.gateway import Gateway
from autoprompt.models.http_transport import HttpTransport
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.settings import Budget
from tests.support.bench import make_row, read_rows, run, write_rows
from tests.support.server import ScriptedServer

pytestmark = pytest.mark.vllm

QUESTION = "What is the capital of France?"
ANSWER = "The capital of France is Paris."


def words(tokens):
    """Text that is this many tokens for the real tokenizer and the scripted one alike."""
    return " the" * tokens


@pytest.fixture
def scripted(real):
    with ScriptedServer(lambda body: ANSWER, models=[real.model], max_model_len=2048) as server:
        yield real.model_copy(update={"base_url": (server.url,)})


@pytest.fixture(params=["real", "scripted"])
def either(request, real):
    return request.getfixturevalue(request.param)


@pytest.fixture
async def ask(tmp_path):
    with Ledger(tmp_path / "ledger.sqlite") as ledger:
        async with Gateway(ledger, Budget()) as gateway:

            async def call(spec, text=QUESTION, *, request=None, **settings):
                model = gateway.model(spec.model_copy(update=settings), "world")
                return await model.complete(Request((Message("user", text),), **request or {}))

            yield call


async def test_a_reply_ends_is_cut_off_or_meets_a_stop_text(ask, either):
    whole, cut, stopped = [await ask(either, **more) for more in ({}, {"max_tokens": 3}, {"stop": (" is",)})]
    assert (whole.text, whole.finish, whole.completion_tokens) == (ANSWER, "stop", 8)
    assert (cut.finish, cut.completion_tokens) == ("length", 3) and ANSWER.startswith(cut.text)
    assert (stopped.text, stopped.finish) == ("The capital of France", "stop")


async def test_max_tokens_is_fitted_and_only_a_long_prompt_is_too_long(ask, either):
    for max_tokens in (32768, 2045):
        assert (await ask(either, max_tokens=max_tokens)).text == ANSWER
    for tokens in (2100, 200_000):  # vLLM refuses the second by its characters alone
        assert (await ask(either, words(tokens))).finish == "too_long"


async def test_a_shared_prefix_is_reported_as_cached(ask, either):
    first, second = [await ask(either, f"Once{words(160)} {end}", max_tokens=1) for end in ("cat", "dog")]
    assert first.cached_tokens < 32 and 128 <= second.cached_tokens < second.prompt_tokens


async def test_logprobs_are_read(ask, either):
    reply = await ask(either, request={"top_logprobs": 3}, max_tokens=4)
    assert reply.logprobs and "".join(token.text for token in reply.logprobs) == reply.text
    for token in reply.logprobs:
        assert max(token.top, key=token.top.get) == token.text
        assert len(token.top) <= 3 and 0.5 < sum(map(math.exp, token.top.values())) <= 1.0001


@pytest.mark.parametrize("settings", [{}, {"max_tokens": 3}, {"stop": (" is",)}])
async def test_a_streamed_reply_is_the_one_that_comes_whole(real, settings):
    transport, spec = HttpTransport(real.base_url[0], None), real.model_copy(update=settings)
    system = "You are a helpful assistant who answers questions about geography in one sentence. " * 12
    request = Request((Message("system", system), Message("user", QUESTION)), top_logprobs=3)
    try:
        await transport.send(request, spec)  # so that both find its prefix cached
        whole = await transport.send(replace(request, dialect=Dialect(streams=False)), spec)
        streamed = await transport.send(request, spec, arrival := Arrival())
    finally:
        await transport.close()
    assert arrival.last_text and whole.cached_tokens and whole.completion_tokens >= 3
    assert replace(streamed, logprobs=()) == replace(whole, logprobs=())
    assert [token.text for token in streamed.logprobs] == [token.text for token in whole.logprobs]
    for ours, theirs in zip(streamed.logprobs, whole.logprobs, strict=True):
        assert ours.top == pytest.approx(theirs.top, abs=1e-3)


async def test_litellm_reads_the_same_stream(ask, real):
    hosted = {"model": f"hosted_vllm/{real.model}", "base_url": (), "extra_body": {"api_base": real.base_url[0]}}
    direct, through = [await ask(real, request={"top_logprobs": 3}, **settings) for settings in ({}, hosted)]
    for name in ("text", "finish", "prompt_tokens", "completion_tokens"):
        assert getattr(through, name) == getattr(direct, name)
    assert "".join(token.text for token in through.logprobs).startswith(ANSWER)
    assert through.logprobs[0].top == pytest.approx(direct.logprobs[0].top, abs=1e-3)


async def test_a_wrong_model_name_stops_the_run(ask, either):
    with pytest.raises(InputError, match="has no model 'other'"):
        await ask(either, model="other")


async def test_a_schema_binds_the_reply(ask, real):
    strict = {"type": "object", "properties": {"a": {"enum": [7], "default": 7}}, "additionalProperties": False}
    assert json.loads((await ask(real, request={"schema": strict}, max_tokens=40)).text) == {"a": 7}
    schema = {"type": "string", "enum": ["zebra-7", "yak-9"]}
    assert json.loads((await ask(real, request={"schema": schema}, temperature=0.6)).text) in schema["enum"]


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"max_tokens": 2},
        {"max_tokens": 2, "logprobs": True, "top_logprobs": 2},
        {"max_tokens": 2045},
        {"max_tokens": 32768},
        {"messages": [{"role": "user", "content": words(2100)}]},
        {"model": "other"},
    ],
    ids=lambda change: str(change)[:40],
)
async def test_the_scripted_server_answers_as_the_real_one(real, scripted, change):
    body = {"model": real.model, "messages": [{"role": "user", "content": QUESTION}], "temperature": 0} | change
    async with aiohttp.ClientSession() as session:
        theirs, ours = [
            await session.post(f"{spec.base_url[0]}/chat/completions", json=body) for spec in (real, scripted)
        ]
        assert ours.status == theirs.status
        theirs, ours = await theirs.json(), await ours.json()
    assert shape(ours) <= shape(theirs)
    if "error" in theirs:
        assert ours["error"]["type"] == theirs["error"]["type"]
        assert ours["error"]["message"][:25] == theirs["error"]["message"][:25]
    else:
        assert ours["choices"][0]["finish_reason"] == theirs["choices"][0]["finish_reason"]


def shape(value, path=""):
    """Each place in a JSON value, and the type of what is there, unless that is null."""
    if isinstance(value, dict):
        return {place for key, part in value.items() for place in shape(part, f"{path}.{key}")}
    if isinstance(value, list):
        return {place for part in value for place in shape(part, f"{path}[]")}
    return {path} if value is None else {path, (path, type(value))}


def test_infer_reuses_a_trajectorys_prefix_and_counts_a_long_row(real, tmp_path):
    rows = [make_row(turn=turn, system_str=f"You are a terminal.{words(200)}") for turn in (2, 1, 3)]
    write_rows(tmp_path / "terminal_test.jsonl", [*rows, make_row("long", system_str=words(2100))])
    flags = ("--model-base-url", real.base_url[0], "--model-name", real.model, "--max-tokens", 4, "--concurrency", 1)
    result = run("infer", "--data-dir", tmp_path, "--output-dir", tmp_path, *flags, "--json")
    *answered, long = read_rows(tmp_path / "predictions.jsonl")
    assert {row["gen_status"] for row in answered} <= {"ok", "cut_off", "empty"} and long["gen_status"] == "too_long"
    usage = json.loads(result.stdout)["usage"]
    assert usage["completion_tokens"] >= 3 and usage["cached_tokens"] >= 256
