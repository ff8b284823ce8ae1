"""Functions as models, metrics and proposers."""

import asyncio
import functools
import json
import os
import threading
import time

import pytest
from click.testing import CliRunner

import autoprompt
from autoprompt import Edit, InputError
from autoprompt.cli.main import main
from tests.support import tickets
from tests.support.tickets import RULES, Recorder, experiment

pytestmark = pytest.mark.slow


def judge(messages):
    text = messages[-1]["content"]
    score = 5 if "Output to grade:\n```\nshipping" in text else 1
    return json.dumps({"scores": dict.fromkeys(("correctness", "completeness", "form"), score)})


def test_a_function_that_keeps_a_log_resumes_and_is_reused(tmp_path):
    model = Recorder()
    autoprompt.evaluate(experiment(model), tmp_path / "a", limit=50)
    assert autoprompt.evaluate(experiment(model), tmp_path / "a").usage.calls == len(model.requests) == 120
    again = autoprompt.evaluate(experiment(model), tmp_path / "b", reuse=tmp_path / "a")
    assert (again.usage.calls, again.usage.reused_calls, len(model.requests)) == (0, 120, 120)


def test_a_changed_function_is_never_answered_from_the_old_ones_calls(tmp_path):
    config = {"answer": "billing"}

    def reply(messages):
        return config["answer"]

    loaded = autoprompt.load_experiment(experiment(reply))
    first = autoprompt.evaluate(loaded, tmp_path / "a")
    config["answer"] = "nothing"
    with pytest.raises(InputError, match=r"models.world.function has changed.*`autoprompt_version` to '") as refusal:
        autoprompt.evaluate(loaded, tmp_path / "a")
    second = autoprompt.evaluate(loaded, tmp_path / "b", reuse=[first])
    assert (first.score > 0, second.score, second.usage.reused_calls) == (True, 0, 0)

    reply.autoprompt_version = str(refusal.value).split("'")[1]
    assert autoprompt.evaluate(loaded, tmp_path / "a") == first


def test_a_changed_metric_rescores_the_same_calls_and_is_not_compared(tmp_path):
    first = autoprompt.evaluate(experiment(metric=lambda sample, prediction: 0.25), tmp_path / "a")
    changed = experiment(metric=lambda sample, prediction: 0.5)
    with pytest.raises(InputError, match="the metric has changed"):
        autoprompt.evaluate(changed, tmp_path / "a")
    second = autoprompt.evaluate(changed, tmp_path / "b", reuse=[first])
    assert (first.score, second.score, second.usage.calls) == (25, 50, 0)
    with pytest.raises(InputError, match="the metric python:lambda"):
        autoprompt.compare(first, second)


def test_a_function_that_never_answered_can_be_corrected_in_place(tmp_path):
    with pytest.raises(InputError):
        autoprompt.evaluate(experiment(lambda messages: None), tmp_path)
    assert autoprompt.evaluate(experiment(), tmp_path).status == "complete"


def test_limits_hold_for_a_function(tmp_path):
    model, lock, load = Recorder(), threading.Lock(), [0, 0]

    def slow(messages):
        with lock:
            load[:] = load[0] + 1, max(load[1], load[0] + 1)
        time.sleep(0.005)
        with lock:
            load[0] -= 1
        return model(messages)

    world = {"function": slow, "concurrency": 3, "max_tokens": 5, "price": {"input": 1, "output": 1}}
    paused = autoprompt.evaluate(experiment(world, budget={"tokens": 1000}), tmp_path)
    assert paused.status == "paused" and 500 < paused.usage.tokens <= 1000
    done = autoprompt.evaluate(experiment(world, budget={}), tmp_path)
    assert (done.status, len(model.requests), load[1]) == ("complete", 120, 3)
    assert done.usage.usd == pytest.approx(done.usage.tokens / 1e6)


def test_a_passing_error_is_tried_again_and_a_lasting_one_is_no_score(tmp_path):
    failed = set()

    def flaky(messages):
        text = messages[-1]["content"]
        if text.startswith("Ticket 7:") or (text.startswith("Ticket 1") and text not in failed):
            failed.add(text)
            raise ConnectionError("no route")
        return tickets.reply(messages)

    scored = autoprompt.evaluate(experiment({"function": flaky, "retries": 1}), tmp_path).domains["custom"]
    assert (scored.unscored, scored.model_failed) == (1, 0)
    assert "ConnectionError: no route" in next(iter(scored.causes))
    assert sum(figures.samples for figures in scored.classification.classes.values()) == 119


def test_a_function_that_always_fails_stops_the_run_soon(tmp_path):
    def down(messages):
        raise RuntimeError("no key")

    with pytest.raises(InputError, match=r"models.world: the function down fails .*RuntimeError: no key"):
        autoprompt.evaluate(experiment(down), tmp_path)


