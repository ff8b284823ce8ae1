import json

import pytest
from click.testing import CliRunner

from autoprompt.cli.main import main
from autoprompt.evaluation.command import evaluate
from autoprompt.optimize.command import optimize
from autoprompt.scoring.rubric import load_rubric
from tests.support import world
from tests.support.server import ScriptedServer


def rubric(*arguments):
    return CliRunner().invoke(main, ["rubric", *map(str, arguments)])


def test_new_copies_a_rubric_and_overwrites_nothing(tmp_path):
    assert rubric("new", tmp_path / "mine", "--from", "terminal").exit_code == 0
    assert load_rubric(tmp_path / "mine.yaml").hash == load_rubric("terminal").hash
    assert rubric("new", tmp_path / "mine.yaml").exit_code == 2
    mistyped = rubric("new", tmp_path / "other.yaml", "--from", "termnal")
    assert mistyped.exit_code == 2 and "terminal" in mistyped.stderr and not (tmp_path / "other.yaml").exists()


@pytest.fixture(scope="module")
def polished(tmp_path_factory):
    """A run whose best prompt wins on four dimensions and loses on factuality."""

    def respond(body):
        if body["model"] == "world":
            return "polished" if world.IDLE in world.system_of(body) else "rough"
        rest, factuality = (5, 1) if "polished" in body["messages"][-1]["content"] else (3, 4)
        return json.dumps(dict.fromkeys(world.DIMENSIONS, rest) | {"factuality": factuality})

    folder = tmp_path_factory.mktemp("polished")
    search = {"ideas": world.IDLE, "demonstrations": {"fixed": 0, "retrieved": 0}, "max_turns": 1}
    with ScriptedServer(respond) as server:
        keys = {"search": search, "objective": "rubric", "budget": {"evaluations": 100}}
        optimize(world.write_experiment(folder, server.url, **keys), folder / "run")
    return folder / "run"


def test_reweight_shows_the_winner_changing_with_no_model_to_call(polished):
    result = json.loads(rubric("reweight", polished, "--weight", "factuality=4", "--json").stdout)
    before, after = (result["domains"]["terminal"][side] for side in ("before", "after"))
    assert (before["baseline"], before["score"], before["verdict"]) == (55, 80, "improved")
    assert (after["baseline"], after["score"], after["verdict"]) == (62.5, 50, "worse")
    assert result["winner_changed"] is True
    assert "changes from best to seed" in rubric("reweight", polished, "--rubric", "terminal-factual").stdout
    assert "does not change" in rubric("reweight", polished, "--weight", "format=2").stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "no new weights"),
        (["--weight", "factualty=2"], "Did you mean 'factuality'"),
        (["--weight", "format=-1"], "a number from 0 up"),
        (["--weight", "format=nan"], "a number from 0 up"),
        ([f"--weight={name}=0" for name in world.DIMENSIONS], "every weight is 0"),
    ],
)
def test_bad_weights_are_refused(polished, flags, message):
    done = rubric("reweight", polished, *flags)
    assert done.exit_code == 2 and message in done.stderr


def test_stored_predictions_are_judged_again_with_no_world_model_call(tmp_path):
    (tmp_path / "strict.yaml").write_text("extends: terminal\nguidance: Be strict.")
    with ScriptedServer(world.respond) as server:
        first = evaluate(world.write_experiment(tmp_path, server.url), tmp_path / "first", limit=10)
        server.requests.clear()
        stricter = world.write_experiment(tmp_path, server.url, rubric="strict.yaml")
        second = evaluate(stricter, tmp_path / "second", limit=10, reuse=[tmp_path / "first"])
    assert {body["model"] for body in server.requests} == {"judge"}
    assert first.domains["terminal"].rubric_hash != second.domains["terminal"].rubric_hash
