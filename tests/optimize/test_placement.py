"""`search.placement: after_history`: every way to use the result sends what the search tested."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner

import autoprompt
from autoprompt import InputError
from autoprompt.cli.main import main
from autoprompt.data.loading import load_trajectories
from autoprompt.export.prompt import export_prompt
from autoprompt.export.sft import export_sft
from autoprompt.export.training import export_cpt, export_rl
from tests.support.server import ScriptedServer
from tests.support.world import (
    COMMANDS,
    HARMFUL,
    HELPFUL,
    SEED_PROMPT,
    proposal,
    requests_to,
    trajectories,
    write_experiment,
)

pytestmark = pytest.mark.slow

RECORDS = trajectories()
UPPER = HELPFUL["upper"] + " Leave {{ 7*7 }} and {% x %} as they are."
SEARCH = {
    "placement": "after_history",
    "ideas": [{"text": UPPER, "when": "upper "}, HARMFUL],
    "demonstrations": {"fixed": 1, "retrieved": 1, "per": "turn"},
}


def action_of(messages):
    return re.search(r"(upper|count|twice) ([a-z]+)", messages[-1]["content"])


def respond(body):
    """The world model heeds only what follows the history."""
    if body["model"] == "optimizer":
        reply = json.loads(proposal(HELPFUL["count"]))
        reply["edits"][0]["when"] = ["count ", "only-a-trigger"]
        reply["edits"].append({"kind": "replace", "target": "task.1", "text": "You are a shell."})
        return json.dumps(reply)
    last, (command, word) = body["messages"][-1]["content"], action_of(body["messages"]).groups()
    knows = HELPFUL.get(command, "") in last and HARMFUL not in last
    return f"<predicted_observation>{COMMANDS[command](word) if knows else 'WRONG'}</predicted_observation>"


def experiment(folder, server, **keys):
    keys = {"roles": ("world", "optimizer"), "objective": "rules", "search": SEARCH} | keys
    return write_experiment(folder, server.url, **keys)


def asked(server):
    return [body["messages"] for body in requests_to(server, "world")]


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@dataclass
class Tuned:
    folder: Path
    server: ScriptedServer
    result: object
    searched: list
    guidance: str = ""

    @property
    def run(self):
        return self.folder / "run"

    def check(self, requests):
        """Each is the seed's request for its action, then the guidance that was tested."""
        seed = autoprompt.load_prompt(self.run, which="seed")
        plain = {
            turn["action"]: seed.messages(turn["action"], history=[tuple(t.values()) for t in record["turns"][:n]])
            for record in RECORDS
            for n, turn in enumerate(record["turns"])
        }
        assert requests
        for messages in requests:
            *start, last = plain[action_of(messages)[0]]
            assert messages == [*start, last | {"content": f"{last['content']}\n\n{self.guidance}"}]


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("placement")
    with ScriptedServer(respond) as server:
        search = SEARCH | {"demonstrations": {"fixed": 0, "retrieved": 0}}
        result = autoprompt.optimize(experiment(folder, server, search=search), folder / "run")
        tuned = Tuned(folder, server, result.domains["terminal"], asked(server))
        tuned.guidance = export_prompt(tuned.run, folder / "best.j2").after_history
        yield tuned


@pytest.fixture
def tuned(searched):
    searched.server.requests.clear()
    return searched


@pytest.mark.parametrize("styles", [[], ["concise"]])
def test_all_candidates_share_the_system_prompt_and_the_history(tmp_path, server, styles):
    draft = json.dumps({"parts": [{"section": "task", "text": "You are a shell, in few words."}]})
    server.respond = lambda body: draft if "Write a whole" in body["messages"][0]["content"] else respond(body)
    (tmp_path / "seed.txt").write_text(SEED_PROMPT + "\n\n{demonstrations}")
    autoprompt.optimize(experiment(tmp_path, server, search=SEARCH | {"styles": styles}), tmp_path / "run", test=False)
    starts, endings = {}, set()
    for messages in asked(server):
        action, _, ending = messages[-1]["content"].partition("\n\n**Guidance")
        starts.setdefault(action_of(messages)[0], set()).add(json.dumps([messages[:-1], action]))
        endings.add(ending)
    assert {len(own) for own in starts.values()} == {1}
    assert {m[0]["content"].strip() for m in asked(server)} == {
        "You are a shell, in few words." if styles else SEED_PROMPT
    }
    for text in (UPPER, HELPFUL["count"], "An example from another episode", "Examples from this environment"):
        assert any(text in ending for ending in endings)


def test_the_search_finds_the_rules_and_refuses_to_edit_the_seed(tuned):
    assert tuned.result.verdict == "improved"
    assert tuned.guidance.endswith(f"\n\n{UPPER}\n\n{HELPFUL['count']}")
    assert any("search.placement" in refusal.reason for refusal in tuned.result.refused)


