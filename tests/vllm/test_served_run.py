import json
import re
import socket

import pytest
import yaml

from tests.support.bench import read_rows, run, write_rows

pytestmark = pytest.mark.vllm


def test_evaluate_starts_its_server_stops_it_and_resumes_without_it(served, tmp_path):
    turns = [{"action": "echo one", "observation": "one"}, {"action": "echo two", "observation": "two"}]
    too_long = [{"action": "echo" + " the" * 2100, "observation": "the"}]
    write_rows(tmp_path / "data.jsonl", [{"domain": "terminal", "turns": each} for each in (turns, too_long)])
    (tmp_path / "prompt.txt").write_text("You are a Linux terminal. Reply with the command's output. " * 15)
    world = served.model_dump(mode="json", exclude_defaults=True) | {"max_tokens": 48, "stop": ["\n"], "concurrency": 1}
    experiment = {"data": "data.jsonl", "template": "prompt.txt", "objective": "rules", "models": {"world": world}}
    (tmp_path / "experiment.yaml").write_text(yaml.safe_dump(experiment))
    command = ("evaluate", tmp_path / "experiment.yaml", "--out", tmp_path / "run", "--json")

    first = run(*command)
    assert first.exit_code == 0, first.stderr
    result = json.loads(first.stdout)
    domain = result["domains"]["terminal"]
    assert (domain["samples"], domain["unscored"]) == (3, 0)
    long, *answered = sorted(read_rows(tmp_path / "run" / "outcomes.jsonl"), key=lambda row: row["completion_tokens"])
    assert long["status"] == "model_failed" and "too long" in long["cause"]
    assert all(row["completion_tokens"] for row in answered)
    assert result["usage"]["cached_tokens"] >= 128

    [log] = (tmp_path / "run").glob("vllm*.log")
    written = log.read_text()
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(re.search(r"'port': (\d+)", written)[1])))
    assert json.loads(run(*command).stdout)["domains"] == result["domains"] and log.read_text() == written
