import html
import json
import re

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from autoprompt import evaluate, optimize, report
from autoprompt.cli.main import main
from autoprompt.reporting.html import samples
from autoprompt.reporting.html.charts import Chart, Point, Ruler, Series
from autoprompt.reporting.html.page import diff_lines
from autoprompt.reporting.html.plots import search_chart
from autoprompt.run.result import Round
from tests.support.planted_judges import CHECK_VALUES
from tests.support.reports import KINDS, add_styles_and_markup, change_result, drafting, sections
from tests.support.server import ScriptedServer
from tests.support.world import respond, write_experiment

pytestmark = pytest.mark.slow


def title(page):
    return re.search(r'id="verdict".*?<h2>(.*?)</h2>', page, re.DOTALL)[1]


def sample_rows(page, parts=("test", "evaluation")):
    rows = json.loads(re.search(r'id="sample-data">(.*?)</script>', page, re.DOTALL)[1])
    return [row for row in rows if row["part"] in parts]


@pytest.mark.parametrize(
    ("kind", "finding", "expected"),
    [
        ("optimize", "Improved", "spend edits prompt scores actions cost samples"),
        ("evaluate", "Score ", "scores actions prompt fidelity cost samples"),
        ("sweep", "Improved", "spend prompt scores actions parameters trials cost samples"),
        ("calibrate", "1 of 2 cards fit", "cards cheaper harmful fooled turing dimensions misses cost"),
        ("tune", "Improved", "spend edits rubric kinds cost"),
    ],
)
def test_every_run_ends_with_its_verdict_and_the_sections_that_it_has_data_for(runs, copy_of, kind, finding, expected):
    page = (runs[kind] / "report.html").read_text()
    assert title(page).startswith(finding)
    assert sections(page) == ["verdict", *expected.split()]
    assert str(runs.root) not in page and "127.0.0.1" not in page
    assert report(copy_of(kind)).read_text() == page  # on demand and after a move, it is the same


@pytest.mark.parametrize(
    ("verdict", "recommended", "advice"),
    [("improved", "best", "Use the winner."), ("inconclusive", "seed", "Keep the"), ("worse", "seed", "Keep the")],
)
def test_only_a_proved_gain_is_recommended(copy_of, verdict, recommended, advice):
    run = copy_of("sweep")
    change_result(run, lambda result: result["domains"]["terminal"].update(verdict=verdict, recommended=recommended))
    page = report(run).read_text()
    assert title(page) == verdict.capitalize() and f'class="advice">{advice}' in page
    assert ("not proven better" in page) == (verdict != "improved")


@pytest.mark.parametrize(
    ("kind", "ledger"), [*((kind, "whole") for kind in KINDS), ("optimize", "empty"), ("optimize", "missing")]
)
def test_a_run_that_was_killed_before_it_saved_a_result(copy_of, tmp_path, kind, ledger):
    run = copy_of(kind)
    calls = json.loads((run / "result.json").read_text())["usage"]["calls"]
    (run / "journal.sqlite").unlink()
    for name in ("result.json", "outcomes.jsonl", "trials.jsonl", *["ledger.sqlite"] * (ledger != "whole")):
        (run / name).unlink(missing_ok=True)
    if ledger == "empty":
        (run / "ledger.sqlite").touch()
    page = report(run).read_text()
    assert title(page) == "Not finished" and "run its command again" in page
    assert (f">{calls:,}</td>" in page) == (ledger == "whole")
    assert report(run, tmp_path / "summary.md").read_text().startswith("## Not finished")


def test_a_paused_or_sealed_run_shows_its_search_and_claims_no_gain(tmp_path):
    with ScriptedServer(respond) as server:
        paused = {"objective": "rules", "budget": {"evaluations": 300, "tokens": 8000}}
        optimize(write_experiment(tmp_path, server.url, **paused), tmp_path / "run")
        first = (tmp_path / "run" / "report.html").read_text()
        experiment = write_experiment(tmp_path, server.url, objective="rules", budget={"evaluations": 300})
        optimize(experiment, tmp_path / "run", test=False)
    second = (tmp_path / "run" / "report.html").read_text()
    assert (title(first), title(second)) == ("Paused", "No verdict")
    assert "budget.tokens" in first and "still sealed" in second
    for page in (first, second):
        assert sections(page) == ["verdict", "spend", "edits", "prompt", "cost", "samples"]
        assert "Use the best" not in page and sample_rows(page, ["validation"]) and not sample_rows(page)


