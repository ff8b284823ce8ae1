"""`check` against the bill of the command that it priced, on a server with a prefix cache."""

import json
import random

import pytest
from click.testing import CliRunner

import autoprompt
from autoprompt.cli.main import main
from tests.support import planted_judges
from tests.support.server import Answer, ScriptedServer
from tests.support.world import HELPFUL, IDLE, SEED_PROMPT, respond, trajectories, write_experiment

pytestmark = pytest.mark.slow

PRICE = {"price": {"input": 1, "cached_input": 0.1, "output": 0}}


def with_long_starts(records):
    return [each | {"initial_state": f"{each['id']} " + "state " * 1500} for each in records]


def wavering(body):
    """Noise keeps the search going, and makes each prediction one that must be judged."""
    if len(body["messages"]) == 1:
        return "Hello."
    rng = random.Random(str(body))
    if body["model"] == "world":
        return f"<predicted_observation>{rng.choice(['WRONG', 'near'])} {rng.random()}</predicted_observation>"
    return respond(body)


def long_experiment(folder, server, **keys):
    server.respond = wavering
    keys = {"budget": {"evaluations": 900}, "models": {"world": PRICE, "judge": PRICE}} | keys
    return write_experiment(folder, server.url, records=with_long_starts(trajectories(60, turns=4)), **keys)


def assert_near(checked, usage):
    for cost in checked.costs:
        spent = usage.roles[cost.role]
        # The estimate counts 3.5 characters a token, and this server 4.
        assert cost.usd / cost.calls == pytest.approx(spent.usd / spent.calls * 4 / 3.5, rel=0.3)
        assert spent.calls <= cost.calls


@pytest.mark.parametrize("placement", ["system", "after_history"])
def test_a_search_costs_about_what_was_said(tmp_path, server, placement):
    search = {
        "ideas": [*HELPFUL.values(), IDLE],
        "placement": placement,
        "demonstrations": {"fixed": 0, "retrieved": 0},
    }
    experiment = long_experiment(tmp_path, server, search=search)
    checked = autoprompt.check(experiment)
    assert_near(checked, autoprompt.optimize(experiment, tmp_path / "run").usage)
    assert checked.usd < 0.5 * checked.usd_without_cache


def test_an_evaluation_is_priced_by_its_samples_and_needs_nothing_to_search_with(tmp_path, server):
    experiment = long_experiment(tmp_path, server, search={"demonstrations": {"fixed": 0, "retrieved": 0}})
    checked = autoprompt.check(experiment, command="evaluate")
    usage = autoprompt.evaluate(experiment, tmp_path / "run").usage
    assert (checked.priced, checked.evaluations, checked.calls) == ("evaluate", 240, usage.calls)
    assert_near(checked, usage)


@pytest.mark.parametrize(("command", "run"), [("calibrate", "calibrate"), ("tune", "tune_rubric")])
def test_a_rubric_run_is_priced_by_its_own_plan_and_needs_no_world_model(tmp_path, command, run):
    with ScriptedServer(lambda body: planted_judges.respond(body) if body["messages"][1:] else "Hello.") as server:
        keys = {
            "search": {"ideas": [planted_judges.CHECK_VALUES, planted_judges.BE_KIND, IDLE, *HELPFUL.values()]},
            "budget": {"evaluations": 400},
        }
        records = with_long_starts(planted_judges.queue_trajectories(60))
        experiment = planted_judges.queue_experiment(tmp_path, server.url, "teachable", records=records, **keys)
        written = json.loads(experiment.read_text())
        written["models"]["judge"][0] |= PRICE
        experiment.write_text(json.dumps(written))
        checked = json.loads(CliRunner().invoke(main, ["check", str(experiment), "--for", command, "--json"]).stdout)
        usage = getattr(autoprompt, run)(experiment, tmp_path / "run").usage
        piloted = autoprompt.check(experiment, command=command, pilot=2)
    assert checked["usd"] == pytest.approx(usage.usd * 4 / 3.5, rel=0.15 if command == "calibrate" else 0.4)
    assert usage.evaluations <= checked["evaluations"] <= 400
    assert piloted.usage.calls == 4
    assert piloted.tokens < checked["tokens"]


def test_hours_follow_the_pilots_pace_and_the_concurrency(tmp_path, server):
    server.latency = 0.05
    hours = {}
    for concurrency in (1, 8):
        keys = {"objective": "rules", "roles": ["world"], "models": {"world": {"concurrency": concurrency}}}
        hours[concurrency] = autoprompt.check(long_experiment(tmp_path, server, **keys), pilot=2).hours
        assert hours[concurrency] >= 900 * 0.05 / concurrency / 3600
    guessed = [
        autoprompt.check(long_experiment(tmp_path, server, **keys | {"models": {"world": {"concurrency": n}}})).hours
        for n in (1, 8)
    ]
    assert 4 * guessed[1] < guessed[0] < 8 * guessed[1]


def test_a_pilot_that_meets_no_cache_counts_none(tmp_path, server):
    experiment = long_experiment(tmp_path, server, objective="rules", roles=["world"])
    server.respond = lambda body: Answer(wavering(body), cached_tokens=0)
    assert autoprompt.check(experiment).cached_tokens > 0
    checked = autoprompt.check(experiment, pilot=2)
    assert (checked.cached_tokens, checked.usd) == (0, checked.usd_without_cache)


def short_task(model):
    rows = [{"input": f"{n} and {n + 1}", "output": str(2 * n + 1)} for n in range(120)]
    keys = {"data": rows, "kind": "task", "prompt": "Add the numbers.", "metric": "exact_match"}
    keys |= {"models": {"world": model}, "search": {"ideas": ["Give digits alone."], "notes": False}}
    return keys | {"budget": {"evaluations": 400}, "tracking": {"mlflow": False}}


def test_a_short_task_is_not_charged_for_rules_that_nobody_will_write(tmp_path):
    experiment = short_task(lambda messages: "3")
    checked, usage = autoprompt.check(experiment), autoprompt.optimize(experiment, tmp_path).usage
    assert checked.tokens / checked.calls < 2.5 * usage.tokens / usage.calls


def test_right_or_wrong_scores_need_several_wins_even_with_no_noise():
    domain = autoprompt.check(short_task(lambda messages: "3"), pilot=8).domains["custom"]
    assert domain.pilot.noise == 0
    assert 4 < domain.pilot.smallest_provable_gain * domain.test / 100 < 10


def test_a_pilot_passes_over_a_domain_that_is_too_small(tmp_path, server):
    server.respond = wavering
    experiment = write_experiment(tmp_path, server.url, records=[*trajectories(), *trajectories(1, "swe")])
    domains = autoprompt.check(experiment, command="evaluate", pilot=2).domains
    assert domains["terminal"].pilot and not domains["swe"].pilot


def test_an_unknown_command_is_refused_with_the_choices(tmp_path):
    with pytest.raises(autoprompt.InputError, match="Choose from evaluate, optimize, sweep, calibrate, tune"):
        autoprompt.check({"prompt": SEED_PROMPT}, command="rubric")
