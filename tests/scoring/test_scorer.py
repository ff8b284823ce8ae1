import asyncio

import pytest

from autoprompt.data.trajectory import Check
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.scoring.rubric import load_rubric
from autoprompt.scoring.scorer import load_scoring, reweight
from tests.support.judging import DIMENSIONS, in_turn, judgement, judges, last_turn

SAMPLE = last_turn(("cat a", "one\ntwo"))


def scoring(domain="terminal", **keys):
    return load_scoring(Experiment(data="unused.jsonl", **keys), domain)


def scorer(models=(), **keys):
    return scoring(**keys).scorer(models)


@pytest.mark.parametrize(("objective", "value", "calls"), [("rubric", 75, 1), ("rules", 50, 0), ("hybrid", 72.5, 1)])
async def test_the_objectives(tmp_path, objective, value, calls):
    async with judges(tmp_path, in_turn(judgement(4))) as (requests, model):
        score = await scorer([model]).score(SAMPLE, "one\nsix", objective=objective, shortcut=True)
    assert (score.value, score.rules, score.passed, len(requests)) == (pytest.approx(value), 50, False, calls)
    assert "should be 'two', not 'six'" in score.critique
    assert ("The count is off." in score.critique) == bool(calls)
    assert score.rubric_hash == (load_rubric("terminal").hash if calls else None)


async def test_an_exact_match_needs_no_call_and_equal_predictions_need_one(tmp_path):
    async with judges(tmp_path, in_turn(judgement(4))) as (requests, model):
        score = scorer([model]).score
        exact = await score(SAMPLE, "one\ntwo", objective="hybrid", shortcut=True)
        assert (exact.value, exact.dimensions, requests) == (100, dict.fromkeys(DIMENSIONS, 100), [])
        scores = await asyncio.gather(*(score(SAMPLE, "one\ntwo", objective="rubric", shortcut=False) for _ in "abc"))
    assert ([score.value for score in scores], len(requests)) == ([75, 75, 75], 1)


async def test_repeats_and_a_panel_are_averaged(tmp_path):
    marks = {"kind": [5, 4], "stern": [1, 2]}
    async with judges(tmp_path, lambda body: judgement(marks[body["model"]].pop()), marks) as (requests, *models):
        score = await scorer(models, judging={"repeats": 2}).score(SAMPLE, "x", objective="rubric", shortcut=True)
    assert (score.value, len(requests), score.critique.count("The count is off.")) == (50, 4, 1)


async def test_a_judge_that_is_listed_twice_is_asked_twice(tmp_path):
    async with judges(tmp_path, in_turn(judgement())) as (requests, model):
        await scorer([model, model]).score(SAMPLE, "x", objective="rubric", shortcut=True)
    assert len(requests) == 2


async def test_a_panel_with_a_failed_judge_gives_no_score(tmp_path):
    replies = {"kind": judgement(5), "mute": "No comment."}
    async with judges(tmp_path, lambda body: replies[body["model"]], replies) as (_, *models):
        score = await scorer(models).score(SAMPLE, "one\nsix", objective="hybrid", shortcut=True)
    assert (score.value, score.rubric, score.rules) == (None, None, 50)
    assert "could not be read" in score.error


@pytest.mark.parametrize("objective", ["rubric", "rules", "hybrid"])
async def test_checks_count_under_every_objective(tmp_path, objective):
    sample = last_turn(("cp a b", "ok"), checks=(Check(1, matches="No space"), Check(1, avoids="copied")))
    async with judges(tmp_path, in_turn(judgement(5))) as (_, model):
        for prediction, share in (("No space left", 100), ("ok", 50), ("copied", 0)):
            score = await scorer([model]).score(sample, prediction, objective=objective, shortcut=True)
            assert (score.value, score.obeyed) == (share, share)


async def test_reweighting_equals_judging_under_the_other_weights(tmp_path):
    async with judges(tmp_path, in_turn(judgement(5, factuality=2))) as (requests, model):
        equal, factual = [
            await scorer([model], rubric=name).score(SAMPLE, "x", objective="hybrid", shortcut=True)
            for name in ("terminal", "terminal-factual")
        ]
    assert equal.value > reweight(equal, {"factuality": 4}, "hybrid").value == factual.value
    assert len(requests) == 1


async def test_a_judged_objective_needs_a_judge():
    with pytest.raises(InputError, match=r"models\.judge"):
        await scorer().score(SAMPLE, "x", objective="hybrid", shortcut=True)


def test_the_prompt_is_chosen_by_domain(tmp_path):
    assert scorer(domain="robotics").prompt.name == "custom"
    assert scorer(domain="web", rubric={"os": "os-factual"}).prompt.name == "web"
    assert scorer(domain="web", rubric={"queue": "elsewhere/queue.yaml"}).prompt.name == "web"
    assert scorer(domain="os", rubric={"os": "os-factual"}).prompt.name == "os-factual"
    for name, text in (
        ("prompts/web/judge_system_prompt.txt", "Judge."),
        (
            "eval/lwm_eval_utils/task_configs.py",
            'JUDGE_USER_PROMPT = "{context}{world_model_input}{predicted_observation}{ground_truth}"',
        ),
    ):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert scorer(domain="web", judging={"reference_repo": tmp_path}).prompt.name == "reference"


def test_the_hash_follows_options_and_verifiers_by_content(tmp_path):
    def with_verifier(name, result):
        (tmp_path / name).write_text(f"def check(sample, prediction):\n    return {result}\n")
        return scoring(judging={"verifiers": f"{tmp_path / name}:check"}).hash

    assert with_verifier("a.py", True) == with_verifier("b.py", True)
    hashes = {scoring(judging=options).hash for options in ({}, {"repeats": 2}, {"expected_value": True})}
    assert len({*hashes, with_verifier("a.py", True), with_verifier("a.py", False)}) == 5
