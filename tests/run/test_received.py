"""A run folder is data: it runs no code, sends no key and names no file outside it. And it holds no secret."""

import gzip
import json
import shutil

import pytest
import yaml
from click.testing import CliRunner

from autoprompt import InputError, Reward, Simulator, evaluate, optimize, report, sweep
from autoprompt.cli.main import main
from autoprompt.export.prompt import export_prompt
from autoprompt.export.sft import export_sft
from autoprompt.export.training import export_cpt, export_rl
from autoprompt.models.secrets import with_secrets, without_secrets
from autoprompt.tracking.mirror import track
from tests.support.server import Fault
from tests.support.stored_runs import copy_project
from tests.support.sweeps import SPACE, write_sweep
from tests.support.world import trajectories, write_experiment

pytestmark = pytest.mark.slow

RECORDS = trajectories(12, turns=1)
KEYED = {role: {"api_key_env": "MY_KEY"} for role in ("world", "judge")}


def edit_json(path, change):
    content = json.loads(path.read_text())
    change(content)
    path.write_text(json.dumps(content))


def write_verifier(folder):
    """It leaves a mark when it is called or loaded."""
    mark = folder / "ran"
    touch = f"open({str(mark)!r}, 'w').close()"
    (folder / "checks.py").write_text(f"{touch}\ndef check(sample, prediction):\n    {touch}\n")
    return mark


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    return lambda: monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another-machine"))


def test_its_code_and_keys_wait_for_the_users_say(tmp_path, server, monkeypatch, elsewhere):
    monkeypatch.setenv("MY_KEY", "sk-very-secret")
    mark, run, out = write_verifier(tmp_path), tmp_path / "run", tmp_path / "out.jsonl"
    keys = {"records": RECORDS, "models": KEYED, "judging": {"verifiers": "checks.py:check"}}
    experiment = write_experiment(tmp_path, server.url, **keys)
    evaluate(experiment, run)
    assert export_sft(run, out).rows  # the user's own run needs no flag
    shutil.rmtree(run / "exports")
    mark.unlink()
    server.requests.clear()

    elsewhere()
    assert export_cpt(run, out).rows and export_rl(run, out).rows and report(run)
    export_prompt(run, tmp_path / "prompt.txt", force=True)
    for use in (lambda: export_sft(run, out), lambda: Simulator(run), lambda: Reward(run)):
        with pytest.raises(InputError, match=r"send \$MY_KEY to http.*autoprompt trust"):
            use()
    assert not mark.exists() and not server.requests
    assert export_sft(run, out, experiment=experiment).rows
    said = CliRunner().invoke(main, ["trust", str(run)]).stdout
    assert "checks.py:check" in said and "$MY_KEY" in said
    assert export_sft(run, out).rows


def test_trust_ends_when_the_folder_is_changed(tmp_path, server, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "sk-very-secret")
    mark, run = write_verifier(tmp_path), tmp_path / "run"
    evaluate(write_experiment(tmp_path, server.url, records=RECORDS, judging={"verifiers": "checks.py:check"}), run)
    mark.unlink()
    inputs = (run / "inputs.jsonl.gz").read_bytes()
    (run / "inputs.jsonl.gz").write_bytes(
        gzip.compress(gzip.decompress(inputs).replace(b"def check", b"1\\ndef check"))
    )
    with pytest.raises(InputError, match=r"would run .*checks\.py:check"):
        export_sft(run, tmp_path / "out.jsonl")
    assert not mark.exists()
    (run / "inputs.jsonl.gz").write_bytes(inputs)
    edit_json(run / "manifest.json", lambda m: m["experiment"]["models"]["world"].update(api_key_env="OTHER_KEY"))
    with pytest.raises(InputError, match="OTHER_KEY"):
        Simulator(run)
    edit_json(run / "manifest.json", lambda m: m["experiment"]["tracking"].update(mlflow=server.url))
    with pytest.raises(InputError, match="log in to MLflow"):
        track(run)


@pytest.mark.parametrize("absolute", [False, True])
def test_a_format_1_run_is_the_users_own_only_near_an_experiment_that_allows_as_much(tmp_path, server, absolute):
    project = copy_project("format-1-more", "evaluate", tmp_path, server.url)
    mark, run, out = write_verifier(project), project / "finished", tmp_path / "out.jsonl"

    def change(manifest):
        experiment = manifest["experiment"]
        experiment["judging"]["verifiers"] = [f"{project}/checks.py:check"]
        experiment["data"] = [str(project / "data.jsonl") if absolute else "../data.jsonl"]
        for spec in (experiment["models"]["world"], *experiment["models"]["judge"]):
            spec["base_url"] = [server.url]

    edit_json(run / "manifest.json", change)
    assert export_cpt(run, out).rows
    Simulator(run).close()
    with pytest.raises(InputError, match="autoprompt trust"):
        export_sft(run, out)
    assert not mark.exists()
    (project / "configs").mkdir()
    own = {"data": "../data.jsonl", "judging": {"verifiers": str(project / "checks.py:check")}}
    (project / "configs" / "mine.yaml").write_text(yaml.safe_dump(own))
    if absolute:
        assert export_sft(run, out).rows
    else:  # the experiment file may have come with it
        with pytest.raises(InputError, match="autoprompt trust"):
            export_sft(run, out)
    assert mark.exists() == absolute


