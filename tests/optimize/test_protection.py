"""Cases that must not regress, and results by kind of action."""

import pytest

from autoprompt import InputError, evaluate, load_table, optimize, show, sweep
from tests.support import world
from tests.support.cli import invoke
from tests.support.server import ScriptedServer
from tests.support.sweeps import write_sweep
from tests.support.world import HELPFUL, write_experiment

pytestmark = pytest.mark.slow

UPPER, COUNT = HELPFUL.values()
IN_TRAIN, IN_TEST = "a", "e"  # groups, by their hashes
RARE = {"action": "twice special", "observation": "specialspecial"}


def side_effect(body):
    """The rule for `upper` is worth many points, and breaks one rare action."""
    if (
        body["model"] == "world"
        and RARE["action"] in body["messages"][-1]["content"]
        and UPPER in world.system_of(body)
    ):
        return "<predicted_observation>WRONG</predicted_observation>"
    return world.respond(body)


@pytest.fixture
def server():
    with ScriptedServer(side_effect) as running:
        yield running


def records(turns=3, **keys):
    return [
        *world.trajectories(turns=turns),
        {"id": "rare", "group": IN_TRAIN, "domain": "terminal", "turns": [RARE]} | keys,
    ]


@pytest.mark.parametrize(
    ("protect", "keys"),
    [
        ({"samples": ["rare:1"]}, {}),
        ({"samples": [{"sample": "rare:1", "min_score": 90}]}, {}),
        ({"samples": [{"sample": "rare:1", "avoids": "WR.NG"}]}, {}),
        ({"checks": True}, {"checks": [{"turn": 1, "matches": "specialspecial"}]}),
    ],
)
def test_the_edit_that_breaks_a_case_is_left_out(tmp_path, server, protect, keys):
    experiment = write_experiment(tmp_path, server.url, records=records(**keys), protect=protect)
    result = optimize(experiment, tmp_path / "run")
    tuned = result.domains["terminal"]
    assert COUNT in tuned.prompt and UPPER not in tuned.prompt and tuned.recommended == "best"
    assert [case.state for case in tuned.protected] == ["held"]
    assert [edit.text for edit in tuned.edits if edit.breaks] == [UPPER]
    assert tuned.validation_score is None and "since it breaks rare:1" in " ".join(result.warnings)
    back = ["--with", next(edit.id for edit in tuned.edits if edit.breaks)]
    assert "protected" in invoke("export", "prompt", tmp_path / "run", "-o", tmp_path / "p.md", *back).stderr
    assert not (tmp_path / "p.md").exists()
    assert result.usage.evaluations <= 400 and optimize(experiment, tmp_path / "run", replay=True) == result


def test_a_prompt_that_breaks_a_case_is_not_recommended_however_good(tmp_path, server):
    first = optimize(write_experiment(tmp_path, server.url, records=records()), tmp_path / "first")
    assert UPPER in first.domains["terminal"].prompt and first.domains["terminal"].recommended == "best"
    experiment = write_experiment(tmp_path, server.url, protect={"samples": "rare:1"})
    tuned = optimize(experiment, tmp_path / "run", from_run=first, search=False).domains["terminal"]
    assert (tuned.verdict, tuned.recommended, len(tuned.broken)) == ("improved", "seed", 1)
    refused = invoke("export", "prompt", tmp_path / "run", "-o", tmp_path / "prompt.md")
    assert refused.exit_code == 2 and "protected" in refused.stderr
    assert "breaks a protected case" in (tmp_path / "run" / "report.html").read_text()
    assert {each.prediction for each in show(tmp_path / "run", "rare:1", prompt="best").predictions} == {"WRONG"}
    assert invoke("compare", first.__fspath__(), tmp_path / "run").exit_code == 1


def test_a_sweeps_winner_meets_the_cases_too(tmp_path, server):
    experiment = write_sweep(tmp_path, server.url, records=records(turns=2), protect={"samples": "rare:1"})
    tuned = sweep(experiment, tmp_path / "run").domains["terminal"]
    assert (tuned.verdict, tuned.recommended, len(tuned.broken)) == ("improved", "seed", 1)


def test_a_case_that_the_seed_fails_too_blocks_nothing(tmp_path, server):
    protect = {"samples": [{"sample": "rare:1", "matches": "never"}]}
    result = optimize(write_experiment(tmp_path, server.url, records=records(), protect=protect), tmp_path / "run")
    assert result.domains["terminal"].recommended == "best" and "the seed fails 1" in " ".join(result.warnings)


@pytest.mark.parametrize(
    ("protect", "keys", "message"),
    [
        ({"samples": ["rare:1"]}, {"group": IN_TEST}, "must not steer"),
        ({"samples": ["rare:2"]}, {}, "no sample 'rare:2'"),
        ({"samples": [{"sample": "rare:1", "matches": "("}]}, {}, "no regular expression"),
        ({"checks": True}, {}, "no trajectory of train or validation has"),
    ],
)
def test_a_case_that_cannot_be_protected_is_refused_at_once(tmp_path, server, protect, keys, message):
    with pytest.raises(InputError, match=message):
        optimize(write_experiment(tmp_path, server.url, records=records(**keys), protect=protect), tmp_path / "run")
    assert server.requests == []


def test_the_gate_fails_on_a_protected_case_although_the_mean_rose(tmp_path, server):
    keys = {"protect": {"samples": "rare:1"}, "objective": "rules"}
    evaluate(experiment := write_experiment(tmp_path, server.url, records=records(), **keys), tmp_path / "a")
    (tmp_path / "seed.txt").write_text(f"{world.SEED_PROMPT} {UPPER}")
    evaluate(experiment, tmp_path / "b")
    done = invoke("compare", tmp_path / "a", tmp_path / "b")
    assert done.exit_code == 1 and "Improved" in done.stdout and "rare:1 must not fall" in done.stderr


def test_kinds_of_action_add_up_to_the_score_and_the_gain(tmp_path, server):
    search = {"ideas": [UPPER], "demonstrations": {"fixed": 0, "retrieved": 0}}
    result = optimize(write_experiment(tmp_path, server.url, search=search), tmp_path / "run")
    tuned = result.domains["terminal"]
    kinds = {kind.kind: kind for kind in tuned.by_kind}
    assert kinds["upper"].points_gained == pytest.approx(tuned.gain) and kinds["twice"].score == 100
    assert kinds["count"].points_lost == pytest.approx(100 - tuned.score) and tuned.by_kind[0].kind == "count"
    assert sum(kind.samples for kind in tuned.by_kind) == tuned.samples
    assert set(load_table(result, "kinds")["kind"]) == set(world.COMMANDS)
