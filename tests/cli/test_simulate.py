import json
import sys

import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError

from autoprompt.cli.main import main
from tests.support.server import Answer, ScriptedServer
from tests.support.world import respond, system_of, trajectories, write_experiment

pytestmark = pytest.mark.slow

SMALL_MODEL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def server():
    with ScriptedServer(respond) as running:
        yield running


def run(*arguments, typed=None):
    return CliRunner().invoke(main, list(map(str, arguments)), input=typed, catch_exceptions=False)


def test_piped_actions_previews_and_resets(tmp_path, server):
    experiment, out = write_experiment(tmp_path, server.url, records=trajectories(2)), tmp_path / "out"
    typed = "\ufefftwice a\r\n\n:preview twice b\ntwice c\n:reset\ntwice d\n:quit\ntwice e\n"
    done = run("simulate", experiment, "--out", out, typed=typed)
    assert (done.exit_code, done.stdout) == (0, "aa\nbb\ncc\ndd\n")
    saved = [json.loads(file.read_text()) for file in (out / "episodes").iterdir()]
    assert sorted([turn["observation"] for turn in one["turns"]] for one in saved) == [["aa", "cc"], ["dd"]]
    again = json.loads(run("simulate", experiment, "--out", out, "--json", typed="twice a").stdout)
    assert (again["episodes"][0]["simulated"], len(server.requests)) == (True, 4)


def test_a_pipe_stops_at_a_failed_turn_and_prints_no_escapes(tmp_path, server):
    replies = ["a\x1b[2Jb", Answer("cut", finish="length")]
    server.respond = lambda body: replies.pop(0)
    done = run("simulate", write_experiment(tmp_path, server.url), "--out", tmp_path / "out", typed="1\n2\n3\n")
    assert (done.exit_code, done.stdout, "cut off" in done.stderr) == (1, "a\ufffd[2Jb\n", True)


def test_the_export_commands(tmp_path, server):
    folder = tmp_path / "run"
    experiment = write_experiment(tmp_path, server.url, records=trajectories(4))
    assert "Fidelity by turn" in run("evaluate", experiment, "--out", folder, "--free-running").stdout
    assert run("export", "prompt", folder, "-o", tmp_path / "best.txt").exit_code == 2
    assert "not proven" in run("export", "prompt", folder, "-o", tmp_path / "best.txt", "--force").stderr
    assert "retention" in run("export", "sft", folder, "-o", tmp_path / "sft.jsonl").stdout
    for kind in ("cpt", "sft", "rl"):
        printed = json.loads(run("export", kind, folder, "-o", tmp_path / kind, "--json").stdout)
        assert printed["rows"] == len((tmp_path / kind).read_text().splitlines()) > 0


async def test_the_official_mcp_client_lists_and_calls_simulated_tools(tmp_path, server):
    schema = {"type": "object", "properties": {"text": {"type": "string"}}}
    tools = [{"name": "write_note", "description": "Saves.", "inputSchema": schema}, {"name": "read_note"}]
    (tmp_path / "tools.json").write_text(json.dumps({"tools": tools}))
    replies = ["Saved as note 17.", Answer("cut", finish="length"), "buy milk", "Error: no such note"]
    server.respond = lambda body: replies.pop(0)
    experiment = write_experiment(tmp_path, server.url, records=trajectories(2, "mcp"), template="mcp")
    arguments = ["-m", "autoprompt", "simulate", str(experiment), "--mcp", "--tools", "tools.json", "--out", "out"]
    async with Client(StdioServerParameters(command=sys.executable, args=arguments, cwd=tmp_path)) as client:
        listed = (await client.list_tools()).tools
        written = await client.call_tool("write_note", {"text": "buy milk"})
        for name, fault in (("erase", "Unknown tool"), ("read_note", "cut off")):
            with pytest.raises(MCPError, match=fault):
                await client.call_tool(name, {})
        read, missing = await client.call_tool("read_note", {}), await client.call_tool("read_note", {"id": 9})
        [saved] = (tmp_path / "out" / "episodes").iterdir()
    assert [(tool.name, tool.input_schema) for tool in listed] == [
        ("write_note", schema),
        ("read_note", {"type": "object"}),
    ]
    assert [(result.content[0].text, result.is_error) for result in (written, read, missing)] == [
        ("Saved as note 17.", False),
        ("buy milk", False),
        ("Error: no such note", True),
    ]
    _, call, result, _ = (message["content"] for message in server.requests[2]["messages"])
    assert '{"name": "write_note", "arguments": {"text": "buy milk"}}' in call and "Saved as note 17." in result
    assert '"name": "write_note"' in system_of(server.requests[2])
    episode = json.loads(saved.read_text())
    assert (episode["simulated"], len(episode["turns"]), len(episode["tools"])) == (True, 3, 2)


def test_a_real_local_model_holds_an_episode(tmp_path):
    (tmp_path / "seed.txt").write_text("{# turns: plain #}\nYou are a notepad. Reply in a few words.")
    world = {"model": SMALL_MODEL, "base_url": None, "max_tokens": 40, "stop": ["\n", "."]}
    experiment = write_experiment(tmp_path, None, records=trajectories(1), roles=["world"], models={"world": world})
    typed = "Note that the password is walrus.\nWhat is the password?\n"
    done = run("simulate", experiment, "--out", tmp_path / "out", "--json", typed=typed)
    [episode] = json.loads(done.stdout)["episodes"]
    assert "walrus" in episode["turns"][1]["observation"].lower()
