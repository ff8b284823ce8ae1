import json

import pytest
from click.testing import CliRunner

from autoprompt.cli.main import main
from autoprompt.prompts.parsing import builtin_template, load_template
from autoprompt.prompts.prompt import Prompt
from tests.support.data_files import load, pairs, record, write_jsonl
from tests.support.logs import LOGS

SHELL = record(("cat a", "some new words"), (" ", "x"), ("say a b c", "a b c"), initial_state="One file.")


def data(*arguments, status=0):
    result = CliRunner().invoke(main, ["data", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def as_json(*arguments):
    return json.loads(data(*arguments, "--json").stdout)


def test_import_a_folder_into_itself_twice(tmp_path):
    write_jsonl(tmp_path / "chat.jsonl", *LOGS["chat"])
    (tmp_path / "table.csv").write_text("q;a\nlog in;PASSWORD=hunter2000\n")
    arguments = ("import", tmp_path, "-o", tmp_path / "all.jsonl", "--input-column", "q", "--output-column", "a")
    printed, result = data(*arguments), as_json(*arguments)
    assert "Wrote 2 trajectories with 3 turns" in printed.stdout
    assert "Skipped calls without a result: 1" in printed.stderr
    assert (result["trajectories"], result["masked"], result["formats"]) == (2, 1, {"OpenAI chat": 1, "table": 1})
    assert pairs(load(tmp_path / "all.jsonl").trajectories[1]) == [("log in", "PASSWORD=<masked-1>")]
    result = as_json(*arguments, "--no-mask", "--domain", "Shop")
    assert (result["masked"], list(result["domains"])) == (0, ["shop"])


@pytest.mark.parametrize("command", ["import", "curate", "export"])
def test_an_input_is_never_overwritten(tmp_path, command):
    path = write_jsonl(tmp_path / "terminal_test.jsonl", SHELL)
    before = path.read_bytes()
    assert "would be lost" in data(command, path, "-o", tmp_path if command == "export" else path, status=2).stderr
    assert path.read_bytes() == before


def test_stats(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", SHELL, SHELL, record(("ls", "")))
    found = as_json("stats", path)["domains"]["terminal"]
    assert [found[key] for key in ("trajectories", "groups", "duplicates", "turns")] == [3, 2, 1, 7]
    assert found["observation_chars"] == {"median": 5, "p90": 14, "max": 14}
    assert (found["categories"]["echo"], found["categories"]["retrieval"]) == (2, 2)
    assert "terminal: 3 trajectories with 7 turns" in data("stats", path).stdout


def test_curate(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", SHELL, record(("ls", "")))
    result = as_json("curate", path, "-o", tmp_path / "b.jsonl")
    assert (result["dropped_trajectories"], result["dropped_turns"]) == (
        {"fewer than two turns": 1},
        {"empty action": 1},
    )
    assert [found.targets for found in load(tmp_path / "b.jsonl").trajectories] == [(0, 2)]


@pytest.mark.parametrize("own_template", [False, True])
def test_exported_rows_hold_the_request_that_evaluate_sends(tmp_path, own_template):
    path = write_jsonl(tmp_path / "a.jsonl", SHELL)
    (tmp_path / "mine.txt").write_text("Be a shell.")
    option = ["--template", tmp_path / "mine.txt"] if own_template else []
    assert as_json("export", path, "-o", tmp_path / "rows", "--max-turns", 2, *option)["rows"] == 2
    prompt = Prompt(load_template(tmp_path / "mine.txt") if own_template else builtin_template("terminal"))
    (trajectory,) = load(path).trajectories
    text = (tmp_path / "rows/terminal_test.jsonl").read_text()
    for row, sample in zip(map(json.loads, text.splitlines()), trajectory.samples(2), strict=True):
        turns = [text for pair in zip(row["prompt"], row["response"], strict=True) for text in pair]
        assert [row["system_str"], *turns[:-1]] == [message.content for message in prompt.messages(sample)]
        assert (row["turn_idx"], row["total_turns"]) == (sample.index + 1, 3)
        assert row["prompt"][-1].startswith(row["current_prompt"])
    rows = load(tmp_path / "rows").trajectories
    assert [(found.unit, found.turns[-1].observation) for found in rows] == [
        (trajectory.unit, "some new words"),
        (trajectory.unit, "a b c"),
    ]
    assert as_json("stats", tmp_path / "rows")["trajectories"] == 1


def test_simulated_episodes_keep_their_mark(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", SHELL | {"simulated": True})
    data("import", path, "-o", tmp_path / "b.jsonl")
    assert "simulated" in data("export", tmp_path / "b.jsonl", "-o", tmp_path / "rows", status=2).stderr
    data("export", tmp_path / "b.jsonl", "-o", tmp_path / "rows", "--allow-simulated")
    data("export", tmp_path / "rows", "-o", tmp_path / "again", status=2)


def test_stats_says_which_domains_the_flag_renamed(tmp_path):
    write_jsonl(tmp_path / "all.jsonl", SHELL | {"domain": "os"}, record(("a", "b")) | {"domain": "mcp"})
    (warning,) = as_json("stats", tmp_path / "all.jsonl", "--domain", "mcp")["warnings"]
    assert warning.startswith("Renamed from os to mcp by --domain")
