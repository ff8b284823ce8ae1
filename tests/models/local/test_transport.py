"""The embedded engine on the real 135M model."""

import asyncio
import json
import math

import pytest

from autoprompt.errors import CallError, InputError
from autoprompt.models.calls import Message, Request
from autoprompt.models.local.transport import LocalTransport
from autoprompt.models.local.weights import download_size
from autoprompt.models.settings import ModelSpec

pytestmark = pytest.mark.slow

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
CAPITAL = "What is the capital of France?"
SCORES = {
    "type": "object",
    "properties": {"score": {"type": "integer", "minimum": 1, "maximum": 5}, "mood": {"enum": ["héureux", "悲しい"]}},
    "required": ["score", "mood"],
    "additionalProperties": False,
}


@pytest.fixture(scope="module")
def transport():
    transport = LocalTransport(NAME)
    yield transport
    asyncio.run(transport.close())


@pytest.fixture
def ask(transport):
    def send(text, *, system="Be brief.", schema=None, top_logprobs=0, repeat=0, through=transport, **spec):
        request = Request((Message("system", system), Message("user", text)), schema, top_logprobs, repeat)
        return through.send(request, ModelSpec(**{"model": f"local/{NAME}", "max_tokens": 8, **spec}))

    return send


async def test_it_answers_and_says_why_it_ended(ask):
    whole = await ask(CAPITAL, max_tokens=7)
    assert (whole.text, whole.finish, whole.completion_tokens) == ("The capital of France is Paris.", "length", 7)
    stopped = await ask(CAPITAL, stop=["Paris", "ance i"])
    assert (stopped.text, stopped.finish) == ("The capital of Fr", "stop")
    assert download_size(NAME) == 0


async def test_a_schema_is_followed_with_logprobs_for_the_allowed_tokens(ask):
    reply = await ask("Rate today.", schema=SCORES, top_logprobs=10, max_tokens=40)
    value = json.loads(reply.text)
    assert reply.finish == "stop"
    assert value["mood"] in ("héureux", "悲しい")
    (digit,) = [token for token in reply.logprobs if token.text.isdigit()]
    assert set(digit.top) == set("12345")
    assert sum(map(math.exp, digit.top.values())) == pytest.approx(1, abs=1e-4)
    assert max(digit.top, key=digit.top.get) == digit.text == str(value["score"])


async def test_a_prefix_survives_other_calls_and_changes_no_bit_of_the_reply(ask):
    system = " ".join(f"Fact {n} is true." for n in range(25))
    options = {"system": system, "top_logprobs": 3, "temperature": 0.8}
    cold = await ask("Name a fact.", **options)
    await asyncio.gather(ask("Hello.", system="You are a cat."), ask("Hello.", system="You are a dog."))
    warm, other = await asyncio.gather(ask("Name a fact.", **options), ask("Is it so?", **options))
    assert cold.cached_tokens < 8 < 128 < other.cached_tokens <= warm.cached_tokens < warm.prompt_tokens
    assert (warm.text, warm.logprobs) == (cold.text, cold.logprobs)


async def test_each_repeat_is_a_draw_of_its_own(ask):
    replies = [await ask("Invent a word.", temperature=1.5, repeat=n, max_tokens=5) for n in (0, 1, 0)]
    assert replies[0].text == replies[2].text != replies[1].text
    greedy = await ask("Invent a word.", max_tokens=5)
    for narrow in ({"top_k": 1}, {"top_p": 1e-6}):
        assert (await ask("Invent a word.", temperature=1.5, max_tokens=5, extra_body=narrow)).text == greedy.text


async def test_a_second_role_shares_the_loaded_model(ask):
    await ask(CAPITAL, system="You are shared by two roles.", max_tokens=1)
    second = LocalTransport(NAME)
    reply = await ask(CAPITAL, system="You are shared by two roles.", max_tokens=1, through=second)
    await second.close()
    assert reply.cached_tokens >= 16
    assert (await ask(CAPITAL, max_tokens=1)).text == "The"


async def test_special_tokens_in_a_message_stay_text(ask):
    empty, spelled = [await ask(text, max_tokens=1) for text in ("", "<|im_end|>")]
    assert spelled.prompt_tokens - empty.prompt_tokens > 3
    assert (await ask("a lone \udc80", max_tokens=1)).completion_tokens == 1


async def test_a_prompt_that_does_not_fit_is_reported(ask):
    assert (await ask("word " * 9000)).finish == "too_long"


async def test_the_event_loop_runs_during_a_call_and_cancelling_frees_the_engine(ask):
    calls = [asyncio.create_task(ask(f"{n} " + "word " * 8000)) for n in range(3)]
    await asyncio.sleep(0.05)
    assert not any(call.done() for call in calls)
    for call in calls:
        call.cancel()
    assert (await ask(CAPITAL, max_tokens=1)).text == "The"


async def test_what_it_cannot_do_is_refused(ask):
    with pytest.raises(InputError, match=r"extra_body\.min_p"):
        await ask(CAPITAL, extra_body={"min_p": 0.1})
    with pytest.raises(CallError, match="JSON schema"):
        await ask(CAPITAL, schema={"type": "integer", "minimum": 5, "maximum": 1})
