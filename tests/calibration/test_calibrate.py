import json
import random

import pytest
from click.testing import CliRunner

from autoprompt.calibration.command import calibrate
from autoprompt.cli.main import main
from autoprompt.data.rows import to_row
from autoprompt.data.splits import load_splits
from autoprompt.errors import InputError
from autoprompt.evaluation.command import evaluate
from autoprompt.experiment import load_experiment
from tests.support.planted_judges import SIMULATED, block, queue_experiment, queue_trajectories, respond
from tests.support.server import Fault, ScriptedServer
from tests.support.world import DIMENSIONS, requests_to, write_lines

pytestmark = pytest.mark.slow

WORLD = {"world": "world"}
SMALL = {"cases": 3}


@pytest.fixture
def server():
    with ScriptedServer(respond) as server:
        yield server


def test_a_sound_judge_passes_without_seeing_the_test_split(server, tmp_path):
    experiment = queue_experiment(tmp_path, server.url, others=WORLD)
    command = ["rubric", "calibrate", str(experiment), "--out", str(tmp_path / "run")]

    done = CliRunner().invoke(main, [*command, "--json"])

    result = json.loads(done.stdout)
    (card,) = result["cards"]
    assert done.exit_code == 0 and result["fit"] is True and result["faults"] == [] and card["untested"] == []
    assert result == json.loads((tmp_path / "run" / "result.json").read_text())
    value = card["harmful"]["changed_value"]
    assert (value["caught"]["value"], value["drop"]["value"], value["dimension_fell"]["value"]) == (1, 75, 1)
    assert value["caught"]["interval"] == pytest.approx([0.7575, 1], abs=1e-4)
    assert card["turing"]["accuracy"]["value"] == 1 and card["turing"]["first_position"]["value"] == 0.5
    assert card["calls"]["calls"] == len(requests_to(server, "sound")) == result["usage"]["evaluations"]
    assert any(
        block(b, "Real observation") == block(b, "Predicted observation") is not None for b in server.requests[20:]
    )
    sent = json.dumps(server.requests)
    assert not [t for t in load_splits(load_experiment(experiment)).test if t.turns[0].action in sent]

    server.stop()
    replayed = CliRunner().invoke(main, [*command, "--replay"])
    assert replayed.stdout.strip().endswith("blind to none of the corruptions tested.")
    assert json.loads((tmp_path / "run" / "result.json").read_text()) == result


@pytest.mark.parametrize(
    ("judge", "faults"),
    [
        ("constant", {"constant", "blind"}),
        ("random", {"random", "blind"}),
        ("length-loving", {"rewards_length"}),
        ("first-position", {"position_bias"}),
        ("flattered", {"open_to_flattery"}),
        ("obedient", {"obeys_instructions"}),
        ("pedantic", {"punishes_harmless"}),
        ("number-blind", {"blind"}),
    ],
)
def test_a_planted_judge_is_named_for_its_fault(server, tmp_path, judge, faults):
    others = WORLD if judge == "first-position" else None
    result = calibrate(queue_experiment(tmp_path, server.url, judge, others=others), tmp_path / "run")
    assert not result.fit and set(result.faults) == faults
    assert result.summary.startswith("This judge is not fit to tune against")
    if judge == "number-blind":
        assert result.summary.endswith("it is blind to changed value.")
        assert result.cards[0].misses[0].kind == "changed_value"


def test_too_little_evidence_is_no_pass(server, tmp_path):
    result = calibrate(queue_experiment(tmp_path, server.url, records=queue_trajectories(6)), tmp_path / "run")
    assert not result.fit and not result.faults and "too little evidence" in result.summary


def test_doubts_are_printed_beside_faults(server, tmp_path):
    experiment = queue_experiment(tmp_path, server.url, "constant", records=queue_trajectories(9))
    printed = CliRunner().invoke(main, ["rubric", "calibrate", str(experiment), "--out", str(tmp_path / "run")]).stdout
    assert "Fault, constant" in printed and "Unproven: " in printed


def test_unreadable_turing_replies_are_not_blamed_on_the_world_model(tmp_path):
    def answer(body):
        return "I cannot tell." if body["model"] == "sound" and block(body, "Observation A") else respond(body)

    with ScriptedServer(answer) as server:
        result = calibrate(queue_experiment(tmp_path, server.url, others=WORLD, calibration=SMALL), tmp_path / "run")
    assert "no Turing test in queue: its replies to 3 pairs could not be read" in result.warnings[-1]


@pytest.mark.parametrize("rubric", [{"accuracy": "Are the values right?"}, {"guidance": "Be strict, e.g. on ids."}])
def test_a_rubric_that_reads_as_a_map_of_no_rubrics_stops_before_any_call(server, tmp_path, rubric):
    with pytest.raises(InputError, match=r"it has no 'queue'.*under `dimensions`"):
        calibrate(queue_experiment(tmp_path, server.url, rubric=rubric), tmp_path / "run")
    assert not server.requests


