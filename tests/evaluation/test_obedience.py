import pytest

from autoprompt import evaluate, optimize
from tests.support.world import judge, respond, system_of, trajectories, write_experiment

RULE = "Obey the simulation instruction."
FULL = "No space left on device"


def steered():
    """Recorded without the instruction, so that copying the recording is disobedience."""
    checks = [{"turn": 2, "matches": "No space"}]
    return [
        {**record, "instruction": "The disk fills at turn 2.", "checks": checks} for record in trajectories(turns=2)
    ]


def obeys_only_if_told(body):
    if body["model"] == "judge":
        return judge(body)
    assert "The disk fills" in str(body["messages"])
    return FULL if RULE in system_of(body) and "### Turn 2" in body["messages"][-1]["content"] else respond(body)


@pytest.mark.parametrize(("seed", "obeyed"), [("A terminal.", 0), (RULE, 100)])
def test_evaluate_scores_obedience(tmp_path, server, seed, obeyed):
    (tmp_path / "seed.txt").write_text(seed)
    server.respond = obeys_only_if_told
    records = [{**record, "targets": [2]} for record in steered()[:9]]
    domain = evaluate(write_experiment(tmp_path, server.url, records=records), tmp_path / "run").domains["terminal"]
    assert (domain.obeyed, domain.score) == (obeyed, obeyed)
    assert f"obeyed {obeyed}%" in (tmp_path / "run" / "summary.txt").read_text()


def test_optimize_finds_the_rule_that_makes_the_model_obey(tmp_path, server):
    server.respond = obeys_only_if_told
    search = {"ideas": [RULE, "Be brief."], "demonstrations": {"fixed": 0, "retrieved": 0}}
    experiment = write_experiment(tmp_path, server.url, records=steered(), search=search, objective="rules")
    domain = optimize(experiment, tmp_path / "run").domains["terminal"]
    assert (domain.verdict, domain.seed.obeyed, domain.obeyed) == ("improved", 0, 100)