def test_a_metric_replaces_the_rule_score_beside_a_judge(tmp_path):
    async def half(sample, prediction):
        return 0.5, f"Row {sample.row['input']}"

    keys = experiment(lambda messages: "shipping!", metric=half, models={"judge": judge})
    scored = autoprompt.evaluate(keys, tmp_path / "a", limit=5)
    assert (scored.score, scored.domains["custom"].rules, scored.domains["custom"].rubric) == (95, 50, 100)
    assert all(text.startswith("Row Ticket") for text in autoprompt.load_table(scored)["critique"])
    alone = autoprompt.evaluate(keys | {"objective": "metric"}, tmp_path / "b", limit=5)
    assert (alone.score, list(alone.usage.roles)) == (50, ["world"])


def test_a_proposer_is_briefed_and_meets_the_guards_of_ideas(tmp_path):
    briefings = []
    odd = "- Write {{ slot }} for Ticket 12345 and\n- the"

    def propose(briefing):
        briefings.append(briefing)
        if len(briefings) == 1:
            return [
                Edit("Parcels matter.", "parcel"),
                Edit(odd),
                Edit(" "),
                Edit("x", replaces="nobody"),
                RULES["account"],
            ]
        draft = next(edit for edit in briefing.tried if edit.text == "Parcels matter.")
        return [Edit(RULES["shipping"], replaces=draft.id)]

    model = Recorder()
    keys = experiment(model, search={"proposer": propose}, budget={"evaluations": 900})
    tuned = autoprompt.optimize(keys, tmp_path).domains["custom"]
    first, later = briefings[0], briefings[-1]
    assert (first.prompt, first.tried) == (tickets.SEED, ()) and first.room > 2
    assert [case.score for case in first.cases] == sorted(case.score for case in first.cases)
    assert {(case.score, case.critique[:8]) for case in first.cases} == {(0, "Expected"), (100, "")}
    assert RULES["account"] in later.prompt and later.tried[0].effect > 0
    assert {edit.text: edit.when for edit in later.tried if edit.when} == {"Parcels matter.": ("parcel",)}
    assert all(edit.in_prompt == (edit.text in later.prompt) for edit in later.tried)
    assert [refusal.reason[:11] for refusal in tuned.refused[:2]] == ["it replaces", "its text is"]
    systems = [messages[0]["content"] for messages in model.requests]
    assert any(odd in text for text in systems)
    assert not any("Parcels matter." in text and RULES["shipping"] in text for text in systems)
    assert tuned.score == 100


def test_sweeps_take_functions_and_give_them_their_settings(tmp_path):
    def careful(messages, temperature):
        text = messages[-1]["content"]
        return next(team for team, word in tickets.WORDS.items() if word in text) if temperature == 0 else ""

    def careless(messages, temperature=1):
        return "billing"

    swept = {"models": [careless, {"function": careful, "temperature": 1}], "temperature": [0, 1]}
    keys = experiment(careless, sweep=swept)
    result = autoprompt.sweep(keys, tmp_path)
    assert result.studies["custom"].winner.params == {"model": "careful", "temperature": 0}
    assert (result.domains["custom"].score, result.domains["custom"].prompt) == (100, tickets.SEED)
    with autoprompt.Simulator(result, experiment=keys) as simulator:
        assert simulator.step("My parcel") == "shipping"
    with pytest.raises(InputError, match=r"Python function careful.*`experiment=`"):
        autoprompt.Simulator(result)


def test_the_reward_is_the_metric(tmp_path):
    keys = experiment(metric=lambda sample, prediction: 1 if prediction == sample.row["output"] else 0.2)
    run = autoprompt.evaluate(keys, tmp_path / "run", limit=3)
    assert CliRunner().invoke(main, ["export", "rl", str(tmp_path / "run"), "-o", str(tmp_path / "rl")]).exit_code == 0
    row = next(row for row in map(json.loads, (tmp_path / "rl").open()) if "parcel" in row["prompt"][1]["content"])
    completions = ["shipping", "<think>Hm.</think> shipping", "<predicted_observation>shipping", "<think>Hm"]
    truths = [row["reward_model"]] * 4
    for source, other in ((keys, None), (run, keys)):
        with autoprompt.Reward(source, experiment=other) as reward:
            assert reward(completions, truths) == [25, 25, 5, 0]
    with autoprompt.Reward(keys | {"models": {"judge": judge}}) as reward:
        assert reward(["shipping!", "x"], truths[:2]) == pytest.approx([0.9 * 25 + 0.5, 0.9 * 5 + 0.5])
    with pytest.raises(InputError, match="metric was the Python function lambda"):
        autoprompt.Reward(run)


