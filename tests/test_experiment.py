import gzip

import numpy
import pandas
import pytest

from autoprompt import InputError, load_experiment

TEXT = "data: data/é.jsonl\nmodels:\n  world: {model: m, base_url: 'http://localhost:1/v1'}\nseed: 3\n"


def load(tmp_path, content):
    (tmp_path / "mine.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_experiment(tmp_path / "mine.yaml")


def test_paths_are_relative_to_the_file_and_names_stay_names(tmp_path):
    experiment = load(tmp_path, TEXT + "template: {Terminal: prompts/a.txt, web: web}\nsearch:\n")
    assert experiment.name == "mine"
    assert experiment.data == (tmp_path / "data" / "é.jsonl",)
    assert experiment.template_for("terminal") == str(tmp_path / "prompts" / "a.txt")
    assert (experiment.template_for("web"), experiment.template_for("os")) == ("web", None)
    assert experiment.search.rounds == 10


@pytest.mark.parametrize(
    "saved",
    [TEXT.encode("utf-8-sig"), TEXT.encode("utf-16"), TEXT.replace("\n", "\r\n\r\n"), gzip.compress(TEXT.encode())],
    ids=["bom", "utf-16", "crlf", "gzip"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    assert load(tmp_path, saved) == load(tmp_path, TEXT)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEXT + "budgett: {}", r"mine.yaml:5: budgett: unknown key. Did you mean 'budget'\?"),
        (TEXT + "search:\n  round: 3", r"mine.yaml:6: search.round: unknown key. Did you mean 'rounds'\?"),
        ("data: a\nmodels:\n  judge: {modle: x}", r":3: models.judge.modle: unknown key. Did you mean 'model'"),
        ("data: {train: a, validation: b}", r":1: data.test: this key is required"),
        ("seed: 1", r"data: this key is required"),
        (TEXT + "objective: best", r":5: objective: .*'rubric', 'rules' or 'hybrid', not 'best'"),
        (TEXT + "budget: {evaluations: -1}", r":5: budget.evaluations: .*greater than 0"),
        (TEXT + "split: {train: 0.5, validation: 0.5, test: 0.5}", r":5: split: .*add up to 1.5"),
        ("data: a\nmodels: {world: gpt}", r":2: models.world: expected 'key: value' pairs here, not 'gpt'"),
        (TEXT + "seed: 4", r":5: .*'seed' is given twice"),
        ("data: a\nmodels:\n\tworld: x", r":3: not valid YAML.*Indent with spaces"),
        (TEXT + "search:\n  ideas:\n  - Errors: print them.", r":7: search.ideas.0: .*Put it in quotes"),
        (TEXT + "name: no", r":5: name: .*Put it in quotes"),
        (TEXT + "template: " + "You are a terminal " * 20, r":5: template: .*not the text itself"),
        (TEXT + "rubric: {dimensions: [accuracy, shape]}", r":5: rubric.dimensions: give each name its question"),
        ("extends: mcp\nweights: {factuality: 3}", r":1: this is a rubric, not an experiment.*under `rubric`"),
        ("name: mine\ndimensions: {right: Is it right}", r":1: this is a rubric"),
        ("", "expected lines of 'key: value'"),
    ],
)
def test_a_fault_is_named_by_line_and_key(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


@pytest.mark.parametrize("name", ["2025-03-01", "2025-13-01"])
def test_a_date_stays_text(tmp_path, name):
    assert load(tmp_path, f"{TEXT}name: {name}").name == name


def test_a_file_may_begin_with_a_tilde(tmp_path):
    assert load(tmp_path, "data: ~old.jsonl").data == (tmp_path / "~old.jsonl",)
    assert load(tmp_path, "data: d\njudging: {verifiers: ~old.py:f}").judging.verifiers == (f"{tmp_path}/~old.py:f",)


ROWS = [{"sample": "a:1", "score": 4}]


@pytest.mark.parametrize("key", ["labels", "predictions"])
@pytest.mark.parametrize("rows", [ROWS, ROWS[0], pandas.DataFrame(ROWS), ["a.csv", pandas.DataFrame(ROWS)]])
def test_rows_in_place_of_a_file_are_refused(key, rows):
    with pytest.raises(InputError, match=rf"calibration.{key}: .*Write them to a file"):
        load_experiment({"data": "d", "calibration": {key: rows}})


def test_a_range_or_an_array_is_a_list():
    space = {"demonstrations": range(2), "temperature": numpy.linspace(0, 1, 3)}
    sweep = load_experiment({"data": "d", "sweep": space}).sweep
    assert (sweep.demonstrations, sweep.temperature) == ((0, 1), (0, 0.5, 1))


def test_a_domain_may_be_called_like_a_rubrics_key():
    assert load_experiment({"data": "d", "rubric": {"dimensions": "web"}}).rubric_for("dimensions") == "web"
