"""What every report says of a verdict that was audited."""

import json

import pytest

from autoprompt import audit, draw_labels, optimize
from tests.support.labelling import fill
from tests.support.planted_gains import PlantedModel, experiment, uneven
from tests.support.reports import every_report


def audited(folder, is_real, **keys):
    """A proven gain, and labels that see it only in the domains where it `is_real`."""
    result = optimize(experiment(PlantedModel(uneven(30)), **keys), folder / "run")
    assert {domain.verdict for domain in result.domains.values()} == {"improved"}
    outcomes = map(json.loads, (folder / "run" / "outcomes.jsonl").read_text().splitlines())
    known = {(each["sample"], each["prediction"]): each for each in outcomes}

    def label(row):
        own = known[row["sample"], row["prediction"]]
        return {"score": own["score"] if is_real(own["domain"]) else 50, "scale": "0 to 100"}

    draw_labels(result, folder / "audit.csv", 1000, audit=True)
    return result, audit(result, fill(folder / "audit.csv", label))


@pytest.mark.parametrize("keys", [{}, {"domains": ("a", "b"), "evaluations": 900}])
def test_an_overturned_gain_is_recommended_nowhere(tmp_path, keys):
    result, found = audited(tmp_path, lambda domain: False, **keys)
    assert found.overturned
    terminal, *others = every_report(result)
    for text in (terminal, *others):
        assert "An audit with a file of labels overturns the verdict" in text and "Keep the seed" in text
        assert "use the best" not in text.lower() and "by people" not in text
    assert "Use " not in terminal and all("Overturned by an audit" in text for text in others)


def test_a_domain_is_overturned_although_the_mean_stands(tmp_path):
    result, found = audited(tmp_path, lambda domain: domain != "a", domains=("a", "b", "c"), evaluations=900)
    found = found.model_copy(update={"overturned": False})  # as where the mean's interval is wide
    (tmp_path / "run" / "audits" / "audit.json").write_text(found.model_dump_json())
    terminal, *others = every_report(result)
    assert terminal.count("Keep the seed") == terminal.count("overturns") == 1
    for text in others:
        assert "Overturned by an audit in 1 of 3" in text and "only in the 2 of 3" in text and "overturns" in text


def test_an_audit_that_agrees_is_shown_too(tmp_path):
    result, _ = audited(tmp_path, lambda domain: True)
    for text in every_report(result):
        assert "gives the verdict improved" in text and "overturns" not in text and "Keep the seed" not in text
