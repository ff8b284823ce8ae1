import json
import shutil

import pytest

from autoprompt import InputError, evaluate, load_result, load_table, optimize, show, sweep
from tests.support import planted_gains, stored_runs, world
from tests.support.cli import invoke
from tests.support.server import Answer, ScriptedServer
from tests.support.sweeps import SPACE, write_sweep
from tests.support.world import HARMFUL, HELPFUL, requests_to, write_experiment

pytestmark = pytest.mark.slow


def thinking(body):
    if body["model"] == "judge":
        return f"A long analysis, which no critique holds.\n{world.judge(body)}"
    return Answer(world.world(body), reasoning="Let me think.") if body["model"] == "world" else world.respond(body)


@pytest.fixture(scope="module")
def sealed(tmp_path_factory):
    """A search whose test is sealed, with the requests that it sent."""
    folder = tmp_path_factory.mktemp("sealed")
    with ScriptedServer(thinking) as server:
        experiment = write_experiment(folder, server.url, roles=("world", "judge", "optimizer"))
        optimize(experiment, folder / "run", test=False)
    return folder / "run", server


def sent(server, model):
    return {json.dumps(body["messages"]) for body in requests_to(server, model)}


def shown_requests(run):
    listed = show(run).samples
    return [prediction for row in listed for prediction in show(run, row.sample).predictions]


def test_a_sealed_run_lists_train_and_validation_with_the_lowest_first(sealed):
    run, _ = sealed
    listed = show(run)
    assert {row.split for row in listed.samples} == {"train", "validation"} and listed.sealed > 0
    assert [row.score for row in listed.samples] == sorted(row.score for row in listed.samples)
    assert sum(row.predictions for row in listed.samples) == load_result(run).usage.evaluations


def test_the_messages_are_exactly_those_that_were_sent(sealed):
    run, server = sealed
    predictions = shown_requests(run)
    assert {json.dumps(each.messages) for each in predictions} == sent(server, "world")
    assert {json.dumps(call.messages) for each in predictions for call in each.judgements} == sent(server, "judge")


def test_a_sample_has_its_history_reasoning_analysis_and_findings(sealed):
    run, _ = sealed
    row = next(row for row in show(run, prompt="seed", below=50).samples if row.turn == 3)
    sample = show(run, row.label, prompt="seed")
    (record,) = [each for each in world.trajectories() if each["id"] == row.trajectory]
    assert [turn.model_dump() for turn in sample.history] == record["turns"][:2]
    first = sample.predictions[0]
    assert (first.prediction, first.reasoning) == ("WRONG", "Let me think.")
    assert first.judgements[0].reply.startswith("A long analysis")
    assert first.rules < 100 and any(finding.score < 100 for finding in first.findings)
    printed = invoke("show", run, row.sample, "--prompt", "seed").stdout
    for text in ("You are a terminal.", "Let me think.", "A long analysis", record["turns"][0]["action"]):
        assert text in printed


def test_filters(sealed):
    run, _ = sealed
    ids = {edit.text: edit.id for edit in load_result(run).domains["terminal"].edits}
    assert {row.kind for row in show(run, kind="upper").samples} == {"upper"}
    assert all(row.score < 60 for row in show(run, with_edits=[ids[HARMFUL]]).samples)
    helped = show(run, kind="upper", with_edits=ids[HELPFUL["upper"]], without_edits=ids[HARMFUL])
    assert {row.score for row in helped.samples} == {100}
    row = helped.samples[0]
    assert row.sample in [found.sample for found in show(run, find=row.label.upper()).samples]
    few = json.loads(invoke("show", run, "--json", "--limit", 2, "--split", "validation").stdout)
    assert len(few["samples"]) == 2 < few["matching"] and few["samples"][0]["sample"]


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        ({"sample": "nowhere:1"}, "Give an id"),
        ({"with_edits": ["abc"]}, "Give an id"),
        ({"domain": "termnal"}, "Did you mean 'terminal'"),
        ({"split": "valid"}, "Did you mean 'validation'"),
        ({"kind": "uper"}, "Did you mean 'upper'"),
        ({"below": "low"}, "Give a number"),
    ],
)
def test_a_mistyped_name_is_refused(sealed, arguments, cure):
    with pytest.raises(InputError, match=cure):
        show(sealed[0], **arguments)


def test_a_sealed_test_stays_sealed(sealed):
    run, _ = sealed
    experiment = run.parent / "experiment.yaml"
    hidden = show(experiment, split="test").samples[0]
    assert show(run, split="test").samples == () and show(run, find=hidden.action).samples == ()
    assert "test" not in {row.split for row in show(experiment).samples}
    for source, split in ((run, None), (run, "test"), (experiment, None)):
        with pytest.raises(InputError, match="sealed"):
            show(source, hidden.sample, split=split)
    assert hidden.action not in (run / "report.html").read_text()