def test_check_tries_a_function_and_prices_the_run():
    model = Recorder()
    checked = autoprompt.check(experiment(model))
    assert (len(model.requests), checked.usd, [cost.role for cost in checked.costs]) == (1, None, ["world"])
    with pytest.raises(InputError, match="metric: lambda returned 50"):
        autoprompt.check(experiment(metric=lambda sample, prediction: 50))


def test_workers_get_the_functions_and_the_data(tmp_path):
    def slow(messages):
        time.sleep(0.05)
        (tmp_path / f"pid-{os.getpid()}").touch()
        return tickets.reply(messages)

    alone = autoprompt.optimize(experiment(), tmp_path / "a")
    shared = autoprompt.optimize(experiment({"function": slow, "concurrency": 1}), tmp_path / "b", workers=2)
    assert shared.domains == alone.domains and len(list(tmp_path.glob("pid-*"))) == 2
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to another process"):
        autoprompt.optimize(experiment(lambda messages: str(lock)), tmp_path / "c", workers=2)


def test_a_judge_is_examined_and_tuned_from_python(tmp_path):
    def strict(messages):
        shown = messages[-1]["content"].split("```")
        wrong = "Compare exactly." in messages[0]["content"] and shown[-4] != shown[-2]
        return json.dumps({"scores": {"right": 1 if wrong else 5}, "choice": "A"})

    keys = {
        "data": tickets.rows(),
        "kind": "task",
        "rubric": {"dimensions": {"right": "Is it the right team?"}},
        "models": {"judge": strict},
        "search": {"proposer": lambda briefing: ["Compare exactly."]},
        "calibration": {"cases": 15},
        "budget": {"evaluations": 1200},
        "tracking": {"mlflow": False},
    }
    assert not autoprompt.calibrate(keys, tmp_path / "card").fit
    tuned = autoprompt.tune_rubric(keys, tmp_path / "tuned").domains["custom"]
    assert [edit.state for edit in tuned.edits] == ["kept"] and tuned.gain > 0
    again = keys | {"rubric": tmp_path / "tuned" / tuned.rubric_file}
    assert autoprompt.calibrate(again, tmp_path / "again").cards[0].rubric_hash == tuned.rubric_hash


def test_a_metric_that_blocks_or_needs_its_own_loop_gets_threads(tmp_path):
    threads = set()

    def slow(sample, prediction):
        threads.add(threading.get_ident())
        return asyncio.run(asyncio.sleep(0.03, True))

    assert autoprompt.evaluate(experiment(metric=slow), tmp_path, limit=20).score == 100
    assert len(threads) > 2


def test_a_value_that_someone_else_changes_during_a_run_makes_a_new_version(tmp_path, caplog):
    answer = "billing"

    def metric(sample, prediction):
        nonlocal answer
        answer = "shipping"
        return True

    keys = experiment(lambda messages: answer, metric=metric)
    first = autoprompt.evaluate(keys, tmp_path / "a", limit=3)
    assert "lambda, or a value that it reads, was changed during the run" in caplog.text
    assert autoprompt.evaluate(keys, tmp_path / "b", limit=3, reuse=first).usage.reused_calls == 0


def test_a_metrics_helper_is_loaded_again_once_it_is_edited(tmp_path):
    (tmp_path / "mine.py").write_text("import my_share\ndef score(sample, prediction): return my_share.SHARE")
    for share in (0.5, 0.25):
        (tmp_path / "my_share.py").write_text(f"SHARE = {share}")
        keys = experiment(metric=f"{tmp_path}/mine.py:score")
        assert autoprompt.evaluate(keys, tmp_path / str(share), limit=3).score == 100 * share


def test_a_received_run_names_neither_a_text_of_ours_as_its_rubric_nor_a_download(tmp_path):
    run = tmp_path / "run"
    autoprompt.evaluate(experiment(), run, limit=3)
    (run / "inputs.jsonl.gz").unlink()
    (tmp_path / "private.txt").write_text("My notes.")
    manifest = json.loads((run / "manifest.json").read_text())
    # No such name can be fetched, even if the refusal were to fail.
    manifest["experiment"] |= {"rubric": str(tmp_path / "private.txt"), "data": ["hf://datasets/alone"]}
    (run / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="would send its judge a rubric that it was not run with"):
        autoprompt.Reward(run)
    with pytest.raises(InputError, match="would download hf://datasets/alone"):
        autoprompt.load_prompt(run)


def test_a_wrapper_does_not_inherit_a_declared_version(tmp_path):
    def base(messages):
        return "billing"

    base.autoprompt_version = "1"
    autoprompt.evaluate(experiment(base), tmp_path, limit=3)
    with pytest.raises(InputError, match="has changed"):
        autoprompt.evaluate(experiment(functools.wraps(base)(lambda messages: "other")), tmp_path, limit=3)