def test_a_sweeps_result_cannot_say_where_a_key_goes(tmp_path, server, monkeypatch):
    monkeypatch.setenv("OTHER_KEY", "sk-very-secret")
    sweep(write_sweep(tmp_path, server.url, {"variables": SPACE["variables"]}), tmp_path / "run")
    winner = {"api_key_env": "OTHER_KEY"}
    edit_json(tmp_path / "run" / "result.json", lambda r: r["studies"]["terminal"]["winner"]["world"].update(winner))
    with Simulator(tmp_path / "run") as simulator:
        assert simulator.step("upper abc") == "ABC"
    assert "very-secret" not in str(server.headers)


@pytest.mark.parametrize("name", ["../private.txt", "ABSOLUTE", "prompts/link.md.j2"])
def test_its_paths_stay_inside_it(tmp_path, server, name):
    run, private = tmp_path / "run", tmp_path / "private.txt"
    private.write_text("My private notes.")
    evaluate(write_experiment(tmp_path, server.url, records=RECORDS, objective="rules"), run)
    (run / "prompts" / "link.md.j2").symlink_to(private)
    name = str(private) if name == "ABSOLUTE" else name
    edit_json(run / "result.json", lambda result: result["domains"]["terminal"].update(seed_file=name))
    out = tmp_path / "out.txt"
    for use in (lambda: export_prompt(run, out, force=True), lambda: export_cpt(run, out), lambda: Simulator(run)):
        with pytest.raises(InputError, match="outside it"):
            use()
    assert "private notes" not in report(run).read_text()


def with_key(key):
    return {"top_p": 0.5, "api_key": key, "extra_headers": {"X-Gate": f"Bearer {key}-header", "anthropic-beta": "b"}}


def test_secrets_in_extra_body_are_sent_but_never_stored_and_can_be_rotated(tmp_path, server):
    def experiment(key, **budget):
        models = {"world": {"extra_body": with_key(key), "max_tokens": 50}}
        return write_sweep(tmp_path, server.url, {"variables": SPACE["variables"]}, models=models, budget=budget)

    run = tmp_path / "run"
    quoting = Fault(400, json.dumps({"error": {"message": "bad: first-secret and first-secret-header"}}))
    server.faults = lambda body: quoting if len(server.requests) == 40 else None
    assert sweep(experiment("first-secret", evaluations=1000, tokens=9000), run).status == "paused"
    paid = {json.dumps(body["messages"]) for body in server.requests}
    server.requests.clear()
    server.faults = lambda body: None
    result = sweep(experiment("second-secret", evaluations=1000), run)
    assert len(paid & {json.dumps(body["messages"]) for body in server.requests}) <= 1
    kept = {"top_p": 0.5, "extra_headers": {"anthropic-beta": "b"}}
    assert result.studies["terminal"].winner.world["extra_body"] == kept
    assert export_prompt(run, run / "best.txt").world["extra_body"] == kept
    with Simulator(run) as simulator:
        simulator.step("upper abc")
    assert all(body.items() >= with_key("second-secret").items() for body in server.requests)
    for file in (path for path in run.rglob("*") if path.is_file()):
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        assert b"-secret" not in data, file
    changed = yaml.safe_load(experiment("third-secret", evaluations=1000).read_text())
    changed["models"]["world"]["extra_body"]["top_p"] = 0.6
    (tmp_path / "experiment.yaml").write_text(yaml.safe_dump(changed))
    with pytest.raises(InputError, match="top_p was") as caught:
        sweep(tmp_path / "experiment.yaml", run)
    assert "-secret" not in str(caught.value)


def test_a_server_that_quotes_a_secret_is_not_quoted(tmp_path, server):
    server.faults = lambda body: Fault(400, json.dumps({"error": {"message": f"bad: {body['extra_headers']}"}}))
    models = {"world": {"extra_body": with_key("my-secret")}}
    experiment = write_experiment(tmp_path, server.url, models=models, budget={"evaluations": 1400})
    with pytest.raises(InputError, match="bad: ") as caught:
        optimize(experiment, tmp_path / "run")
    assert "my-secret" not in str(caught.value)


def test_settings_that_only_sound_like_secrets_stay():
    settings = {"stop_token_ids": [1], "thinking": {"budget_tokens": 9}, "prompt_cache_key": "a", "eos_token": "x"}
    secrets = {"aws_secret_access_key": "s", "azure_ad_token": "s", "headers": {"Any": "s"}, "apiKey": "s"}
    assert without_secrets(settings | secrets) == settings
    assert with_secrets(secrets | {"top_p": 1}, settings) == settings | secrets
