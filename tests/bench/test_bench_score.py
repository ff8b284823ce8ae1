import json

import pytest
from scipy import stats

from autoprompt.bench.judged import read_judged
from autoprompt.data.loading import load_trajectories
from tests.support.bench import DIMENSIONS, make_row, run, write_rows

SCRIPT_OUTPUT = """
======================================================================
AgentWorldBench Evaluation Results
======================================================================

--- MCP (2/3 valid, 1 failed) ---
           format: 75.00
       factuality: 75.00
      consistency: 75.00
          realism: 75.00
          quality: 75.00
      total_score: 75.00

--- Web (0/1 valid, 1 failed) ---
  No valid results.

======================================================================
Overall: 75.00
Total samples: 4, Valid: 2, Failed: 2
======================================================================
"""


def scored(value, name="a", **fields):
    return make_row(name, gen="x", failed=0.0, total_score=value, **dict.fromkeys(DIMENSIONS, value)) | fields


def empty(name="e", **fields):
    return make_row(name, gen="", failed=1.0, error_message="none", **fields)


@pytest.fixture
def score(tmp_path):
    return lambda rows, *more: run("score", "--predictions", write_rows(tmp_path / "judged.jsonl", rows), *more)


def test_the_scripts_output_comes_first_unchanged(score):
    result = score([empty(task="web"), scored(5, task="x/mcp"), scored(3, task="mcp"), empty(task="mcp")])
    assert result.exit_code == 0 and result.stdout.startswith(SCRIPT_OUTPUT) and result.stdout.count("Overall") == 1
    assert "Mean of domains (the paper's figure): 75.00 (1 of 2 domains have valid rows)" in result.stdout


def test_the_mean_of_domains_is_the_published_figure(score):
    published = {"mcp": (286, 64.79), "search": (458, 36.69), "terminal": (354, 53.96), "swe": (472, 65.63)}
    published |= {"android": (200, 58.17), "web": (200, 49.55), "os": (200, 65.92)}
    rows = [
        {"task": task, "id": n, "failed": 0.0, "total_score": 1 + value / 25}
        for task, (count, value) in published.items()
        for n in range(count)
    ]
    text = score(rows).stdout
    assert "Overall: 55.36" in text and "(the paper's figure): 56.39" in text


def test_only_the_models_own_failures_count_as_zero(score):
    rows = [scored(5, str(n)) for n in range(3)] + [empty(gen_status="cut_off"), empty(gen_status="call_failed")]
    rows += [make_row(gen="x", failed=1.0, total_score=0), scored(5, realism=0)]
    result = json.loads(score(rows, "--json").stdout)
    assert (result["overall"]["score"], result["valid"], result["score"]) == (100, 4, 75)
    assert result["causes"] == {"call_failed": 1, "cut_off": 1, "incomplete": 1, "judge_failed": 1}
    assert (result["model_failed"], result["unscored"]) == (1, 3) and "max_tokens" in score(rows).stdout


def test_an_empty_gen_of_unknown_cause_is_shown_both_ways(score):
    text = score([scored(5, str(n)) for n in range(5)] + [empty(f"e{n}") for n in range(5)]).stdout
    assert "Overall: 100.00" in text and "model failures as 0: 50.00" in text
    assert "cause is unknown" in text and "model failures as 0 is 100.00" in text


def test_intervals_count_trajectories_not_rows(score):
    means = {"a": 2, "b": 3, "c": 3, "d": 4, "e": 3}
    rows = [scored(value, name) | make_row(name, turn, id=7) for name, value in means.items() for turn in (1, 2, 3)]
    result = json.loads(score(rows, "--json").stdout)
    expected = stats.ttest_1samp([(value - 1) * 25 for value in means.values()], 0).confidence_interval()
    assert result["domains"]["terminal"]["trajectories"] == 5
    assert result["interval"] == result["overall"]["interval"] == pytest.approx(list(expected))


def test_rows_are_keyed_by_the_trajectories_that_a_run_would_see(tmp_path):
    path = write_rows(tmp_path / "judged.jsonl", [scored(5, judge_model="j"), scored(2), empty("a", turn=2)])
    rows = list(read_judged(path))
    unit = load_trajectories([path]).trajectories[0].unit
    assert [row.key for row in rows] == [("terminal", unit, 1, 0), ("terminal", unit, 1, 1), ("terminal", unit, 2, 0)]
    assert [(row.score, row.judge) for row in rows] == [(100, "j"), (25, None), (0, None)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([make_row(gen="x")], "no row has been judged"),
        ([], "no row has been judged"),
        ([scored(4), scored(75)], "judged.jsonl:2: `format` is 75"),
        ([scored(float("nan"))], "judged.jsonl:1: `format` is nan"),
        ([scored(4, total_score="good")], "judged.jsonl:1: `total_score` is 'good'"),
        ([scored(4, quality=True)], "`quality` is True"),
        ([7], "expected a judged row"),
    ],
)
def test_refuses_what_is_no_judgement(score, rows, message):
    result = score(rows)
    assert result.exit_code == 2 and message in result.stderr and not result.stdout
