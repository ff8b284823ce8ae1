import csv
import json
import re

import pandas
import pytest
from click.testing import CliRunner

from autoprompt import InputError, load_result, load_table, report
from autoprompt.cli.main import main
from tests.support.reports import FORMULA, KINDS, MARKUP, add_styles_and_markup, change_result
from tests.support.sweeps import BEST

pytestmark = pytest.mark.slow


def test_the_tables_agree_with_the_result(runs):
    run = runs["optimize"]
    result, domains, edits = load_result(run), load_table(run, "domains").set_index("domain"), load_table(run, "edits")
    means = load_table(run).groupby(["domain", "prompt"]).score.mean()
    for name, domain in result.domains.items():
        row = domains.loc[name]
        assert (means[name, "seed"], means[name, "best"]) == pytest.approx((row["baseline"], domain.score))
        assert (row["gain_interval_low"], row["gain_interval_high"]) == domain.gain_interval
        assert row["seed.dimensions.format"] == domain.seed.dimensions["format"]
        states = [edit.state for edit in domain.edits] + ["refused"] * len(domain.refused)
        assert list(edits[edits.domain == name].state) == states and "refused" in states
    assert set(load_table(run, "trials").split) == {"search", "test"}


def test_a_sweeps_trials_and_a_judges_cards(runs, tmp_path):
    trials = load_table(runs["sweep"], "trials")
    (winner,) = trials[trials.winner].to_dict("records")
    assert {key: winner[f"params.{key}"] for key in BEST} == BEST
    assert list(trials.number.isna()) == [True] + [False] * 12
    cards = pandas.read_csv(report(runs["calibrate"], tmp_path / "cards.csv"))
    assert cards[["judge", "fit"]].values.tolist() == [["number-blind", False], ["sound", True]]
    assert list(cards["harmful.changed_value.caught.value"]) == [0, 1] and cards.faults[0] == "blind"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("table", ["samples", "domains", "edits", "trials"])
def test_every_table_of_every_run_can_be_saved(runs, tmp_path, kind, table):
    frame = load_table(runs[kind], table)
    saved = pandas.read_parquet(report(runs[kind], tmp_path / "t.parquet", table=table))
    sheet = pandas.read_csv(report(runs[kind], tmp_path / "t.csv", table=table))
    assert list(saved.columns) == list(sheet.columns) == list(frame.columns) != []
    assert len(saved) == len(sheet) == len(frame)
    pandas.testing.assert_frame_equal(saved.select_dtypes("number"), frame.select_dtypes("number"))


def test_a_parameter_of_mixed_types_can_be_saved(copy_of, tmp_path):
    run = copy_of("sweep")
    change_result(
        run, lambda result: result["studies"]["terminal"]["trials"][0]["params"].update({"variables.rule": 3})
    )
    assert pandas.read_parquet(report(run, tmp_path / "t.parquet", table="trials"))["params.variables.rule"][1] == "3"


def test_a_formula_stays_text_in_a_csv_and_whole_elsewhere(copy_of, tmp_path):
    run = copy_of("evaluate")
    formulas, harmless = [FORMULA, "+1", "-2+3", "@SUM(A1)", "\t=1", " =1", "\r=1", "＝1"], ["a;=1", 'é,"\n=1']
    outcome = json.loads((run / "outcomes.jsonl").read_text().split("\n")[0]) | {"rules": -1.5}
    lines = [json.dumps(outcome | {"observation": text}) + "\n" for text in formulas + harmless]
    (run / "outcomes.jsonl").write_text("".join(lines))

    done = CliRunner().invoke(main, ["report", str(run), "-o", str(tmp_path / "s.CSV")])

    assert done.stdout == f"{tmp_path / 's.CSV'}\n"
    with (tmp_path / "s.CSV").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["observation"] for row in rows] == [f"'{text}" for text in formulas] + harmless
    assert rows[0]["rules"] == "-1.5" and '"a;=1"' in (tmp_path / "s.CSV").read_text()
    assert list(pandas.read_parquet(report(run, tmp_path / "s.parquet")).observation) == formulas + harmless


def test_the_markdown_opens_with_the_verdict_and_keeps_users_text_in_code(copy_of, tmp_path):
    run = add_styles_and_markup(copy_of("optimize"))
    change_result(run, lambda result: result["warnings"].append("ask @someone, see ![x](http://x.test/a.png)"))
    text = report(run, tmp_path / "summary.md").read_text()
    assert text.startswith(f"## Improved: `tuned {MARKUP}`") and "exploratory" in text
    assert f"| {load_result(run).domains['terminal'].gain:+.1f} |" in text and "\n+The upper command" in text
    prose = re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", text, flags=re.DOTALL)
    assert set(re.findall(r"</?(\w+)", prose)) == {"details", "summary", "code"}
    assert "@someone" in text and "@" not in prose and "http" not in prose


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["-o", "out.xlsx"], ".parquet"),
        (["--table", "edits"], "-o edits.csv"),
        (["-o", "x.md", "--table", "edits"], "-o"),
    ],
)
def test_a_wrong_request_is_refused_with_its_cure(runs, arguments, cure):
    done = CliRunner().invoke(main, ["report", str(runs["evaluate"]), *arguments])
    assert done.exit_code == 2 and cure in done.stderr


def test_what_is_not_a_whole_run_is_refused(copy_of, tmp_path):
    with pytest.raises(InputError, match="not a run folder"):
        report(tmp_path)
    run = copy_of("evaluate")
    with pytest.raises(InputError, match="samples, domains, kinds, edits, trials"):
        load_table(run, "rows")
    before = (run / "report.html").read_text()
    (run / "outcomes.jsonl").write_text((run / "outcomes.jsonl").read_text()[:-20])
    with pytest.raises(InputError, match=r"outcomes\.jsonl:24 is damaged"):
        report(run)
    assert (run / "report.html").read_text() == before


def test_the_baselines_row_has_its_parameters(runs):
    baseline = load_table(runs["sweep"], "trials").iloc[0]
    own = load_result(runs["sweep"]).studies["terminal"].baseline_params
    known = {key: value for key, value in own.items() if value is not None}
    assert known and {key: baseline[f"params.{key}"] for key in known} == known


def test_markdown_keeps_a_command_whole_and_prints_no_negative_zero(copy_of, tmp_path):
    def change(result):
        result["warnings"] = ["Make one with `autoprompt rubric calibrate`. Ask `a`@b or ` @c."]
        result["domains"]["terminal"]["gain_interval"] = [-0.01, 5]

    change_result(run := copy_of("optimize"), change)
    text = report(run, tmp_path / "summary.md").read_text()
    assert "with `autoprompt rubric calibrate`. Ask `` `a`@b `` or `` ` `` `@c.`" in text and "| 0.0 to +5.0" in text


def test_a_notebook_shows_a_cards_figures_and_a_sweeps_parameters(runs):
    calibrated, swept = load_result(runs["calibrate"]), load_result(runs["sweep"])
    for text in (f"{calibrated.cards[0].caught.value:.0%}", "<b>blind</b>", "Not fit"):
        assert text in calibrated._repr_html_()
    assert all(f"{key}={value}" in swept._repr_html_() for key, value in BEST.items())
