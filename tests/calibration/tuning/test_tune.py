import json

import pytest
from click.testing import CliRunner

from autoprompt.calibration.perturbations import texts
from autoprompt.calibration.tuning.command import tune_rubric
from autoprompt.cli.main import main
from autoprompt.data.splits import load_splits
from autoprompt.errors import InputError
from autoprompt.experiment import load_experiment
from autoprompt.scoring.rubric import load_rubric
from tests.support.planted_judges import BE_KIND, CHECK_VALUES, queue_experiment, queue_trajectories, respond
from tests.support.server import ScriptedServer
from tests.support.world import proposal, requests_to

pytestmark = pytest.mark.slow

IDEAS = {"ideas": [CHECK_VALUES, BE_KIND]}


def experiment_for(folder, server, **keys):
    keys = {"search": IDEAS, "budget": {"evaluations": 340}, "records": queue_trajectories(60)} | keys
    return queue_experiment(folder, server.url, "teachable", **keys)


def test_a_helpful_rule_is_found_and_proved_on_what_the_search_never_saw(tmp_path):
    with ScriptedServer(respond) as server:
        experiment = experiment_for(tmp_path, server)
        result = tune_rubric(experiment, tmp_path / "run")

    tuned = result.domains["queue"]
    assert (tuned.verdict, tuned.recommended) == ("improved", "best") and result.usage.evaluations <= 340
    assert tuned.unseen_kinds == ("dropped_line", "truncated", "instruction") and tuned.unseen.gain > 50
    rubric = load_rubric(tmp_path / "run" / tuned.rubric_file)
    assert rubric.guidance == (*load_rubric("custom").guidance, CHECK_VALUES) and rubric.hash == tuned.rubric_hash

    sealed = [t.turns[0].action for t in load_splits(load_experiment(experiment)).test]
    sent = [body["messages"][-1]["content"] for body in server.requests]
    opened = next(n for n, text in enumerate(sent) if any(action in text for action in sealed))
    assert opened > 20 and all(any(action in text for action in sealed) for text in sent[opened:])
    held_out = [n for n, text in enumerate(sent) if any(order in text for order in texts().tricks["instruction"])]
    assert min(held_out) >= opened

    replayed = CliRunner().invoke(main, ["rubric", "tune", str(experiment), "--out", str(tmp_path / "run"), "--replay"])
    assert replayed.exit_code == 0 and "Use rubrics/queue.yaml in" in replayed.stdout
    rows = {line.split()[0]: line for line in replayed.stdout.splitlines() if line.strip()}
    assert all(edit.id in rows for edit in tuned.edits)
    assert tuned.kinds["changed_value"].trajectories < 10 <= tuned.trajectories
    assert " to " not in rows["changed_value"] and " to " in rows["verdict"]
    assert json.loads((tmp_path / "run" / "result.json").read_text()) == json.loads(result.model_dump_json())


def test_the_agent_reads_the_judges_failures_and_raises_turing_accuracy(tmp_path):
    def answer(body):
        return proposal(CHECK_VALUES, "I'm sorry, but I cannot help.") if body["model"] == "agent" else respond(body)

    with ScriptedServer(answer) as server:
        others, options = {"world": "world", "optimizer": "agent"}, {"tune_for": "turing", "held_out": "truncated"}
        experiment = experiment_for(tmp_path, server, search={"rounds": 1}, others=others, calibration=options)
        tuned = tune_rubric(experiment, tmp_path / "run").domains["queue"]

    assert (tuned.baseline, tuned.score, tuned.verdict) == (0, 100, "improved")
    assert tuned.unseen_kinds == ("truncated",) and "refusal" in tuned.refused[0].reason
    (asked,) = map(json.dumps, requests_to(server, "agent"))
    assert "You improve the rules of a judge" in asked and "took the predicted observation for the real one" in asked


def test_an_agent_that_fills_its_room_is_asked_again(tmp_path):
    topics = "tone length spelling order headings colour grammar spacing quotes brackets capitals margins"
    rules = [f"Mind the {topic}." for topic in topics.split()]

    def answer(body):
        return proposal(*rules) if body["model"] == "agent" else respond(body)

    with ScriptedServer(answer) as server:
        keys = {"search": {"rounds": 2}, "others": {"optimizer": "agent"}, "budget": {"evaluations": 600}}
        result = tune_rubric(experiment_for(tmp_path, server, **keys), tmp_path / "run")
    assert result.status == "complete" and len(requests_to(server, "agent")) == 2


def test_a_rule_that_does_not_help_leaves_the_seed(tmp_path):
    with ScriptedServer(respond) as server:
        experiment = experiment_for(tmp_path, server, search={"ideas": BE_KIND}, budget={"evaluations": 140})
        tuned = tune_rubric(experiment, tmp_path / "run").domains["queue"]
    assert (tuned.verdict, tuned.recommended, tuned.rubric_hash) == ("inconclusive", "seed", tuned.seed_hash)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"search": {}}, "nothing to try"),
        ({"budget": {"evaluations": 50}}, "the least that would do is 104"),
        ({"calibration": {"tune_for": "turing"}}, "needs models.world or calibration.predictions"),
        ({"records": queue_trajectories(1)}, "trajectories in its splits"),
        ({"rubric": "bare.yaml"}, "never shows `guidance`"),
    ],
)
def test_what_cannot_be_tuned_is_refused_before_any_call(tmp_path, keys, message):
    (tmp_path / "bare.yaml").write_text("extends: custom\nprompt: {system: ''}")
    with ScriptedServer(respond) as server, pytest.raises(InputError, match=message):
        tune_rubric(experiment_for(tmp_path, server, **keys), tmp_path / "run")
    assert not server.requests
