import json
import random

import pytest
from click.testing import CliRunner

from autoprompt import InputError, check, compare, evaluate, optimize
from autoprompt.cli.main import main
from tests.support.world import DIMENSIONS, HELPFUL, respond, trajectories, world, write_experiment, write_lines

pytestmark = pytest.mark.slow


def patient(body):
    return "Hello." if len(body["messages"]) == 1 and "Action" not in str(body) else respond(body)


def test_the_estimate_is_near_what_the_run_then_spends(tmp_path, server):
    server.respond = patient
    priced = {"world": {"price": {"input": 1, "output": 1}}}
    experiment = write_experiment(tmp_path, server.url, models=priced, template="terminal")
    checked = check(experiment)
    assert len(server.requests) <= 2
    assert checked.domains["terminal"].test == 17
    estimate = next(cost for cost in checked.costs if cost.role == "world")
    spent = optimize(experiment, tmp_path / "run").usage.roles["world"]
    assert estimate.tokens / estimate.calls == pytest.approx(spent.tokens / spent.calls, rel=0.25)
    assert checked.usd == pytest.approx(estimate.tokens / 1e6, rel=0.01)


def test_a_noisier_model_needs_a_larger_gain(tmp_path, server):
    server.respond = patient
    experiment = write_experiment(tmp_path, server.url)
    quiet = check(experiment, pilot=8).domains["terminal"].pilot

    def noisy(body):
        if body["model"] == "world" and random.Random(str(body)).random() < 0.5:
            return "WRONG"
        return patient(body)

    server.respond = noisy
    loud = check(experiment, pilot=8).domains["terminal"].pilot
    assert quiet.noise == 0 < loud.noise
    assert quiet.smallest_provable_gain < loud.smallest_provable_gain
    assert "With 17 test trajectories" in loud.advice


def test_check_finds_a_wrong_model_name(tmp_path, server):
    server.respond, server.models = patient, ["world"]
    with pytest.raises(InputError, match=r"models\.judge\.model"):
        check(write_experiment(tmp_path, server.url))


def gate(*arguments):
    return CliRunner().invoke(main, ["compare", *map(str, arguments)]).exit_code


def test_two_runs_are_compared_by_domain_and_dimension_and_gate_ci(tmp_path, server):
    a, b, c = (tmp_path / name for name in "abc")
    first = evaluate(write_experiment(tmp_path, server.url), a)
    (tmp_path / "seed.txt").write_text(HELPFUL["upper"])
    second = evaluate(write_experiment(tmp_path, server.url), b)
    result = compare(a, b)
    assert (result.verdict, result.losses) == ("improved", 0)
    assert result.gain == pytest.approx(second.score - first.score)
    assert "--split test" in result.warnings[0]
    assert list(result.domains["terminal"].dimensions) == list(DIMENSIONS)
    assert [gate(a, b), gate(b, a), gate(a, a), gate(a, a, "--require", "improved")] == [0, 1, 0, 1]
    server.respond = lambda body: world(body) if body["model"] == "world" else respond(body | {"model": "judge"})
    evaluate(write_experiment(tmp_path, server.url, models={"judge": {"model": "other"}}), c, reuse=[b])
    with pytest.raises(InputError, match="different judges"):
        compare(a, c)
    assert gate(a, c, "--any-judge") == 0


def test_two_judged_files_are_paired_whatever_their_order(tmp_path):
    def rows(lift, judge="j"):
        return [
            {"task": "web", "id": n, "turn_idx": 1, "gen": "x", "failed": 0.0, "judge_model": judge}
            | dict.fromkeys((*DIMENSIONS, "total_score"), 1 + n % 4 + lift)
            for n in range(20)
        ]

    a, b = write_lines(tmp_path / "a.jsonl", rows(0)), write_lines(tmp_path / "b.jsonl", rows(1)[::-1])
    printed = json.loads(CliRunner().invoke(main, ["compare", str(a), str(b), "--json"]).stdout)
    assert (printed["verdict"], printed["gain"], printed["wins"]) == ("improved", 25, 20)
    assert gate(a, write_lines(tmp_path / "c.jsonl", rows(1, "k"))) == 2
    assert gate(a, write_lines(tmp_path / "mixed.jsonl", rows(1, "k")[:10] + rows(1)[10:])) == 2
    silent = [*rows(0)[1:], {"task": "web", "id": 0, "turn_idx": 1, "gen": "", "failed": 1.0}]
    assert "1 rows have an empty gen" in compare(a, write_lines(tmp_path / "d.jsonl", silent)).warnings[0]


def test_a_run_that_has_not_scored_its_samples_cannot_pass_a_gate(tmp_path, server):
    records = [*trajectories(12, turns=1), *trajectories(12, "swe", turns=1)]
    keys = {"records": records, "roles": ["world"], "objective": "rules", "models": {"world": {"max_tokens": 20}}}
    whole = evaluate(write_experiment(tmp_path, server.url, **keys), tmp_path / "a")
    limited = write_experiment(tmp_path, server.url, budget={"tokens": whole.usage.tokens * 4 // 5}, **keys)
    assert evaluate(limited, tmp_path / "b").status == "paused"
    with pytest.raises(InputError, match="is paused"):
        compare(tmp_path / "a", tmp_path / "b")
    optimize(write_experiment(tmp_path, server.url, **keys), tmp_path / "c", test=False)
    with pytest.raises(InputError, match="--no-test"):
        compare(tmp_path / "a", tmp_path / "c")


def test_a_pilot_takes_the_two_trajectories_that_noise_needs(tmp_path, server):
    server.respond = patient
    assert check(write_experiment(tmp_path, server.url), pilot=1).domains["terminal"].pilot.seed.trajectories == 2


def test_the_estimate_counts_the_critiques_of_a_search_on_the_rules(tmp_path, server):
    server.respond = patient
    experiment = write_experiment(
        tmp_path, server.url, roles=("world", "judge", "optimizer"), search={"objective": "rules"}
    )
    checked = check(experiment)
    assert next(cost.calls for cost in checked.costs if cost.role == "judge") > checked.test_evaluations


def test_an_experiment_that_cannot_be_optimized_may_be_about_its_judge(tmp_path, server):
    experiment = write_experiment(tmp_path, server.url, roles=("judge",))
    with pytest.raises(InputError, match=r"models\.world is missing.*--for calibrate"):
        check(experiment)
    with pytest.raises(InputError) as asked:
        check(experiment, command="optimize")
    assert "calibrate" not in str(asked.value)


def test_other_domains_than_the_experiments_are_named_with_what_serves_them(tmp_path, server):
    server.respond = patient
    records = trajectories(6) + trajectories(4, "os")
    mixed = check(write_experiment(tmp_path, server.url, records=records, domain="terminal"), command="evaluate")
    assert any("os (4), which are run as domains of their own, with the same `template`." in w for w in mixed.warnings)
    alone = write_experiment(tmp_path, server.url, records=trajectories(6), domain="terminal")
    assert not any("`domain" in warning for warning in check(alone, command="evaluate").warnings)
