from math import log

import pytest

from autoprompt.scoring.pairwise import PairwiseJudge
from autoprompt.scoring.rubric import load_rubric
from tests.support.judging import in_turn, judges, last_turn
from tests.support.server import Answer

SAMPLE = last_turn(("cat a", "the truth"))
RUBRIC = load_rubric("terminal").with_guidance(["Trust no round number."])


def is_a(text, body):
    return f"Observation A:\n```\n{text}" in body["messages"][1]["content"]


def prefers(text):
    return lambda body: '{"analysis": "Plain to see.", "choice": "%s"}' % ("A" if is_a(text, body) else "B")


async def test_a_judge_without_position_bias_picks_the_same_one_in_both_orders(tmp_path):
    async with judges(tmp_path, prefers("good")) as (requests, model):
        result = await PairwiseJudge(model, RUBRIC).spot_real(SAMPLE, "good")
    assert (result.choices, result.first_position) == (("second", "second"), 0.5)
    assert all("Trust no round number." in request["messages"][0]["content"] for request in requests)


async def test_the_blind_test_does_not_say_which_is_real(tmp_path):
    async with judges(tmp_path, prefers("the truth")) as (requests, model):
        result = await PairwiseJudge(model, RUBRIC).spot_real(SAMPLE, "a guess")
    assert result.choices == ("first", "first")
    one, other = sorted(request["messages"][1]["content"] for request in requests)
    assert one.replace("a guess", "X").replace("the truth", "a guess").replace("X", "the truth") == other


@pytest.mark.parametrize(
    ("reply", "choices", "first_position"),
    [
        ('{"choice": "A"}', ("first", "second"), 1),
        ("B.", ("second", "first"), 0),
        ("Hard to say.\n**Choice:** Observation B", ("second", "first"), 0),
        ('{"choice": "tie"}', ("tie", "tie"), 0.5),
        ('{"choice": "A or B"}', (), None),
        ("A cat sat on it.", (), None),
    ],
)
async def test_following_the_position_shows_and_no_answer_is_an_error(tmp_path, reply, choices, first_position):
    async with judges(tmp_path, in_turn(reply)) as (_, model):
        result = await PairwiseJudge(model, RUBRIC).spot_real(SAMPLE, "a guess")
    assert (result.choices, result.first_position, bool(result.error)) == (choices, first_position, not choices)


async def test_logprobs_show_a_preference_beneath_a_position_bias(tmp_path):
    def respond(body):
        chance = 0.9 if is_a("the truth", body) else 0.6
        tokens = [('{"choice": "', {}), ("A", {"A": log(chance), "B": log(1 - chance)}), ('"}', {})]
        return Answer('{"choice": "A"}', logprobs=tokens)

    async with judges(tmp_path, respond) as (_, model):
        result = await PairwiseJudge(model, RUBRIC, expected_value=True).spot_real(SAMPLE, "a guess")
    assert (result.leanings, result.first_position) == (pytest.approx((0.9, 0.4)), 1)
