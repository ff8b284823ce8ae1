"""What a run recommends, and what every report says of an unproven gain."""

import json
import re

import pytest
from click.testing import CliRunner

import autoprompt
from autoprompt import InputError, optimize
from autoprompt.cli.main import main
from autoprompt.export.prompt import export_prompt
from tests.support.planted_gains import RULE, PlantedModel, experiment, steady, uneven
from tests.support.reports import every_report

THREE = {"domains": ("a", "b", "c"), "evaluations": 900}


def run(folder, gain, **keys):
    return optimize(experiment(PlantedModel(gain), **keys), folder / "run")


@pytest.mark.parametrize(
    ("gain", "verdict", "proven", "likely"),
    [
        (15, "improved", "best", "best"),
        (4, "inconclusive", "seed", "best"),
        (0, "inconclusive", "seed", "best"),
        (-4, "inconclusive", "seed", "seed"),
        (-15, "worse", "seed", "seed"),
    ],
)
def test_recommend_changes_the_recommendation_and_nothing_else(tmp_path, gain, verdict, proven, likely):
    strict = run(tmp_path / "proven", uneven(gain)).domains["custom"]
    bold = run(tmp_path / "likely", uneven(gain), recommend="likely").domains["custom"]
    assert (strict.verdict, strict.recommended, bold.recommended) == (verdict, proven, likely)
    assert bold.model_dump(exclude={"recommended"}) == strict.model_dump(exclude={"recommended"})
    deployed = autoprompt.load_prompt(tmp_path / "likely" / "run", which="recommended")
    assert (RULE in deployed.messages("A row")[0]["content"]) == (likely == "best")


def test_likely_recommends_the_seed_if_nothing_beat_it_or_the_test_is_sealed(tmp_path):
    unbeaten = experiment(PlantedModel(steady(5), wins_search=False), recommend="likely")
    domain = optimize(unbeaten, tmp_path / "unbeaten").domains["custom"]
    assert (domain.recommended, domain.chance_better, domain.more_trajectories) == ("seed", None, None)
    sealed = optimize(experiment(PlantedModel(steady(5)), recommend="likely"), tmp_path / "sealed", test=False)
    assert sealed.domains["custom"].recommended == "seed"


def test_every_report_gives_the_chance_of_a_gain_and_the_data_that_would_settle_it(tmp_path):
    result = run(tmp_path, uneven(4))
    stored = json.loads((tmp_path / "run" / "result.json").read_text())["domains"]["custom"]
    chance, more = f"is better is {stored['chance_better']:.0%}.", f"About {stored['more_trajectories']} more test"
    assert 0.5 < stored["chance_better"] < 0.975
    with pytest.raises(InputError, match="Keep the seed") as refusal:
        export_prompt(tmp_path / "run", tmp_path / "prompt.txt")
    for text in (*every_report(result), str(refusal.value)):
        assert chance in text and more in text and "Keep the seed" in text


def test_the_data_that_was_asked_for_settles_it(tmp_path):
    more = run(tmp_path / "first", uneven(6)).domains["custom"].more_trajectories
    larger = run(tmp_path / "second", uneven(6), test_rows=30 + more, evaluations=1400)
    assert larger.domains["custom"].verdict == "improved"


def test_a_likely_prompt_is_exported_and_nowhere_called_proven(tmp_path):
    result = run(tmp_path, uneven(4), recommend="likely")
    for text in every_report(result):
        assert "likely better, but not proven" in text and "Keep the seed" not in text
    done = CliRunner().invoke(main, ["export", "prompt", str(tmp_path / "run"), "-o", str(tmp_path / "prompt.txt")])
    provenance = json.loads((tmp_path / "prompt.txt.provenance.json").read_text())
    assert done.exit_code == 0 and "It is not proven better. The chance" in done.stderr
    assert RULE in (tmp_path / "prompt.txt").read_text()
    assert (provenance["recommended"], provenance["test"]["verdict"]) == ("best", "inconclusive")
    assert provenance["test"]["chance_better"] == result.domains["custom"].chance_better


