"""A verdict that people or a costlier judge have audited."""

import json

import numpy as np
import pytest

from autoprompt import InputError, audit, draw_labels, optimize, show
from autoprompt.calibration.labelling.correction import correct
from autoprompt.run.result import Comparison
from autoprompt.stats.prediction_powered import Audited
from tests.support import labelling, stored_runs, world
from tests.support.cli import invoke
from tests.support.labelling import LONG, fill, rows_of
from tests.support.server import ScriptedServer

pytestmark = pytest.mark.slow


def tuned(folder, url, idea, records=None, **options):
    search = {"ideas": [idea], "demonstrations": {"fixed": 0, "retrieved": 0}}
    keys = {"records": records or world.trajectories(150, turns=2), "search": search, "objective": "rubric"}
    file = world.write_experiment(folder, url, budget={"evaluations": 700}, **keys)
    return optimize(file, folder / "run", **options)


@pytest.fixture(scope="module")
def server():
    with ScriptedServer(labelling.respond) as running:
        yield running


@pytest.fixture(scope="module")
def padded(tmp_path_factory, server):
    """The judge likes long outputs, and the search has found that out."""
    result = tuned(tmp_path_factory.mktemp("padded"), server.url, LONG)
    assert result.domains["terminal"].verdict == "improved" and LONG in result.domains["terminal"].prompt
    return result


def test_people_overturn_a_gain_that_only_pleased_the_judge(padded, tmp_path):
    run, before = padded.__fspath__(), stored_runs.saved(tmp_path / padded.__fspath__())
    sheet = tmp_path / "audit.csv"
    assert invoke("rubric", "label", run, "--audit", "-n", 60, "-o", sheet).exit_code == 0
    rows = rows_of(sheet)
    assert {row["sample"] for row in rows} <= {row.sample for row in show(padded, split="test").samples}
    assert 5 < sum(labelling.PADDING.strip() in row["prediction"] for row in rows[::2]) < 25  # either side comes first
    result = audit(padded, fill(sheet))
    assert (result.judge.verdict, result.verdict, result.overturned) == ("improved", "inconclusive", True)
    assert result.gain == pytest.approx(0) and result.judge.gain == pytest.approx(25) and result.samples == 30
    printed = invoke("rubric", "audit", run, "--labels", sheet).stdout
    assert "overturns the run's `improved`" in printed and printed.startswith("Audited with a file of labels")
    assert result.auditor == "people" and "people" not in result.caveat()
    assert stored_runs.saved(tmp_path / run) == before
    assert "overturns the verdict" in (tmp_path / run / "report.html").read_text()
    assert "overturns the verdict" in invoke("export", "prompt", run, "-o", tmp_path / "p.md").stderr
    assert not (tmp_path / "p.md").exists()


def test_only_what_is_scored_on_both_sides_is_compared(padded, tmp_path):
    draw_labels(padded, sheet := tmp_path / "audit.csv", 40, audit=True)
    fill(sheet, lambda row: {"factuality": 2, "format": 5 if "thorough" in row["prediction"] else ""})
    assert audit(padded, sheet).gain == pytest.approx(0)


@pytest.mark.parametrize("drawn", [15, 30, 60])
def test_a_judge_that_is_fooled_on_a_few_turns_is_seldom_confirmed(drawn):
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(200):
        true = rng.choice([-25, 0, 25], 200)
        cheap, chosen = true + 75 * (rng.random(200) < 0.07), set(rng.choice(200, drawn, replace=False).tolist())
        samples = [Audited(n // 4, cheap[n], cheap[n], true[n] if n in chosen else None) for n in range(200)]
        verdicts.append(correct([samples], Comparison()).verdict)
    assert verdicts.count("improved") <= 10


def test_with_everything_labelled_a_domain_that_hardly_changed_is_no_obstacle():
    rare = [Audited(n, 50, 50, 50.0) if n < 2 else Audited(n, 0, 0, None, differs=False) for n in range(20)]
    result = correct([rare, [Audited(n, 40, 40, 40.0 + n % 3) for n in range(20)]], Comparison())
    assert (result.verdict, result.complete) == ("improved", True) and result.gain == pytest.approx((5 + 40.95) / 2)


def test_so_does_a_costlier_judge_which_is_paid_once(padded, tmp_path, server):
    costly = world.write_experiment(tmp_path, server.url, models={"judge": {"model": "careful"}})
    done = json.loads(invoke("rubric", "audit", padded.__fspath__(), "--judge", costly, "-n", 40, "--json").stdout)
    assert (done["overturned"], done["auditor"], done["usage"]["calls"]) == (True, "careful", 40)
    assert audit(padded, judge=costly, n=60).samples == 30 and len(world.requests_to(server, "careful")) == 60


def test_a_true_gain_is_confirmed_and_the_judges_scores_narrow_it(tmp_path, server):
    records = world.trajectories(150, turns=2)
    run = tuned(tmp_path, server.url, f"{world.HELPFUL['upper']} {LONG}", records)
    draw_labels(run, tmp_path / "audit.csv", 100, audit=True)
    result = audit(run, [fill(tmp_path / "audit.csv")])
    draw_labels(run, tmp_path / "all.csv", 10_000, audit=True)
    truth = audit(run, fill(tmp_path / "all.csv")).labels_alone
    (low, high), (alone_low, alone_high) = result.gain_interval, result.labels_alone_interval
    assert (result.verdict, result.overturned) == ("improved", False) and low < truth < high
    assert high - low < alone_high - alone_low and result.variance_removed > 0.2


def test_domains_are_audited_alone_and_together(tmp_path, server):
    run = tuned(tmp_path, server.url, LONG, world.trajectories(60, turns=1) + world.trajectories(60, "queue", turns=1))
    draw_labels(run, tmp_path / "audit.csv", 28, audit=True)
    result = audit(run, fill(tmp_path / "audit.csv"))
    assert [own.samples for own in result.domains.values()] == [7, 7] and result.overturned
    assert not any(own.overturned for own in result.domains.values())  # seven trajectories prove nothing


def test_labels_that_stop_halfway_or_were_not_drawn_at_random(padded, tmp_path):
    draw_labels(padded, sheet := tmp_path / "audit.csv", 60, audit=True)
    done = {row["case"] for row in rows_of(sheet)[:31]}
    result = audit(padded, fill(sheet, lambda row: {"score": 3 if row["case"] in done else "", "chance": ""}))
    assert result.samples == 15
    assert all(
        text in " ".join(result.warnings) for text in ("29 rows", "1 samples were scored on one side", "at random")
    )


def test_what_cannot_be_audited_is_refused(padded, tmp_path, server):
    sealed = tuned(tmp_path, server.url, LONG, world.trajectories(), test=False)
    with pytest.raises(InputError, match="still sealed"):
        draw_labels(sealed, tmp_path / "sealed.csv", audit=True)
    draw_labels(padded, tmp_path / "open.csv", 10)
    with pytest.raises(InputError, match="scores no prediction of this run's test"):
        audit(padded, fill(tmp_path / "open.csv"))
    with pytest.raises(InputError, match="either --labels"):
        audit(padded)


def test_labels_that_are_no_file_are_refused(padded):
    with pytest.raises(InputError, match=r"labels: .*Write them to a file"):
        audit(padded, {"sample": ["a:1"], "score": [4]})
