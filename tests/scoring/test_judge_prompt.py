"""A judge's prompt in a text file works as a rubric."""

import json

import pytest

import autoprompt
from autoprompt.scoring.rubric import load_rubric
from autoprompt.scoring.rubric_files import dump_rubric
from tests.support import world
from tests.support.tickets import Recorder, experiment


def judged(tmp_path, rubric, reply, kind="world"):
    judge = Recorder(lambda messages: reply)
    data = [{"input": "ls", "output": "a.txt"}]
    keys = experiment(lambda m: "b.txt", data=data, kind=kind, metric=None, objective="rubric", rubric=rubric)
    keys["models"]["judge"] = judge
    return autoprompt.evaluate(keys, tmp_path / "run").domains["custom"], judge.requests[0]


def test_a_prompt_in_the_official_form_scores_the_five_dimensions(tmp_path):
    text = 'Grade it. {{ 7 * 7 }} {% x %}\n\nEnd with <final_evaluation>{"scores": {}}</final_evaluation>'
    (file := tmp_path / "judge_system_prompt.txt").write_text(text)
    scores = json.dumps({"scores": {name.capitalize(): 4 for name in world.DIMENSIONS}})
    result, (system, user) = judged(tmp_path, file, f"Fine. <final_evaluation>{scores}</final_evaluation>")
    assert (result.score, tuple(result.dimensions), system["content"]) == (75, world.DIMENSIONS, text)
    assert "a.txt" in user["content"] and "b.txt" in user["content"]


@pytest.mark.parametrize("domain", ["android", "mcp", "os", "search", "swe", "terminal", "web"])
def test_each_official_prompt_is_sent_whole_and_scores_the_five_dimensions(tmp_path, public_data, domain):
    file = public_data / "agentworld-prompts" / "prompts" / domain / "judge_system_prompt.txt"
    scores = json.dumps({"scores": {name.capitalize(): 4 for name in world.DIMENSIONS}})
    result, (system, _) = judged(tmp_path, file, f"Fine. <final_evaluation>{scores}</final_evaluation>")
    assert (result.score, tuple(result.dimensions)) == (75, world.DIMENSIONS)
    assert system["content"] == file.read_text().strip()


@pytest.mark.parametrize(
    ("text", "reply", "score"),
    [
        ("Is it helpful?", '{"scores": {"score": 2}}', 25),
        ("In 1-5 sentences, say why. Rate it from 0 to 10.", "It is good.\nScore: 8", 80),
        ("Give a score from 0 to 100. Then list 1-5 problems.", '{"score": 40}', 40),
        ("Give 1 if correct, and 0 otherwise.", '{"score": 1}', 100),
        ("Give a score between 0.0 and 1.0.", '{"score": 0.5}', 50),
        ("Score it out of 10.", '{"score": 5}', 50),
        ("Rate from 1 to 3.", '{"score": 3}', 100),
        ("Answers have 1-5 bullet points. Rate from 0 to 100.", '{"score": 5}', 5),
        ("Rules: be strict.\nScale: 1 (bad) to 10 (good)", '{"score": 10}', 100),
    ],
)
def test_any_other_gives_one_score_on_the_scale_that_it_names(tmp_path, text, reply, score):
    (tmp_path / "judge.md").write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    result, (system, _) = judged(tmp_path, tmp_path / "judge.md", reply, "task")
    assert (result.score, system["content"]) == (score, text)


def test_it_can_be_extended_tuned_and_written_out(tmp_path):
    (tmp_path / "judge.txt").write_text("Does {prediction} answer {input}? Keep {this}.")
    keys = {"extends": tmp_path / "judge.txt", "dimensions": {"tone": "Kind?"}, "guidance": "Be strict."}
    result, (system, _) = judged(tmp_path, keys, '{"tone": 5}')
    assert result.dimensions == {"tone": 100}
    assert system["content"] == "Does ```\nb.txt\n``` answer ```\nls\n```? Keep {this}.\n\n- Be strict."
    for kind in ("world", "task"):
        rubric = load_rubric(tmp_path / "judge.txt", kind)
        (tmp_path / "copy.txt").write_text(dump_rubric(rubric))
        assert load_rubric(tmp_path / "copy.txt").hash == rubric.hash


def test_an_empty_prompt_is_refused(tmp_path):
    (tmp_path / "judge.txt").write_text("\n")
    with pytest.raises(autoprompt.InputError, match=r"judge.txt: the judge's prompt is empty"):
        load_rubric(tmp_path / "judge.txt")
