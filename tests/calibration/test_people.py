"""From drawing predictions to a judge that agrees with people."""

import json
import random
import shutil
from statistics import fmean

import pytest

from autoprompt import InputError, calibrate, check, draw_labels, evaluate, load_table, optimize, show, tune_rubric
from autoprompt.scoring.rubric import load_rubric
from tests.support import labelling, world
from tests.support.cli import invoke
from tests.support.labelling import STRICT, fill, person, rows_of, with_note
from tests.support.planted_judges import queue_experiment
from tests.support.planted_judges import respond as planted
from tests.support.server import ScriptedServer

pytestmark = pytest.mark.slow

RECORDS = world.trajectories(70, turns=2)
LENIENT = {"judge": {"model": "lenient"}}


@pytest.fixture
def server():
    with ScriptedServer(labelling.respond) as running:
        yield running


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluated")
    with ScriptedServer(labelling.respond) as server:
        return evaluate(world.write_experiment(folder, server.url, records=RECORDS, models=LENIENT), folder / "run")


def experiment(folder, server, labels, *, roles=("judge",), search=None, **calibration):
    calibration = {"labels": labels, "cases": 2} | calibration
    keys = {"models": LENIENT, "search": search or {}, "calibration": calibration}
    return world.write_experiment(folder, server.url, records=RECORDS, roles=roles, **keys)


def test_a_draw_is_blind_outside_the_test_and_partly_at_random(run, tmp_path):
    drawn = draw_labels(run, tmp_path / "cases.csv", 30)
    rows = rows_of(tmp_path / "cases.csv")
    splits = {row.sample: row.split for row in show(run).samples}
    assert len({row["sample"] for row in rows}) == 30 and {splits[row["sample"]] for row in rows} == {
        "train",
        "validation",
    }
    assert drawn.available == sum(split != "test" for split in splits.values())
    assert [float(row["chance"]) for row in rows if row["chance"]] == pytest.approx(
        [10 / drawn.available] * 10, abs=1e-5
    )
    table = load_table(run).set_index("sample")
    apart = [[abs(table.rubric - table.rules)[r["sample"]] for r in rows if bool(r["chance"]) == own] for own in (0, 1)]
    assert fmean(apart[0]) > fmean(apart[1])
    assert {row[name] for row in rows for name in ("score", "note", *world.DIMENSIONS)} == {""}
    assert not any(word in (tmp_path / "cases.csv").read_text() for word in ("seed", "reads like", "lenient"))


def test_a_second_draw_skips_what_is_labelled_and_overwrites_nothing(run, tmp_path):
    first = tmp_path / "a.csv"
    assert invoke("rubric", "label", run.__fspath__(), "-n", 20, "-o", first).exit_code == 0
    labelled = fill(first).read_bytes()
    with pytest.raises(InputError, match="may hold someone's labels"):
        draw_labels(run, first)
    draw_labels(run, tmp_path / "b.csv", 1000, skip=first)
    assert first.read_bytes() == labelled
    assert not {row["case"] for row in rows_of(first)} & {row["case"] for row in rows_of(tmp_path / "b.csv")}


@pytest.mark.parametrize("text", ["=1+1", "-rw-r--r-- 1 a", "'quoted", '"a",\r\nb;\tü', "@x\n\n+y"])
def test_a_prediction_stays_text_in_the_sheet_and_comes_back_whole(tmp_path, text):
    shown = []

    def judge(messages):
        shown.append(messages[1]["content"])
        return json.dumps(dict.fromkeys(world.DIMENSIONS, 3))

    keys = {"data": world.trajectories(6, turns=1), "prompt": "{# turns: plain #}x", "tracking": {"mlflow": False}}
    evaluate(keys | {"models": {"world": lambda messages: text}, "objective": "rules"}, tmp_path / "run")
    draw_labels(tmp_path / "run", sheet := tmp_path / "cases.csv", 2)
    assert not any(row["prediction"].startswith(tuple("=+-@")) for row in rows_of(sheet))
    options = {"models": {"judge": judge}, "calibration": {"labels": fill(sheet), "cases": 1}}
    result = calibrate(keys | options, tmp_path / "card")
    assert not any("no longer" in warning for warning in result.warnings)
    assert any(f"```\n{text.replace(chr(13), '')}\n```" in request for request in shown)


