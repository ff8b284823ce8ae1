"""Parquet files, and data sets on a stand-in for the hub."""

import json
import os
import subprocess
import sys

import pandas
import pytest

from autoprompt import InputError
from autoprompt.data.loading import load_trajectories
from autoprompt.data.rows import to_row
from tests.support import tickets, world
from tests.support.hub import hub


def loaded(path):
    return load_trajectories([path]).trajectories


@pytest.mark.parametrize("records", [tickets.rows(150), world.trajectories(5)], ids=["table", "trajectories"])
def test_parquet_reads_like_json_lines(tmp_path, records):
    pandas.DataFrame(records).to_parquet(tmp_path / "data.PARQUET")
    assert loaded(tmp_path / "data.PARQUET") == loaded(world.write_lines(tmp_path / "data.jsonl", records))


def test_a_fault_in_parquet_names_the_row_or_the_file(tmp_path):
    file = tmp_path / "data.parquet"
    pandas.DataFrame({"input": ["a", "b"], "output": ["x", None], "image": [b"1", b"2"]}).to_parquet(file)
    with pytest.raises(InputError, match=r"data.parquet\[1\]: `output` has no value"):
        loaded(file)
    file.write_bytes(file.read_bytes()[:-20])
    with pytest.raises(InputError, match=r"data.parquet: cannot be read as Parquet"):
        loaded(file)


@pytest.fixture
def on_hub(tmp_path):
    """Runs a command, in a process of its own since the hub's client reads its address once."""
    samples = [s for t in loaded(world.write_lines(tmp_path / "t.jsonl", world.trajectories(4))) for s in t.samples()]
    files = {
        "README.md": b"# A data set",
        "weights.bin": b"large",
        "terminal_test.jsonl": "".join(json.dumps(to_row(sample, "Be a shell.")) + "\n" for sample in samples).encode(),
        "tables/train-0.parquet": pandas.DataFrame(tickets.rows(7)).to_parquet(),
    }
    revisions = {"main": files, "v1": {"old.csv": b"input,output\na,b\n"}}
    with hub("Qwen/AgentWorldBench", revisions) as (address, fetched):
        variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        variables |= {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / "hub"), "NO_PROXY": "127.0.0.1"}

        def run(*words):
            command = [sys.executable, "-m", "autoprompt", *map(str, words)]
            return subprocess.run(command, env=variables, capture_output=True, text=True)

        run.fetched = fetched
        yield run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "turns", "files"),
    [
        ("hf://datasets/Qwen/AgentWorldBench", 19, ["tables/train-0.parquet", "terminal_test.jsonl"]),
        ("hf://Qwen/AgentWorldBench/terminal_test.jsonl", 12, ["terminal_test.jsonl"]),
        ("hf://datasets/Qwen/AgentWorldBench/**/*.parquet", 7, ["tables/train-0.parquet"]),
        ("hf://datasets/Qwen/AgentWorldBench/tables", 7, ["tables/train-0.parquet"]),
        ("hf://datasets/Qwen/AgentWorldBench@v1", 1, ["old.csv"]),
    ],
)
def test_only_the_data_that_is_named_is_fetched(on_hub, name, turns, files):
    done = on_hub("data", "stats", name, "--json")
    assert json.loads(done.stdout or "{}").get("turns") == turns, done.stderr
    assert sorted(on_hub.fetched) == files


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hf://datasets/Qwen", "names no data set"),
        ("hf://datasets/Qwen/Other", "no such data set"),
        ("hf://datasets/Qwen/AgentWorldBench@v2", "no revision 'v2'"),
        ("hf://datasets/Qwen/AgentWorldBench/none.jsonl", "no such data file"),
    ],
)
def test_a_wrong_name_is_explained(on_hub, name, message):
    done = on_hub("data", "stats", name)
    assert done.returncode == 2 and name in done.stderr and message in done.stderr, done.stderr


@pytest.mark.slow
def test_the_benchmark_runs_from_the_hub(on_hub, server, tmp_path):
    name = "hf://datasets/Qwen/AgentWorldBench"
    file = world.write_experiment(tmp_path, server.url, data=f"{name}/*_test.jsonl", template=None)
    done = on_hub("evaluate", file, "--out", tmp_path / "run", "--json")
    assert json.loads(done.stdout)["domains"]["terminal"]["samples"] == 12
    assert json.loads((tmp_path / "run" / "manifest.json").read_text())["experiment"]["data"] == [
        f"{name}/*_test.jsonl"
    ]
    flags = "--model-name", "world", "--model-base-url", server.url, "--output-dir", tmp_path / "out"
    assert on_hub("infer", "--data-dir", name, *flags).returncode == 0
    assert len((tmp_path / "out" / "predictions.jsonl").read_text().splitlines()) == 12
    assert on_hub.fetched == ["terminal_test.jsonl"]


def test_a_folders_parquet_counts_only_where_it_has_no_other_data(tmp_path):
    pandas.DataFrame(tickets.rows(3)).to_parquet(tmp_path / "a.parquet")
    assert len(loaded(tmp_path)) == 3
    world.write_lines(tmp_path / "b.jsonl", world.trajectories(2))
    both = load_trajectories([tmp_path])
    assert len(both.trajectories) == 2 and "name them to read them" in both.warnings[0]
    assert len(load_trajectories([tmp_path, tmp_path / "a.parquet"]).trajectories) == 5
    assert len(load_trajectories([tmp_path / "b.jsonl", tmp_path / "*.parquet"]).trajectories) == 5