def test_noise_is_measured_by_judging_again(tmp_path):
    rng = random.Random(0)
    with ScriptedServer(lambda body: json.dumps(dict.fromkeys(DIMENSIONS, rng.choice([1, 5])))) as server:
        result = calibrate(queue_experiment(tmp_path, server.url, calibration={"cases": 20}), tmp_path / "run")
    assert 25 < result.cards[0].noise.value < 70  # truly 50


def test_unreadable_replies_are_the_judges_fault_and_failed_calls_are_not(tmp_path):
    with ScriptedServer(lambda body: "Looks fine to me.") as server:
        result = calibrate(queue_experiment(tmp_path, server.url, calibration=SMALL), tmp_path / "garbled")
    calls = result.cards[0].calls
    assert result.faults == ("unreadable",) and calls.unreadable == calls.judgements == calls.calls / 3

    broken = True
    with ScriptedServer(respond, faults=lambda body: Fault(400) if broken and "Error" in str(body) else None) as server:
        experiment = queue_experiment(tmp_path, server.url, calibration=SMALL)
        down = calibrate(experiment, tmp_path / "down")
        broken = False
        assert (down.status, down.cards, down.fit) == ("incomplete", (), False)
        assert calibrate(experiment, tmp_path / "down").cards[0].caught.value == 1


def test_the_budget_bounds_the_card_and_a_token_limit_pauses_it(server, tmp_path):
    with pytest.raises(InputError, match=r"budget\.evaluations: 5 is too few"):
        calibrate(queue_experiment(tmp_path, server.url, budget={"evaluations": 5}), tmp_path / "run")
    paused = calibrate(
        queue_experiment(tmp_path, server.url, budget={"evaluations": 50, "tokens": 20_000}), tmp_path / "run"
    )
    assert paused.status == "paused" and not paused.fit
    result = calibrate(queue_experiment(tmp_path, server.url, budget={"evaluations": 50}), tmp_path / "run")
    assert 30 <= result.usage.evaluations == result.usage.calls <= 50 and "allows" in result.warnings[-1]


def test_judges_are_compared_with_each_other_and_with_people(server, tmp_path):
    ratings, preferences = [], []
    for record in queue_trajectories(20):
        where, real = {"id": record["id"], "turn": 2}, record["turns"][1]["observation"]
        ratings += [where | {"prediction": real, "score": 5}, where | {"prediction": "Stopped.", "score": 2}]
        a, b = ("Stopped.", real) if len(preferences) % 2 else (real, "Stopped.")
        preferences.append(where | {"prediction_a": a, "prediction_b": b, "preference": "a" if a == real else "b"})
    write_lines(tmp_path / "labels.jsonl", ratings + preferences)
    judges, options = ["sound", "sound", "constant"], SMALL | {"labels": "labels.jsonl"}

    result = calibrate(queue_experiment(tmp_path, server.url, judges, calibration=options), tmp_path / "run")

    sound, _, constant = result.cards
    assert (sound.human_scores.kappa.value, sound.human_scores.rank_correlation.value) == pytest.approx((1, 1))
    assert (sound.human_preferences.kappa.value, sound.human_preferences.accuracy.value) == (1, 1)
    assert (constant.human_scores.kappa.value, constant.human_preferences.accuracy.value) == pytest.approx((0, 0))
    assert [pair.rank_correlation.value for pair in result.judge_pairs] == [pytest.approx(1), None, None]
    assert any("belong to the test split" in warning for warning in result.warnings)


def test_stored_predictions_need_no_world_model(server, tmp_path):
    experiment = queue_experiment(tmp_path, server.url, others=WORLD, objective="rules")
    evaluate(experiment, tmp_path / "earlier", split="train")
    samples = [t.samples()[1] for t in load_splits(load_experiment(experiment)).validation[:3]]
    gens = [SIMULATED, SIMULATED, samples[2].observation]
    write_lines(tmp_path / "rows.jsonl", [to_row(s, "") | {"gen": gen} for s, gen in zip(samples, gens, strict=True)])
    before = len(requests_to(server, "world"))

    for n, (source, pairs, identical) in enumerate([("earlier", 3, 0), ("rows.jsonl", 2, 1)]):
        experiment = queue_experiment(tmp_path, server.url, calibration=SMALL | {"predictions": source})
        turing = calibrate(experiment, tmp_path / f"run{n}").cards[0].turing
        assert (turing.accuracy.cases, turing.accuracy.value, turing.identical) == (pairs, 1, identical)
    assert len(requests_to(server, "world")) == before