def test_the_command_names_the_report_of_an_incomplete_run(tmp_path):
    with ScriptedServer(lambda body: "no scores" if body["model"] == "judge" else respond(body)) as server:
        arguments = [str(write_experiment(tmp_path, server.url)), "--limit", "6", "--out", str(tmp_path / "run")]
        done = CliRunner().invoke(main, ["evaluate", *arguments])
    page = (tmp_path / "run" / "report.html").read_text()
    assert f"Report: {tmp_path / 'run' / 'report.html'}" in done.stdout
    assert title(page) == "Incomplete" and "unscored" in {row["seed"]["status"] for row in sample_rows(page)}


def test_the_machines_paths_leave_the_page_but_an_observations_stay(tmp_path):
    (project := tmp_path / "Jo Doe" / "my project").mkdir(parents=True)
    turns = [{"action": "upper pwd", "observation": "/home/user/work"}]
    with ScriptedServer(respond) as server:
        experiment = write_experiment(project, server.url, records=[{"domain": "summary", "turns": turns}])
        evaluate(experiment, run := tmp_path / "run")

    def name_files(result):
        result["warnings"] = [
            f"{project / 'data.jsonl'}:3: odd",
            r"C:\Users\jodoe\a.csv, sqlite:////srv/jodoe/a.db and local//srv/jodoe/model",
        ]

    change_result(run, name_files)
    (run / "journal.sqlite").unlink()
    failed = {"status": "unscored", "score": None, "cause": "in '/srv/jodoe/check.py', 3/4 failed"}
    (run / "outcomes.jsonl").write_text(json.dumps(json.loads((run / "outcomes.jsonl").read_text()) | failed))
    for file in ("report.html", "summary.md"):
        text = html.unescape(report(run, tmp_path / file).read_text())
        assert not re.search("Doe|jodoe|my project", text) and "…/data.jsonl:3" in text and "local/…/model" in text
    page = (tmp_path / "report.html").read_text()
    assert "…/check.py&#39;, 3/4 failed" in page and sample_rows(page)[0]["observation"] == "/home/user/work"


def test_a_file_outside_the_run_folder_is_not_shown(copy_of, tmp_path):
    run = copy_of("sweep")
    (tmp_path / "private.txt").write_text("for my eyes")
    change_result(run, lambda result: result["domains"]["terminal"].update(prompt_file="../private.txt"))
    page = report(run).read_text()
    assert "for my eyes" not in page and "prompt" not in sections(page)


def test_a_style_set_gets_its_section(copy_of):
    page = report(add_styles_and_markup(copy_of("optimize"))).read_text()
    assert "styles" in sections(page) and "checklist: 81.5 with 1,400 characters" in page


def test_a_mix_of_a_styles_edits_lists_them_in_every_summary(tmp_path):
    keys = {"search": {"styles": ["terse"], "rounds": 1}, "budget": {"evaluations": 200}}
    with ScriptedServer(drafting) as server:
        experiment = write_experiment(tmp_path, server.url, roles=("world", "judge", "optimizer"), **keys)
        first = optimize(experiment, tmp_path / "first", test=False)
        edit = first.domains["terminal"].edits[0].id
        mix = optimize(experiment, tmp_path / "mix", from_run=first, keep=[edit], search=False, test=False)
    assert mix.status == "complete" and not mix.domains["terminal"].styles
    assert edit in (tmp_path / "mix" / "summary.txt").read_text()
    assert edit in report(mix, tmp_path / "summary.md").read_text()


def test_one_card_with_thin_evidence_and_labels_by_people(copy_of):
    def change(result):
        agreement = {"kappa": {"value": 0.61, "interval": [0.4, 0.8], "cases": 30}, "rank_correlation": {}}
        result["cards"] = [result["cards"][1] | {"fit": False, "unproven": ["few"], "human_scores": agreement}]

    change_result(run := copy_of("calibrate"), change)
    page = report(run).read_text()
    assert title(page) == "Not proven" and "people" in sections(page) and "0.40 to 0.80" in page and "30 labels" in page


