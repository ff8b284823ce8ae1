import json
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import optuna
import pytest
from click.testing import CliRunner

from autoprompt import InputError, RunError, check, evaluate, load_experiment, load_result, report
from autoprompt.cli.main import main
from autoprompt.run.loading import load_inputs
from autoprompt.sweep.command import sweep
from autoprompt.sweep.plan import load_variants, plan_sweep
from autoprompt.tracking.optuna_storage import open_storage
from tests.support.server import Fault
from tests.support.sweeps import BEST, SPACE, essence, write_sweep
from tests.support.world import HELPFUL, respond, system_of, trajectories, write_experiment

pytestmark = pytest.mark.slow

SMALL = {"variables": SPACE["variables"]}
TPE = {**SMALL, "temperature": {"low": 0, "high": 1}, "trials": 12}


def test_a_grid_finds_the_planted_winner_for_fewer_evaluations_and_its_file_stands_alone(tmp_path, server):
    experiment = write_sweep(tmp_path, server.url)
    done = CliRunner().invoke(main, ["sweep", str(experiment), "--out", str(tmp_path / "run")])
    assert done.exit_code == 0, done.output
    assert "winner" in done.stdout
    result = load_result(tmp_path / "run")
    study, domain = result.studies["terminal"], result.domains["terminal"]
    assert (result.sampler, len(study.trials), study.winner.params) == ("grid", 12, BEST)
    assert (domain.verdict, domain.recommended, domain.score) == ("improved", "best", 100)
    assert study.evaluations < 0.75 * 12 * study.trials[study.winner.trial].samples
    assert result.usage.evaluations == study.evaluations + 2 * domain.passes * domain.samples == len(server.requests)
    assert next(iter(study.importance)) == "variables.rule"
    assert study.importance["sections.padding"] < 0.1

    stored = optuna.load_study(study_name=None, storage=open_storage(tmp_path / "run", None))
    assert [(t.number, t.params, t.state.name.lower()) for t in stored.trials] == [
        (t.number, t.params, t.state) for t in study.trials
    ]
    assert stored.best_value == 100

    tested = system_of(server.requests[-1])
    alone = write_experiment(tmp_path, server.url, template=f"run/{domain.prompt_file}", objective="rules")
    assert evaluate(alone, tmp_path / "alone", split="test").score == 100
    assert system_of(server.requests[-1]) == tested


def test_without_pruning_all_trials_meet_the_same_samples_and_none_from_the_test(tmp_path, server):
    experiment = write_sweep(tmp_path, server.url, SMALL | {"prune": False})
    result = sweep(experiment, tmp_path / "run", test=False)
    met = {}
    for body in server.requests:
        met.setdefault(system_of(body), set()).add(json.dumps(body["messages"][1:]))
    (domain,) = load_inputs(load_experiment(experiment)).domains
    samples = [sample for trajectory in domain.splits.validation for sample in trajectory.samples()]
    asked = {json.dumps([vars(message) for message in domain.seed.messages(sample)[1:]]) for sample in samples}
    assert list(met.values()) == [asked] * 3
    assert (result.test_openings, result.domains["terminal"].verdict) == (0, None)
    assert sweep(experiment, tmp_path / "run").domains["terminal"].verdict == "improved"