def test_the_card_has_the_ceiling_the_dimensions_and_the_disagreements(run, tmp_path, server):
    draw_labels(run, sheet := tmp_path / "cases.csv", 45)
    luck = random.Random(0)
    fill(sheet, lambda row: with_note(row) | {"factuality": person(row["prediction"])}, tmp_path / "ana.csv")
    fill(sheet, lambda row: {"score": 3 if luck.random() < 0.2 else person(row["prediction"])}, tmp_path / "bo.csv")
    (card,) = calibrate(experiment(tmp_path, server, ["ana.csv", "bo.csv"]), tmp_path / "card").cards
    scores = card.human_scores
    assert scores.kappa.cases == 90 and scores.kappa.value < 0.3 and 0.7 < scores.ceiling.kappa.value < 1
    assert scores.at_random.bias.value > 0 and scores.at_random.kappa.cases == 30
    assert list(card.human_dimensions) == ["factuality"] and card.human_dimensions["factuality"].ceiling is None
    worst = card.disagreements[0]
    assert (worst.gap, worst.judge_scores, worst.judge_reasoning) == (75, (4,), ("It reads like a 4.",))
    assert [(each.rater, each.note) for each in worst.people] == [("ana", "oops is wrong"), ("bo", "")]
    for file in ("report.html", "summary.txt"):
        text = (tmp_path / "card" / file).read_text()
        assert "oops is wrong" in text and "It reads like a 4." in text and "ceiling" in text


def test_labels_of_the_test_split_count_and_stay_out_of_sight(run, tmp_path, server):
    table, splits = load_table(run), {row.sample: row.split for row in show(run).samples}
    rows = [{"sample": r.sample, "prediction": r.prediction, "score": person(r.prediction)} for r in table.itertuples()]
    world.write_lines(tmp_path / "all.jsonl", rows)
    (card,) = calibrate(experiment(tmp_path, server, "all.jsonl"), tmp_path / "card").cards
    assert card.human_scores.kappa.cases == len(rows)
    assert len(card.disagreements) == 10 and "test" not in {splits[each.sample] for each in card.disagreements}


@pytest.mark.parametrize("source", ["agent", "demonstration"])
def test_tuning_learns_from_notes_or_examples_and_is_judged_on_held_out_labels(run, tmp_path, server, source):
    draw_labels(run, tmp_path / "cases.csv", 1000)
    fill(tmp_path / "cases.csv", with_note)
    by_agent = source == "agent"
    options = {"roles": ("judge", "optimizer") if by_agent else ("judge",), "tune_for": "labels"}
    file = experiment(tmp_path, server, "cases.csv", search={"demonstrations": {"fixed": 2 - 2 * by_agent}}, **options)
    result = tune_rubric(file, tmp_path / "tuned")
    tuned = result.domains["terminal"]
    assert (tuned.verdict, tuned.score, result.tuned_for) == ("improved", 100, "labels") and tuned.baseline < 75
    assert {edit.source for edit in tuned.edits if edit.state == "kept"} == {source}
    rubric = load_rubric(tmp_path / "tuned" / tuned.rubric_file)
    assert rubric.hash == tuned.rubric_hash and (STRICT in rubric.guidance, bool(rubric.examples)) == (
        by_agent,
        not by_agent,
    )

    # The verdict's calls are the last, and nothing before them has met their cases.
    texts = [str(body["messages"]) for body in server.requests]
    start = next(n for n, text in enumerate(texts) if "oops" in text and n >= len(texts) - 2 * tuned.samples)
    held_out = {labelling.block(body, "Predicted observation") for body in server.requests[start:]}
    assert len(held_out) > 15 and not any(case in text for case in held_out for text in texts[: -2 * tuned.samples])
    assert result.usage.evaluations <= 400 and tune_rubric(tmp_path / "tuned", replay=True) == result
    assert check(file, command="tune").evaluations <= 400


def test_preferences_on_a_task_with_no_expected_outputs(tmp_path):
    def judge(messages):
        is_taught = STRICT in messages[0]["content"]
        return json.dumps(
            dict.fromkeys(
                ("correctness", "completeness", "form"), 2 if is_taught == ("oops" in messages[1]["content"]) else 4
            )
        )

    data = [{"id": f"q{n}", "input": f"Question {n}"} for n in range(60)]
    pairs = [
        {"id": f"q{n}", "turn": 1, "prediction_a": "oops", "prediction_b": "fine", "preference": "b"} for n in range(60)
    ]
    for pair in pairs[::2]:
        pair |= {"prediction_a": "fine", "prediction_b": "oops", "preference": "a"}
    keys = {
        "kind": "task",
        "data": data,
        "prompt": "Answer.",
        "models": {"judge": judge},
        "tracking": {"mlflow": False},
    }
    keys["calibration"] = {"labels": world.write_lines(tmp_path / "pairs.jsonl", pairs), "tune_for": "labels"}
    assert calibrate(keys, tmp_path / "before").faults == ("disagrees_with_people",)
    critiques = []
    search = {
        "ideas": [STRICT],
        "proposer": lambda briefing: critiques.extend(c.critique for c in briefing.cases) or [],
    }
    tuned = tune_rubric(keys | {"search": search}, tmp_path / "tuned").domains["custom"]
    assert "gave the one above 4 of 5, and the other 2 of 5" in critiques[0]  # the scale that a rule must use
    assert (tuned.verdict, tuned.baseline, tuned.score) == ("improved", 0, 100)
    assert calibrate(keys | {"rubric": tmp_path / "tuned" / tuned.rubric_file}, tmp_path / "after").fit


