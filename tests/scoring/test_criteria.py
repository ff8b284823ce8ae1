"""Criteria that pass or fail, beside a rubric's dimensions."""

import json

import pytest

from autoprompt import InputError, evaluate, load_experiment, load_table
from autoprompt.calibration.reweight import reweight_run
from autoprompt.scoring.rubric import load_rubric
from autoprompt.scoring.rubric_files import dump_rubric

CRITERIA = {
    "exit_status": {"check": "The exit status is the real one.", "cap": 2},
    "no commentary": {"check": "It explains nothing.", "penalty": 1},
}
RUBRIC = {"dimensions": {"form": "Its layout.", "facts": "Its values."}, "criteria": CRITERIA}


def judged(folder, *replies, rubric=RUBRIC):
    """One sample, under a panel with a judge for each reply."""

    def judge(reply):
        return lambda messages: reply if "The exit status is the real one." in messages[0]["content"] else ""

    models = {"world": lambda messages: "wrong", "judge": [judge(reply) for reply in replies]}
    keys = {
        "data": [{"domain": "custom", "turns": [{"action": "false", "observation": "exit 1"}]}],
        "prompt": "{# turns: plain #}A shell.",
    }
    keys |= {"models": models, "rubric": rubric, "objective": "rubric", "tracking": {"mlflow": False}}
    return evaluate(keys, folder / "run")


def reply(form, facts, status, commentary):
    return json.dumps({"scores": {"exit_status": status, "no commentary": commentary, "form": form, "facts": facts}})


@pytest.mark.parametrize(
    ("replies", "score"),
    [
        ([reply(5, 4, "pass", "pass")], 87.5),
        ([reply(5, 4, "fail", "pass")], 25),
        ([reply(5, 4, True, "Fail")], 62.5),
        ([reply(5, 4, False, "fail")], 25),
        ([reply(2, 1, "fail", "pass")], 12.5),
        ([reply(2, 1, "pass", "fail")], 0),
        ([reply(5, 5, "fail", "pass"), reply(5, 5, "pass", "pass")], 62.5),
        (["Form: 5\nFacts: 5\n**Exit status:** FAIL\nNo commentary: pass"], 25),
    ],
)
def test_a_failure_caps_the_score_or_takes_a_penalty_off_it(tmp_path, replies, score):
    assert judged(tmp_path, *replies).score == score


@pytest.mark.parametrize("status", [1, "maybe", None])
def test_a_criterion_with_no_clear_answer_is_not_taken_for_a_pass(tmp_path, status):
    result = judged(tmp_path, reply(5, 5, status, "pass"))
    assert result.score is None and "exit_status" in load_table(result).cause[0]


def test_results_name_what_failed_and_other_weights_keep_the_cap(tmp_path):
    result = judged(tmp_path, reply(5, 1, "fail", "pass"))
    assert result.domains["custom"].criteria == {"exit_status": 0, "no commentary": 100}
    assert "It fails the criterion exit_status" in load_table(result).critique[0]
    assert [reweight_run(result, {name: 0}).score for name in ("facts", "form")] == [25, 0]


def test_a_judge_with_its_own_wording_is_told_of_them_too(tmp_path):
    rubric = RUBRIC | {"prompt": {"system": "", "user": "Grade {{ prediction }}"}}
    assert judged(tmp_path, reply(5, 5, "fail", "pass"), rubric=rubric).score == 25


def test_they_survive_a_file_and_change_the_hash(tmp_path):
    def load(**keys):
        return load_rubric(load_experiment({"data": "x", "rubric": RUBRIC | keys}).rubric_for("custom"))

    (tmp_path / "r.yaml").write_text(dump_rubric(rubric := load(examples=["{{ 7 * 7 }} scored 2."])))
    assert load_rubric(tmp_path / "r.yaml").hash == rubric.hash
    other_cap = {"exit_status": CRITERIA["exit_status"] | {"cap": 3}}
    assert len({rubric.hash, load().hash, load(criteria=CRITERIA | other_cap).hash, load(criteria={}).hash}) == 4


@pytest.mark.parametrize(
    ("criteria", "message"),
    [
        ({"a": {"check": "x"}}, "would cost nothing"),
        ({"a": {"check": "x", "cap": 40}}, "criteria.a: cap is 40. Give a score from 1 to under 5"),
        ({"a": {"check": "x", "penalty": 25}}, "give at most 4"),
        ({"Form": {"check": "x", "cap": 2}}, "has that name"),
    ],
)
def test_a_criterion_that_cannot_work_is_refused(tmp_path, criteria, message):
    with pytest.raises(InputError, match=message):
        judged(tmp_path, "", rubric=RUBRIC | {"criteria": criteria})
