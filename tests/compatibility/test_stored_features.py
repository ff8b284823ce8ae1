"""Runs that use what format 2 added, made by `record_features.py` under its release. Never edit them."""

import pytest

import autoprompt
from tests.compatibility.record_features import FEATURES
from tests.support import tickets, world
from tests.support.server import ScriptedServer
from tests.support.stored_runs import contents, copy_project, holds, saved

pytestmark = pytest.mark.slow

STORED = "format-2-features"
every_feature = pytest.mark.parametrize("name", FEATURES)


@every_feature
def test_a_finished_run_opens_and_restores_its_result_with_no_call(tmp_path, server, name):
    project = copy_project(STORED, name, tmp_path, server.url)
    run, result = project / "finished", saved(project / "finished")
    before = contents(run)
    del before["manifest.json"], before["result.json"]
    assert holds(FEATURES[name].run(project, "finished").model_dump(mode="json"), result)
    (run / "result.json").unlink()
    assert holds(FEATURES[name].run(project, "finished", replay=True).model_dump(mode="json"), result)
    assert before.items() <= contents(run).items()
    assert autoprompt.report(run).is_file() and not server.requests


@every_feature
def test_a_paused_run_goes_on_and_pays_for_no_call_twice(tmp_path, name):
    with ScriptedServer(FEATURES[name].respond) as server:
        project = copy_project(STORED, name, tmp_path, server.url)
        paid = saved(project / "stopped")["usage"]["calls"]
        result = FEATURES[name].run(project, "stopped")
    assert result.status == "complete"
    assert paid and server.requests and result.usage.calls == paid + len(server.requests)
    assert result.usage.calls < 1.25 * saved(project / "finished")["usage"]["calls"]


@pytest.mark.parametrize("name", ["task", "notes", "steered"])
def test_the_requests_of_a_stored_test_are_written_again_byte_for_byte(tmp_path, name):
    run = copy_project(STORED, name, tmp_path) / "finished"
    sample = autoprompt.show(run, split="test").samples[0].sample
    predictions = autoprompt.show(run, sample).predictions
    # The reply is found in the ledger by the hash of the request.
    assert len(predictions) >= 2 and all(prediction.reply for prediction in predictions)


def test_a_stored_prompt_is_deployed_as_it_was_tested(tmp_path):
    task = autoprompt.load_prompt(copy_project(STORED, "task", tmp_path) / "finished")
    assert tickets.reply(task.messages("help with my parcel")) == "shipping"
    notes = autoprompt.load_prompt(copy_project(STORED, "notes", tmp_path) / "finished")
    system, user = notes.messages("upper abc")
    assert system["content"].strip() == world.SEED_PROMPT and world.HELPFUL["upper"] in user["content"]


def test_a_search_goes_on_from_a_stored_one_with_its_choices(tmp_path):
    with ScriptedServer(world.respond) as server:
        project = copy_project(STORED, "steered", tmp_path, server.url)
        result = FEATURES["steered"].run(project, "next", from_run=project / "finished", test=False)
    prompt = result.domains["terminal"].prompt
    assert world.IDLE in prompt and world.HARMFUL not in prompt


def test_a_stored_audit_still_overturns_its_run_and_its_labels_still_read(tmp_path):
    project = copy_project(STORED, "audited", tmp_path)
    assert "overturn" in autoprompt.report(project / "finished", tmp_path / "summary.md").read_text()
    again = autoprompt.audit(project / "finished", project / "audit.csv")
    assert again.overturned