def test_a_rubric_that_comes_closer_by_scoring_all_alike_is_not_recommended(tmp_path):
    def judge(messages):
        score = 3 if "Give 3" in messages[0]["content"] else 1 + int(messages[1]["content"].split("worth ")[1][0])
        return json.dumps(dict.fromkeys(("correctness", "completeness", "form"), score))

    scores = [2, 3, 3, 4] * 30
    rows = [{"id": f"q{n}", "turn": 1, "prediction": f"worth {own}", "score": own} for n, own in enumerate(scores)]
    keys = {"kind": "task", "data": [{"id": row["id"], "input": row["id"]} for row in rows], "prompt": "Answer."}
    keys |= {"models": {"judge": judge}, "tracking": {"mlflow": False}}
    keys["search"] = {"ideas": ["Give 3 unless you are certain."], "demonstrations": {"fixed": 0}}
    keys["calibration"] = {"labels": world.write_lines(tmp_path / "labels.jsonl", rows), "tune_for": "labels"}
    result = tune_rubric(keys, tmp_path / "tuned")
    tuned = result.domains["custom"]
    assert (tuned.verdict, tuned.recommended) == ("improved", "seed") and tuned.kappa[1] == pytest.approx(0)
    assert "kappa with people fell" in result.warnings[-1]


@pytest.mark.parametrize(("count", "held_out"), [(10, 4), (20, 10)])
def test_twenty_labels_can_prove_a_gain_and_fewer_are_warned_of(run, tmp_path, server, count, held_out):
    draw_labels(run, tmp_path / "cases.csv", count, random_share=0)
    file = experiment(
        tmp_path, server, str(fill(tmp_path / "cases.csv")), search={"ideas": [STRICT]}, tune_for="labels"
    )
    result = tune_rubric(file, tmp_path / "tuned")
    assert result.domains["terminal"].trajectories == held_out
    assert any("no gain can be proven" in warning for warning in result.warnings) == (held_out < 10)


@pytest.mark.parametrize(("cheap", "answer"), [("sound", "yes"), ("number-blind", "no")])
def test_will_the_cheaper_judge_do(tmp_path, cheap, answer):
    with ScriptedServer(lambda body: planted(body | {"model": body["model"].removeprefix("cheap-")})) as server:
        keys = json.loads(queue_experiment(tmp_path, server.url, [f"cheap-{cheap}", "sound"]).read_text())
        for judge, price in zip(keys["models"]["judge"], (0.1, 2), strict=True):
            judge["price"] = {"input": price, "cached_input": price, "output": price}
        result = calibrate(keys | {"data": tmp_path / "data.jsonl"}, tmp_path / "card")
    (pair,), calls = result.judge_pairs, result.cards[1].calls
    assert (pair.cheaper, pair.will_do) == (f"cheap-{cheap}", answer) and "A thousand judgements" in pair.recommendation
    assert pair.usd_per_thousand[1] == pytest.approx(2e-6 * calls.tokens / calls.judgements * 1000)
    assert (pair.accuracy_difference.value < 0) == (answer == "no")
    assert pair.recommendation in (tmp_path / "card" / "report.html").read_text()


def test_a_search_warns_of_a_judge_with_no_card_or_an_unfit_one(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with ScriptedServer(planted) as server:

        def about_cards(judge, **keys):
            file = queue_experiment(tmp_path, server.url, judge, others={"world": "world"}, **keys)
            shutil.rmtree(tmp_path / "run", ignore_errors=True)
            options = json.loads(file.read_text()) | {
                "data": tmp_path / "data.jsonl",
                "search": {"ideas": ["Be exact."]},
            }
            return [text for text in optimize(options, tmp_path / "run", test=False).warnings if "report card" in text]

        assert "has no report card" in about_cards("sound")[0] and about_cards("sound", objective="rules") == []
        calibrate(queue_experiment(tmp_path, server.url, ["constant", "sound"]), tmp_path / "cards")
        assert about_cards("sound") == [] and "not fit" in about_cards("constant")[0]
        assert "has no report card" in about_cards("sound", rubric="terminal")[0]
