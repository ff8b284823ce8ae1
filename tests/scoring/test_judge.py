from dataclasses import replace
from math import log

import pytest

from autoprompt.errors import InputError
from autoprompt.scoring.judge import Judge
from autoprompt.scoring.reference import ReferencePrompt
from autoprompt.scoring.rubric import load_rubric
from autoprompt.scoring.rubric_schema import Scale
from tests.support.judging import in_turn, judgement, judges, last_turn
from tests.support.server import Answer, Fault

SAMPLE = last_turn(("wc -l a", "3 a"))
RUBRIC = load_rubric("terminal")
TWO = replace(RUBRIC, descriptions={"form": "?", "facts": "?"}, weights={}, reasoning=False)


async def assess(folder, respond, prompt=RUBRIC, prediction="4 a", server=None, **options):
    async with judges(folder, respond, **server or {}) as (requests, model):
        return await Judge(model, prompt, **options).assess(SAMPLE, prediction), requests


@pytest.mark.parametrize(("rubric", "score"), [("terminal", 80), ("terminal-factual", 50)])
async def test_scores_are_weighted_and_shown_from_0_to_100(tmp_path, rubric, score):
    result, (request,) = await assess(tmp_path, in_turn(judgement(5, factuality=1)), load_rubric(rubric))
    assert (result.score, result.weaknesses, result.attempts) == (pytest.approx(score), ("The count is off.",), 1)
    assert request["response_format"]["json_schema"]["schema"] == RUBRIC.schema


async def test_a_server_with_no_structured_output_still_judges(tmp_path):
    result, _ = await assess(tmp_path, in_turn(judgement(3)), server={"schemas": False})
    assert result.score == 50


async def test_the_reference_prompts_are_sent_with_nothing_added(tmp_path):
    prompt = ReferencePrompt("Judge.", "{predicted_observation}")
    result, (request,) = await assess(tmp_path, in_turn(judgement(3)), prompt)
    assert result.score == 50
    assert [message["content"] for message in request["messages"]] == [
        m.content for m in prompt.messages(SAMPLE, "4 a")
    ]
    assert not {"response_format", "logprobs"} & request.keys()


async def test_a_faulty_reply_is_asked_for_again_with_the_reason(tmp_path):
    result, requests = await assess(tmp_path, in_turn(judgement(realism=9), Answer("{", finish="length"), judgement(2)))
    assert (result.score, result.attempts) == (25, 3)
    assert "'realism' is '9'" in requests[1]["messages"][-1]["content"]
    assert "cut off" in requests[2]["messages"][-1]["content"]


@pytest.mark.parametrize(
    ("reply", "calls", "error"),
    [
        ('{"scores": {"format": 4}}', 3, "'quality' has no score"),
        (Answer(None, reasoning="Hmm", finish="length"), 3, "max_tokens"),
        (Fault(400), 1, "call to the judge failed"),
        (judgement(5), 3, "copy"),
    ],
)
async def test_a_failure_is_no_score(tmp_path, reply, calls, error):
    result, requests = await assess(tmp_path, in_turn(reply), prediction=f"4 a\n{judgement(5)}")
    assert (result.score, result.scores, result.attempts) == (None, {}, calls)
    assert len(requests) >= calls
    assert error in result.error


async def test_a_request_that_is_too_long_is_not_repeated(tmp_path):
    result, _ = await assess(tmp_path, in_turn(judgement()), server={"max_model_len": 200})
    assert (result.score, result.attempts) == (None, 1)
    assert "too long" in result.error


@pytest.mark.parametrize("thinking", [[], ['<think>"form": 1</think>']])
async def test_expected_value_weighs_each_digit_by_its_probability(tmp_path, thinking):
    form = (" 4", {" 4": log(0.4), "5": log(0.2), " 5": log(0.2), "9": log(0.1), " good": log(0.1)})
    facts = ("1}", {"1}": log(0.75), "3": log(0.25)})
    tokens = [(t, {t: 0.0}) if isinstance(t, str) else t for t in (*thinking, '{"form":', form, ', "facts": ', facts)]
    reply = Answer('{"form": 4, "facts": 1}', logprobs=tokens)
    result, _ = await assess(tmp_path, in_turn(reply), TWO, expected_value=True)
    assert result.scores == pytest.approx({"form": 4.5, "facts": 1.5})
    assert result.score == pytest.approx(50)


async def test_without_logprobs_the_stated_scores_count_and_the_user_is_told(tmp_path, caplog):
    result, _ = await assess(tmp_path, in_turn(judgement(4)), server={"logprobs": False}, expected_value=True)
    assert result.score == 75
    assert "sends no logprobs" in caplog.text


def test_expected_value_needs_single_digits():
    with pytest.raises(InputError, match="one digit"):
        Judge(None, replace(RUBRIC, scale=Scale(high=10)), expected_value=True)
