"""The size of the final test, and its passes."""

import random
import threading
import time
from collections import Counter

import pytest

import autoprompt
from autoprompt import InputError, optimize
from tests.support.planted_gains import RULE, PlantedModel, experiment, steady, uneven
from tests.support.sweeps import essence


def tuned(folder, model, **keys):
    return optimize(experiment(model, **keys), folder).domains["custom"]


def reserved(**keys):
    return autoprompt.check(experiment(PlantedModel(steady(0)), **keys)).test_evaluations


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"test_rows": 120}, 2 * 240),
        ({"test_rows": 240}, 480),
        ({"test_rows": 30}, 4 * 60),
        ({"test_rows": 30, "test": {"passes": 1}}, 60),
        ({"test_rows": 120, "test": {"share": 0.5}}, 3 * 240),
        ({"test_rows": 600}, 490),
        ({"test_rows": 600, "test": {"share": 0.01}}, 200),
        ({"test_rows": 9}, 18),
    ],
)
def test_the_test_is_given_about_its_share_in_whole_passes(keys, expected):
    assert reserved(evaluations=1400, **keys) == expected


def test_more_passes_never_take_the_least_that_a_search_needs():
    with pytest.raises(InputError, match="the least that would do is") as refusal:
        reserved(evaluations=61, test={"share": 1})
    least = int(str(refusal.value).partition("would do is ")[2].split()[0].strip(".,"))
    assert [reserved(evaluations=least + more, test={"share": 1}) for more in (0, 59, 60)] == [60, 60, 120]


@pytest.mark.parametrize("keys", [{"test": {"share": 0}}, {"test": {"passes": 0}}, {"recommend": "always"}])
def test_a_bad_setting_is_refused_by_name(keys):
    with pytest.raises(InputError, match=next(iter(keys))):
        reserved(**keys)


def test_a_large_test_is_subsampled_over_all_trajectories_and_leaves_the_search_its_share(tmp_path):
    model = PlantedModel(steady(10), noise=20)
    result = optimize(experiment(model, test_rows=60, turns=6, test={"passes": 1}), tmp_path)
    domain = result.domains["custom"]
    assert autoprompt.check(experiment(model, test_rows=60, turns=6)).test_evaluations == 210
    assert (domain.subsample_of, domain.trajectories, domain.verdict) == (360, 60, "improved")
    assert 105 <= domain.samples == (600 - result.search_usage.evaluations) // 2
    seed, best = ({text for tuned, text in model.test_calls() if tuned == side} for side in (False, True))
    assert seed == best and len(best) == domain.samples
    per_trajectory = Counter(text.split()[2] for text in best).values()
    assert max(per_trajectory) - min(per_trajectory) <= 1
    assert f"cover {domain.samples} of the test" in (tmp_path / "report.html").read_text()


def test_what_the_search_leaves_unspent_buys_passes(tmp_path):
    model, keys = PlantedModel(steady(5), noise=30), {"evaluations": 20_000, "test": {"share": 0.003, "passes": 2}}
    assert reserved(**keys) == 60
    domain = tuned(tmp_path, model, **keys)
    assert domain.passes == 2
    assert set(model.test_calls().values()) == {2}


def test_an_open_question_gets_every_pass_and_a_sample_counts_once(tmp_path):
    model = PlantedModel(steady(5), noise=40)
    result = optimize(experiment(model, evaluations=700), tmp_path)
    domain, table = result.domains["custom"], autoprompt.load_table(tmp_path, "samples")
    assert (domain.passes, domain.stopped, domain.samples, domain.seed.samples) == (4, None, 30, 30)
    assert domain.wins + domain.losses + domain.ties == 30
    assert set(model.test_calls().values()) == {4}
    assert result.usage.evaluations == model.calls.total() <= 700
    assert table.groupby(["prompt", "repeat"]).size().to_dict() == {
        (side, repeat): 30 for side in ("seed", "best") for repeat in range(4)
    }
    assert table[table.prompt == "best"].score.mean() == pytest.approx(domain.score)


@pytest.mark.parametrize(
    ("model", "verdict", "stopped"),
    [
        (PlantedModel(steady(25), noise=10), "improved", "decided"),
        (PlantedModel(steady(-25), noise=10), "worse", "decided"),
        (PlantedModel(uneven(0), noise=10), "inconclusive", "hopeless"),
        (PlantedModel(uneven(8)), "improved", "identical"),
    ],
)
def test_it_stops_when_more_passes_would_change_nothing(tmp_path, model, verdict, stopped):
    domain = tuned(tmp_path, model, evaluations=700)
    assert (domain.verdict, domain.stopped, domain.passes) == (verdict, stopped, 2)
    assert model.spent_on("test") == 2 * 60


