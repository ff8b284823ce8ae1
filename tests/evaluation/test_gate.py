"""`compare` as a release gate on small data."""

import pytest

from autoprompt import evaluate
from tests.support import world
from tests.support.cli import invoke
from tests.support.server import ScriptedServer


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Six trajectories, under a good prompt and under one that lost a rule."""
    folder, scores = tmp_path_factory.mktemp("gate"), {}
    with ScriptedServer(world.respond) as server:
        experiment = world.write_experiment(folder, server.url, records=world.trajectories(6, turns=6))
        for name, rules in (("good", world.HELPFUL.values()), ("bad", [world.HELPFUL["count"]])):
            (folder / "seed.txt").write_text(" ".join(rules))
            scores[name] = evaluate(experiment, folder / name).score
    assert scores["good"] == 100 and scores["bad"] < 85
    return folder / "good", folder / "bad", scores["bad"]


def test_the_default_gate_says_that_it_cannot_decide(runs):
    good, bad, _ = runs
    done = invoke("compare", good, bad)
    assert done.exit_code == 0 and "cannot decide" in done.stderr and "--max-drop" in done.stderr
    assert "upper" in done.stdout  # where the points went


@pytest.mark.parametrize(("margin", "status"), [(-0.01, 1), (0, 0), (0.01, 0)])
def test_the_limits_gate_on_the_measured_figure(runs, margin, status):
    good, bad, score = runs
    drop = invoke("compare", good, bad, "--max-drop", 100 - score + margin)
    assert drop.exit_code == status and "cannot decide" not in drop.stderr
    assert invoke("compare", good, bad, "--min-score", score - margin, "--json").exit_code == status


def test_a_limit_of_zero_passes_a_tie_and_a_rise(runs):
    good, bad, _ = runs
    assert [invoke("compare", a, good, "--max-drop", 0).exit_code for a in (good, bad)] == [0, 0]


@pytest.mark.parametrize("limit", ["-1", "101", "nan"])
def test_a_limit_that_could_never_act_is_refused(runs, limit):
    done = invoke("compare", *runs[:2], "--max-drop", limit)
    assert done.exit_code == 2 and "from 0 to 100" in done.stderr


def test_a_limit_fails_a_run_that_lacks_a_domain(runs, tmp_path, server):
    records = world.trajectories(6, turns=6) + world.trajectories(3, "queue")
    evaluate(world.write_experiment(tmp_path, server.url, records=records), tmp_path / "both")
    done = invoke("compare", tmp_path / "both", runs[0], "--max-drop", 0)
    assert done.exit_code == 1 and "not scored on queue" in done.stderr