def test_triggers_are_recorded_and_replayed_but_never_sent(tuned):
    replayed = autoprompt.optimize(tuned.folder / "experiment.yaml", tuned.run, replay=True).domains["terminal"]
    when = {UPPER: ("upper ",), HARMFUL: (), HELPFUL["count"]: ("count ", "only-a-trigger")}
    assert {edit.text: edit.when for edit in replayed.edits} == when
    assert "only-a-trigger" not in json.dumps(tuned.searched) + tuned.result.prompt


def test_the_exported_template_is_evaluated_with_the_tested_requests(tuned, tmp_path):
    assert (tuned.result.prompt_format, tuned.result.prompt) == ("jinja2", (tuned.folder / "best.j2").read_text())
    again = experiment(tmp_path, tuned.server, template=str(tuned.folder / "best.j2"), search={})
    result = autoprompt.evaluate(again, tmp_path / "again", split="test", free_running=True)
    tuned.check(asked(tuned.server))
    assert all(messages in tuned.searched for messages in asked(tuned.server))
    assert result.domains["terminal"].free_running.score == tuned.result.score
    assert autoprompt.compare(tuned.run, result).gain == 0


def test_the_simulator_and_the_loaded_prompt_send_them(tuned):
    prompt, turns = autoprompt.load_prompt(tuned.run), [tuple(turn.values()) for turn in RECORDS[0]["turns"]]
    with autoprompt.Simulator(tuned.run) as simulator:
        assert [(action, simulator.step(action)) for action, _ in turns] == turns
    tuned.check(asked(tuned.server))
    assert [prompt.messages(action, history=turns[:n]) for n, (action, _) in enumerate(turns)] == asked(tuned.server)
    assert prompt.text is None


@pytest.mark.parametrize("export", [export_cpt, export_sft, export_rl])
def test_training_data_holds_them(tuned, tmp_path, export):
    export(tuned.run, tmp_path / "rows.jsonl")
    tuned.check([row["prompt"] for row in rows(tmp_path / "rows.jsonl")])


def test_benchmark_rows_send_them_and_keep_the_guidance_from_the_judge(tuned, tmp_path):
    model = ("--model-base-url", tuned.server.url, "--model-name", "world")
    for words in (
        ("data", "export", tuned.folder / "data.jsonl", "--template", tuned.folder / "best.j2", "-o", tmp_path / "in"),
        ("infer", "--data-dir", tmp_path / "in", *model, "--output-dir", tmp_path / "out"),
    ):
        done = CliRunner().invoke(main, list(map(str, words)))
        assert done.exit_code == 0, done.output
    tuned.check(asked(tuned.server))
    read = load_trajectories([tmp_path / "in"]).trajectories
    assert all(turn.action.endswith("```") for row in read for turn in row.turns)


def test_the_registry_holds_the_template_and_says_where_its_guidance_goes(tuned, tmp_path, monkeypatch):
    from mlflow import MlflowClient

    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)  # where MLflow keeps the artifacts of such a store
    uri, search = f"sqlite:///{tmp_path}/mlflow.db", SEARCH | {"demonstrations": {"fixed": 0, "retrieved": 0}}
    autoprompt.optimize(experiment(tmp_path, tuned.server, search=search, tracking={"mlflow": uri}), tmp_path / "run")
    best = MlflowClient(uri, uri).get_prompt_version_by_alias("experiment-terminal", "best")
    assert (best.template, best.tags["placement"]) == (tuned.result.prompt, "after_history")
    assert "last user message" in best.commit_message


def test_a_format_that_cannot_hold_it_is_refused(tuned, tmp_path):
    with pytest.raises(InputError, match="plain text is only a system prompt"):
        export_prompt(tuned.run, tmp_path / "best.txt")
    with pytest.raises(InputError, match="Leave out --whole"):
        export_cpt(tuned.run, tmp_path / "rows.jsonl", whole=True)
    assert not list(tmp_path.iterdir())
    assert "last user message" in export_prompt(tuned.run, tmp_path / "best.j2").notes[0]


@pytest.mark.parametrize(
    ("keys", "search", "message"),
    [
        ({"kind": "task"}, {}, "a task's request"),
        ({}, {"plain_text": True}, "search.plain_text"),
        ({}, {"ablate": True}, "search.ablate"),
        ({}, {"placement": "end"}, "'system' or 'after_history'"),
        ({}, {"ideas": [{"when": "ls"}]}, r"search.ideas.0.text: this key is required"),
        ({}, {"ideas": [{"text": "A rule.", "wen": "ls"}]}, "Did you mean 'when'"),
        ({}, {"ideas": [{"Note": "a rule with a colon"}]}, "Put it in quotes"),
    ],
)
def test_bad_settings_are_refused_before_any_call(tmp_path, server, keys, search, message):
    with pytest.raises(InputError, match=message):
        autoprompt.optimize(experiment(tmp_path, server, search=SEARCH | search, **keys), tmp_path / "run")
    assert not server.requests