def test_an_early_stop_pays_for_its_look_with_a_wider_interval(tmp_path):
    early = tuned(tmp_path / "early", PlantedModel(steady(25), noise=20), evaluations=700)
    fixed = tuned(tmp_path / "fixed", PlantedModel(steady(25), noise=20), evaluations=700, test={"passes": 2})
    assert (early.passes, early.gain) == (fixed.passes, pytest.approx(fixed.gain))
    assert early.gain_interval[0] < fixed.gain_interval[0] < fixed.gain_interval[1] < early.gain_interval[1]


def test_there_is_one_pass_where_repeats_tell_nothing(tmp_path):
    cold = PlantedModel(uneven(5))
    world = {"function": lambda messages, temperature: cold(messages), "temperature": 0}
    assert reserved(models={"world": world}) == 60
    cold.calls.clear()
    assert (tuned(tmp_path / "cold", cold, models={"world": world}).passes, cold.spent_on("test")) == (1, 60)

    unbeaten = PlantedModel(steady(5), noise=20, wins_search=False)
    assert (tuned(tmp_path / "seed", unbeaten).passes, unbeaten.spent_on("test")) == (1, 30)


def test_sides_and_domains_are_in_flight_together(tmp_path):
    model, seen, all_seen, waits = PlantedModel(steady(25), noise=5), set(), threading.Event(), []

    def held(messages):
        """No test reply returns until each side of each domain has been asked."""
        split, domain, *_ = messages[-1]["content"].split()
        if split == "test":
            seen.add((domain, RULE in messages[0]["content"]))
            if len(seen) == 4 or False in waits:
                all_seen.set()
            waits.append(all_seen.wait(60))
        return model(messages)

    world = {"function": held, "concurrency": 100}
    result = optimize(experiment(model, test_rows=10, domains=("a", "b"), models={"world": world}), tmp_path)
    assert result.pooled.verdict == "improved"
    assert len(waits) == 80 and all(waits)


def test_concurrency_and_the_order_of_replies_change_nothing(tmp_path):
    def run(name, concurrency, delay):
        model = PlantedModel(steady(5), noise=40)

        def world(messages):
            time.sleep(delay * random.random())
            return model(messages)

        models = {"world": {"function": world, "concurrency": concurrency}}
        return optimize(experiment(model, domains=("a", "b"), evaluations=1400, models=models), tmp_path / name)

    in_turn = run("in-turn", 1, 0)
    assert in_turn.domains["a"].passes == 4
    assert essence(run("jumbled", 16, 0.004)) == essence(in_turn)


@pytest.mark.parametrize("fails_at", [50, 170])
def test_a_test_that_was_cut_short_goes_on_to_the_same_result(tmp_path, fails_at):
    def run(folder, model, failing=False, **options):
        def world(messages):
            if failing and model.spent_on("test") >= fails_at:
                raise KeyError("a bug")
            return model(messages)

        world.autoprompt_version = "one"
        models = {"world": {"function": world, "concurrency": 1}}
        return optimize(experiment(model, evaluations=700, models=models), tmp_path / folder, **options)

    clean, model = run("clean", PlantedModel(steady(5), noise=40)), PlantedModel(steady(5), noise=40)
    with pytest.raises(autoprompt.AutoPromptError, match="a bug"):
        run("run", model, failing=True)
    assert run("run", model).domains == clean.domains
    (tmp_path / "run" / "result.json").unlink()
    assert run("run", model, replay=True).domains == clean.domains
    assert model.spent_on("test") == 4 * 60


def test_a_sealed_test_opens_later_with_the_same_passes(tmp_path):
    at_once = tuned(tmp_path / "at-once", PlantedModel(steady(5), noise=40), evaluations=700)
    later = experiment(PlantedModel(steady(5), noise=40), evaluations=700)
    assert optimize(later, tmp_path / "later", test=False).domains["custom"].passes == 0
    assert optimize(later, tmp_path / "later").domains["custom"] == at_once


def test_compare_takes_the_mean_of_a_samples_passes(tmp_path):
    model = PlantedModel(steady(5), noise=40)
    domain = tuned(tmp_path / "tuned", model, evaluations=700)
    autoprompt.evaluate(experiment(model), tmp_path / "seed", split="test")
    compared = autoprompt.compare(tmp_path / "seed", tmp_path / "tuned")
    assert domain.passes == 4
    assert (compared.gain, compared.wins) == (pytest.approx(domain.gain), domain.wins)


def test_a_run_that_pauses_in_its_test_does_not_call_it_sealed(tmp_path):
    whole = optimize(experiment(PlantedModel(steady(5), noise=40)), tmp_path / "whole")
    keys = experiment(PlantedModel(steady(5), noise=40))
    keys["budget"]["tokens"] = (whole.search_usage.tokens + whole.usage.tokens) // 2
    keys["models"] = {"world": {"function": keys["models"]["world"], "max_tokens": 5, "concurrency": 1}}
    paused = optimize(keys, tmp_path / "paused")
    assert (paused.status, paused.test_openings) == ("paused", 1)
    assert "has begun" in paused.domains["custom"].reason