@pytest.mark.slow
def test_one_seed_gives_the_same_trials_also_after_a_kill_and_in_a_replay(tmp_path, server):
    experiment = write_sweep(tmp_path, server.url, TPE, models={"world": {"concurrency": 2}})
    clean = sweep(experiment, tmp_path / "clean")
    assert (clean.sampler, len({json.dumps(t.params) for t in clean.studies["terminal"].trials})) == ("tpe", 12)
    calls, reached = len(server.requests), threading.Event()
    server.requests.clear()
    server.faults = lambda body: reached.set() if len(server.requests) >= calls // 2 else None
    command = [sys.executable, "-m", "autoprompt", "sweep", experiment, "--out", tmp_path / "run"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
        assert reached.wait(120)
        process.kill()
    with pytest.raises(RunError, match="cannot be replayed"):
        sweep(experiment, tmp_path / "run", replay=True)
    assert essence(sweep(experiment, tmp_path / "run")) == essence(clean)
    assert len(server.requests) <= calls + 2
    stored = optuna.load_study(study_name=None, storage=open_storage(tmp_path / "run", None)).trials
    assert [trial.state.is_finished() for trial in stored] == [True] * 12

    server.stop()
    shutil.move(tmp_path / "run", tmp_path / "moved")
    (tmp_path / "moved" / "result.json").unlink()
    assert essence(sweep(experiment, tmp_path / "moved", replay=True)) == essence(clean)


def test_the_front_holds_what_nothing_beats_on_both_score_and_tokens(tmp_path, server):
    result = sweep(write_sweep(tmp_path, server.url, SPACE | {"pareto": True}), tmp_path / "run", test=False)
    study = result.studies["terminal"]
    front = [study.trials[setup.trial] for setup in study.front]
    assert front[0].params == {"sections.counting": False, "sections.padding": False, "variables.rule": ""}
    assert front[-1].params == BEST
    assert [t.score for t in front] == sorted({t.score for t in front})
    assert [t.tokens for t in front] == sorted({t.tokens for t in front})
    assert len({(tmp_path / "run" / setup.prompt_files["terminal"]).read_text() for setup in study.front}) == len(front)


@pytest.mark.parametrize(("domains", "studies"), [("each", ["mcp", "terminal"]), ("together", ["all"])])
def test_domains_are_swept_apart_or_together_within_the_budget(tmp_path, server, domains, studies):
    records = trajectories(turns=1) + trajectories(domain="mcp", turns=1)
    experiment = write_sweep(
        tmp_path, server.url, SPACE | {"domains": domains}, records=records, budget={"evaluations": 290}
    )
    result = sweep(experiment, tmp_path / "run")
    assert list(result.studies) == studies
    assert len(server.requests) <= result.usage.evaluations <= 290
    assert result.pooled.verdict == "improved"


def test_a_winning_model_goes_to_the_test_with_its_settings(tmp_path, server):
    def models(body):
        wise = body["model"] == "wise" and body["top_p"] == 0.5 and body["temperature"] == 0
        rule = [{"role": "system", "content": HELPFUL["upper"]}] * wise
        return respond({"model": "world", "messages": rule + body["messages"]})

    server.respond = models
    space = {"models": ["world", "wise"], "temperature": [0, 1], "extra_body": {"top_p": [0.5, 1]}}
    result = sweep(write_sweep(tmp_path, server.url, space), tmp_path / "run")
    assert result.studies["terminal"].winner.world == {"model": "wise", "temperature": 0, "extra_body": {"top_p": 0.5}}
    assert result.domains["terminal"].verdict == "improved"


def test_the_baseline_keeps_a_tie_and_demonstrations_come_from_train(tmp_path, server):
    experiment = write_sweep(tmp_path, server.url, {"demonstrations": [1, 2], "retrieved": [0, 1]})
    result = sweep(experiment, tmp_path / "run")
    assert result.studies["terminal"].winner.trial is None
    assert (result.domains["terminal"].gain, result.domains["terminal"].recommended) == (0, "seed")
    splits = load_inputs(load_experiment(experiment)).domains[0].splits
    systems = "".join({system_of(body) for body in server.requests})
    shown = [any(t.turns[0].action in systems for t in part) for part in (splits.train, splits.validation, splits.test)]
    assert shown == [True, False, False]


def test_a_limit_pauses_and_a_failing_model_stops_and_both_resume_to_the_same_result(tmp_path, server):
    keys = {"sweep": SMALL, "models": {"world": {"max_tokens": 100}}}
    clean = sweep(write_sweep(tmp_path, server.url, **keys), tmp_path / "clean")
    limited = write_sweep(tmp_path, server.url, budget={"evaluations": 1000, "tokens": 1500}, **keys)
    paused = sweep(limited, tmp_path / "run")
    assert paused.status == "paused"
    assert 0 < paused.usage.tokens <= 1500
    experiment = write_sweep(tmp_path, server.url, **keys)
    server.faults = lambda body: Fault(400) if HELPFUL["upper"] in system_of(body) else None
    with pytest.raises(RunError, match=r"stopped at variables\.rule=The upper"):
        sweep(experiment, tmp_path / "run")
    server.faults = None
    assert essence(sweep(experiment, tmp_path / "run")) == essence(clean)
    again = sweep(experiment, tmp_path / "again", reuse=[tmp_path / "run"])
    assert (again.usage.calls, again.test_openings, again.studies) == (0, 2, clean.studies)


def test_a_changed_template_file_is_refused_on_resume(tmp_path, server):
    (tmp_path / "other.txt").write_text("One.")
    experiment = write_sweep(tmp_path, server.url, {"templates": ["seed", "other.txt"]})
    sweep(experiment, tmp_path / "run", test=False)
    (tmp_path / "other.txt").write_text("Two.")
    with pytest.raises(InputError, match=r"sweep\.templates changed"):
        sweep(experiment, tmp_path / "run")


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (None, "no `sweep` section"),
        ({}, "nothing to try"),
        ({"sections": ["countng"]}, "Did you mean 'counting'"),
        ({"variables": {"initial_state": ["a"]}}, "in none of the templates"),
        ({"variables": {"rule": []}}, r"sweep\.variables\.rule: has no values"),
        ({"variables": {"rule": [1, True]}}, "entry 2 equals entry 1"),
        ({"temperature": [0, -1]}, r"sweep\.temperature"),
        ({"temperature": {"low": 1, "high": 0}}, "`low` must be below"),
        ({"temperature": {"low": 0, "hihg": 1}}, "Did you mean 'high'"),
        ({"temperature": {"low": 0, "high": 1}, "sampler": "grid"}, "Add `step`"),
        ({"demonstrations": {"low": 0, "high": 2.5}}, "whole numbers"),
        ({"max_tokens": [5, 0]}, r"sweep\.max_tokens"),
        ({"extra_body": {"n": [1, 2]}}, "'n' cannot be set"),
        ({"templates": ["missing.txt"]}, r"missing\.txt"),
        ({"models": ["world", {"model": "world"}]}, "there twice"),
        ({"max_tokens": {"low": 1, "high": 500}, "sampler": "grid"}, "the least that would do is"),
    ],
)
def test_a_bad_space_is_refused_before_any_call(tmp_path, server, space, message):
    with pytest.raises(InputError, match=message):
        sweep(write_sweep(tmp_path, server.url, space), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_check_tries_every_swept_model_and_the_storage(tmp_path, server):
    server.models = ["world", "judge", "other"]
    assert check(write_sweep(tmp_path, server.url, {"models": ["world", "other"]})).evaluations < 1000
    with pytest.raises(InputError, match=r"sweep\.models\.2\.model"):
        check(write_sweep(tmp_path, server.url, {"models": ["world", "ohter"]}))
    with pytest.raises(InputError, match="Cannot open the ledger"):
        check(write_sweep(tmp_path, server.url, storage=f"sqlite:///{tmp_path}"))


def test_the_example_can_be_planned():
    experiment = load_experiment(Path(__file__).parents[2] / "experiments" / "sweep.yaml")
    domains = load_inputs(experiment).domains
    assert plan_sweep(experiment, domains, load_variants(experiment, domains)).trials == 24


def test_a_budget_that_leaves_out_combinations_is_named_with_the_one_that_tries_all(tmp_path, server):
    server.respond = lambda body: "Hello." if len(body["messages"]) == 1 else respond(body)
    small = write_sweep(tmp_path, server.url, budget={"evaluations": 170})
    (warning,) = (warning for warning in check(small).warnings if "tries only 2 of its 12 combinations" in warning)
    result = sweep(small, tmp_path / "small", test=False)
    assert warning in result.warnings
    assert not result.studies["terminal"].importance

    enough = int(re.search(r"A budget of (\d+) would try all 12", warning)[1])
    short = check(write_sweep(tmp_path, server.url, budget={"evaluations": enough - 1}))
    assert any("tries only 11 of its 12" in warning for warning in short.warnings)
    result = sweep(write_sweep(tmp_path, server.url, budget={"evaluations": enough}), tmp_path / "all", test=False)
    assert len(result.studies["terminal"].trials) == 12
    assert not any("tries only" in warning for warning in result.warnings)


def test_the_summary_ends_with_the_winners_settings_and_the_folder_alone_replays(tmp_path, server):
    run = tmp_path / "run"
    result = sweep(write_sweep(tmp_path, server.url, SMALL | {"temperature": [0.5]}), run)
    last = (run / "summary.txt").read_text().splitlines()[-1]
    assert "variables.rule=The upper" in last and '"temperature": 0.5' in last
    assert sweep(run, replay=True) == result
    with pytest.raises(InputError, match=r"is a run folder.*autoprompt sweep EXPERIMENT --out"):
        sweep(run, tmp_path / "other")
    with pytest.raises(InputError, match=r"Replay it with `autoprompt sweep \S+ --replay`"):
        evaluate(run, replay=True)
    with pytest.raises(InputError, match="out is missing"):
        sweep(tmp_path / "experiment.yaml")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_the_report_of_a_run_stopped_within_a_step_has_all_its_calls(tmp_path, server, stop):
    experiment = write_sweep(tmp_path, server.url, models={"world": {"concurrency": 1}})
    reached = threading.Event()
    server.latency = lambda body: 0.05
    server.faults = lambda body: (reached.set() or Fault("hang")) if len(server.requests) > 20 else None
    command = [sys.executable, "-m", "autoprompt", "sweep", experiment, "--out", tmp_path / "run"]
    default = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job ignores it
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL, preexec_fn=default) as process:
        assert reached.wait(120)
        time.sleep(0.5)  # for the last reply to be stored
        process.send_signal(stop)
    spent = "20 evaluations, 20 calls" if stop == signal.SIGINT else " 20 calls"
    assert spent in report(tmp_path / "run", tmp_path / "report.md").read_text()