def test_a_gain_that_is_proven_only_together_comes_with_advice(tmp_path):
    result = run(tmp_path, uneven(6), **THREE)
    assert {(domain.verdict, domain.recommended) for domain in result.domains.values()} == {("inconclusive", "seed")}
    assert json.loads((tmp_path / "run" / "result.json").read_text())["proven_only_together"] is True
    for text in every_report(result):
        assert "proven for the domains together" in text and "in every domain" in text
        assert "keep the seed" not in text.lower()
        assert text.count("The chance that the best prompt is better") == 3
    with pytest.raises(InputError, match=r"proven for the domains together.*--force"):
        export_prompt(tmp_path / "run", tmp_path / "prompt.txt", domain="a")


def test_likely_adopts_what_is_proven_only_together(tmp_path):
    result = run(tmp_path, uneven(6), recommend="likely", **THREE)
    assert {domain.recommended for domain in result.domains.values()} == {"best"}
    for text in every_report(result):
        assert "proven for the domains together" in text and "--force" not in text


def test_a_domain_with_its_own_proof_needs_no_such_advice(tmp_path):
    result = run(tmp_path, lambda domain, row: uneven(20 if domain == "a" else 2)(domain, row), **THREE)
    assert (result.pooled.verdict, result.proven_only_together) == ("improved", False)
    assert "in 1 of 3 domains" in result._repr_html_()


@pytest.mark.slow
def test_mlflow_has_the_chance_the_recommendation_and_the_pooled_verdict(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    from mlflow import MlflowClient

    result = run(tmp_path, uneven(6), recommend="likely", name="planted", tracking={}, **THREE)
    uri = f"sqlite:///{tmp_path}/run/mlflow.db"
    client = MlflowClient(uri, uri)
    runs = client.search_runs([client.get_experiment_by_name("planted").experiment_id])
    logged = {each.data.tags.get("domain"): each.data for each in runs}
    parent, child, domain = logged[None], logged["a"], result.domains["a"]
    assert (parent.tags["pooled/verdict"], parent.tags["proven_only_together"]) == ("improved", "true")
    assert parent.metrics["pooled/gain_low"] == result.pooled.gain_interval[0]
    assert (child.tags["verdict"], child.tags["recommended"]) == ("inconclusive", "best")
    for name in ("chance_better", "more_trajectories", "passes"):
        assert child.metrics[name] == getattr(domain, name)
    assert RULE in client.get_prompt_version_by_alias("planted-a", "best").template


def test_a_tie_is_adopted_but_not_called_likely_better(tmp_path):
    for text in every_report(run(tmp_path, uneven(0), recommend="likely")):
        assert "did not lose on the test" in text
        assert "likely better" not in text


def test_a_sealed_search_gives_its_estimated_gain_and_the_way_to_the_test(tmp_path):
    result = optimize(experiment(PlantedModel(steady(5))), tmp_path / "run", test=False)
    with pytest.raises(InputError, match="--force") as refusal:
        export_prompt(tmp_path / "run", tmp_path / "prompt.txt")
    terminal, *others = every_report(result)
    for text in (terminal, str(refusal.value), *others):
        gain = re.search(r"flatters it: [\d.]+, a gain of \+([\d.]+) over the seed", text)
        assert float(gain[1]) == pytest.approx(30, abs=3)
        assert "without --no-test" in text and "Keep the seed" not in text
    assert f"autoprompt optimize EXPERIMENT --out {tmp_path / 'run'}" in terminal
    assert result.domains["custom"].edits[0].id in result._repr_html_()


def test_a_sealed_search_that_found_nothing_claims_no_gain(tmp_path):
    result = optimize(experiment(PlantedModel(steady(5), wins_search=False)), tmp_path / "run", test=False)
    assert all("No edit beat the seed" in text and "a gain of" not in text for text in every_report(result))


def test_the_terminal_cuts_a_long_edit_and_names_the_prompt_with_its_folder(tmp_path):
    search = {"ideas": [f"{RULE} {'And so on. ' * 80}"], "demonstrations": {"fixed": 0, "retrieved": 0}}
    result = run(tmp_path, uneven(20), search=search)
    terminal, file = every_report(result)[0], tmp_path / "run" / result.domains["custom"].prompt_file
    assert terminal.count("And so on.") < 30 and f"the whole prompt is in {file}" in terminal
    assert f"Use {file}." in terminal