def test_an_experiment_shows_the_request_that_a_run_then_sends(tmp_path, server):
    experiment = write_experiment(tmp_path, server.url, records=world.trajectories(6), objective="rules")
    row = show(experiment).samples[-1]
    (unsent,) = json.loads(invoke("show", experiment, row.sample, "--json").stdout)["predictions"]
    assert server.requests == [] and unsent["reply"] is None
    evaluate(experiment, tmp_path / "run")
    assert json.dumps(unsent["messages"]) in sent(server, "world")


def test_a_moved_run_shows_the_same_and_one_without_its_ledger_says_so(sealed, tmp_path):
    run, _ = sealed
    moved, name = shutil.copytree(run, tmp_path / "moved"), show(run).samples[0].sample
    assert show(moved, name) == show(run, name)
    (moved / "ledger.sqlite").unlink()
    assert show(moved, name).predictions[0].messages == show(run, name).predictions[0].messages
    assert "The ledger has no reply" in invoke("show", moved, name).stdout


def test_a_sweep_and_a_free_running_evaluation_show_what_they_sent(tmp_path, server):
    sweep(write_sweep(tmp_path / "a", server.url, SPACE | {"temperature": [0, 1]}), tmp_path / "swept")
    predictions = shown_requests(tmp_path / "swept")
    assert {json.dumps(each.messages) for each in predictions} == sent(server, "world")
    assert all(each.reply for each in predictions) and {each.part for each in predictions} == {"sweep", "test"}

    server.requests.clear()
    experiment = write_experiment(tmp_path, server.url, records=world.trajectories(4), objective="rules")
    evaluate(experiment, tmp_path / "free", free_running=True)
    assert {json.dumps(each.messages) for each in shown_requests(tmp_path / "free")} == sent(server, "world")


@pytest.mark.parametrize("stored", stored_runs.FORMATS)
@pytest.mark.parametrize("kind", ["evaluate", "optimize", "styles", "sweep"])
def test_stored_runs_open(tmp_path, stored, kind):
    run = stored_runs.copy_project(stored, kind, tmp_path) / "finished"
    assert invoke("trust", run).exit_code == 0
    prediction = show(run, show(run).samples[0].sample).predictions[0]
    assert prediction.reply is not None and prediction.messages


def test_a_listed_tool_call_shows_its_arguments_alone(tmp_path, server):
    turns = [{"action": {"name": "tide", "arguments": {"day": 3}}, "observation": "4.1 m"}]
    records = [{"turns": turns, "initial_state": f"Port {n}"} for n in range(6)]
    listed = invoke("show", write_experiment(tmp_path, server.url, records=records, objective="rules")).stdout
    assert '{"day": 3}' in listed and "}}" not in listed


def test_a_search_says_what_its_scores_are_and_how_to_see_the_best_prompt_fail(sealed, tmp_path, server):
    run, _ = sealed
    printed = invoke("show", run, "--split", "validation").stdout
    assert "the mean of its predictions" in printed and "--with ID" in printed
    assert f"export prompt {run} -o best.md.j2 --force" in printed and "evaluate COPY --split validation" in printed
    assert invoke("export", "prompt", run, "-o", tmp_path / "best.md.j2", "--force").exit_code == 0
    copy = write_experiment(tmp_path, server.url, template="best.md.j2")
    own = show(evaluate(copy, tmp_path / "new", split="validation"))
    searched = show(run, split="validation").samples
    assert not own.note and {row.sample for row in own.samples} >= {row.sample for row in searched}


def test_a_best_prompt_that_was_never_run_is_explained(tmp_path):
    keys = planted_gains.experiment(planted_gains.PlantedModel(planted_gains.steady(5), wins_search=False))
    with pytest.raises(InputError, match=r"(?s)'best'.*mixes of edits.*--split validation"):
        show(optimize(keys, tmp_path, test=False), prompt="best")


def test_a_sealed_searchs_samples_reach_a_dataframe_and_display_briefly(sealed, caplog):
    run, _ = sealed
    assert load_table(run, "samples").empty and "to_pandas()" in caplog.text
    listed = show(run)
    assert list(listed.to_pandas().score) == [row.score for row in listed.samples]
    assert "score" in show(run, split="test").to_pandas()
    for shown in (listed, show(run, listed.samples[0].sample)):
        assert listed.samples[0].sample in shown._repr_html_() and len(shown._repr_html_()) < 5000