def test_rubrics_of_several_domains_are_counted_and_not_pooled(copy_of):
    unproved = {"verdict": "inconclusive", "recommended": "seed"}
    change_result(run := copy_of("tune"), lambda r: r["domains"].update(other=r["domains"]["queue"] | unproved))
    page = report(run).read_text()
    assert title(page) == "1 of 2 domains improved" and "Use the tuned rubric in 1 of 2 domains" in page


def test_a_large_run_keeps_each_domains_extremes_and_says_what_was_cut(runs, copy_of, monkeypatch):
    whole = sample_rows((runs["optimize"] / "report.html").read_text())
    for name, limit in {"MOST_SAMPLES": 40, "MOST_ALL_TEXTS": 900, "MOST_TEXT": 20}.items():
        monkeypatch.setattr(samples, name, limit)
    page = report(copy_of("optimize")).read_text()
    rows = sample_rows(page)
    kept = [row for row in rows if "observation" in row]

    def extremes(rows, domain):
        gains = [row["best"]["score"] - row["seed"]["score"] for row in rows if row["domain"] == domain]
        return min(gains), max(gains)

    assert len(kept) < len(rows) == 40
    assert all(extremes(kept, domain) == extremes(whole, domain) for domain in ("terminal", "queue"))
    assert f"lists 40 of {len(whole)} samples" in page and f"the texts of {len(kept)} of" in page
    assert "a text is cut" in page and "more characters]" in json.dumps(kept)


def test_a_large_search_lists_every_edit_and_says_what_was_cut(runs, copy_of, monkeypatch):
    monkeypatch.setattr(samples, "MOST_SEARCH_ROWS", 24)
    page = report(copy_of("optimize")).read_text()
    assert len(sample_rows(page, ["train", "validation"])) == 24 and "rows it lists 24" in page
    links = [
        text.count("Samples with and without it") for text in (page, (runs["optimize"] / "report.html").read_text())
    ]
    assert links[0] == links[1] > 0


def test_an_unchanged_seed_is_drawn_flat():
    rounds = [Round(round=n, evaluations=10 * n, score=50 + 5 * n, gain=0) for n in range(1, 4)]
    assert {point.y for series in search_chart("", rounds, "score").series for point in series.points} == {65}


def test_a_rubric_run_shows_its_diff(runs):
    added = re.findall(r'<div class="added">(.*?)</div>', (runs["tune"] / "report.html").read_text())
    assert CHECK_VALUES in " ".join(" ".join(added).split())


def test_in_the_terminal_a_sweeps_trials_come_before_its_diff(runs):
    summary = (runs["sweep"] / "summary.txt").read_text()
    assert summary.index("Trials of") < summary.index("+++ best")


LINES = st.lists(st.sampled_from(["a", "b", "c", "", "+ d"]), min_size=1, max_size=25).map(lambda x: [*x, "end"])


@given(LINES, LINES)
def test_a_diff_leads_from_the_seed_to_the_best(seed, best):
    left, made = list(seed), []
    for line in diff_lines("\n".join(seed), "\n".join(best)):
        taken = int(line.text.split()[0]) if line.kind == "gap" else line.kind != "added"
        assert line.kind in ("gap", "added") or left[0] == line.text
        made += {"added": [line.text], "removed": []}.get(line.kind, left[:taken])
        left = left[taken:]
    assert (made, left) == (([], seed) if seed == best else (best, []))


@given(st.lists(st.tuples(st.integers(0, 10**7), st.floats(-100, 200)), min_size=1, max_size=4))
def test_every_value_is_drawn_inside_its_chart(pairs):
    svg = Chart("", [Series("", [Point(x, y) for x, y in pairs])], "x", "y").svg(460)
    dots = re.findall(r'cx="(.*?)" cy="(.*?)"', svg)
    assert len(dots) == len(pairs) and all(0 <= float(x) <= 384 and 0 <= float(y) <= 208 for x, y in dots)
    ruler = Ruler(y for _, y in pairs)
    assert all(0 < float(ruler.at(y)[:-1]) < 100 for _, y in pairs) and "0" in dict(ruler.ticks).values()
