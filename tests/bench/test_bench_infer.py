import asyncio
import json
import signal
import subprocess
import sys
import threading

import pytest

from autoprompt.run.folder import locked
from tests.support.bench import make_row, read_rows, run, write_rows
from tests.support.server import STREAMED, Answer, Fault, ScriptedServer


def asked(body):
    """The name and turn of the row that a request is for."""
    name, turn = body["messages"][-1]["content"].split("```\n")[1].split()[:2]
    return name, int(turn)


def echo(body):
    return "<predicted_observation>{} {}</predicted_observation>".format(*asked(body))


def words(folder, server, *more):
    model = ("--model-base-url", server.url, "--model-name", "m")
    return ("infer", "--data-dir", folder / "data", *model, "--output-dir", folder / "out", *more)


def save(folder, rows, name="terminal"):
    return write_rows(folder / "data" / f"{name}_test.jsonl", rows)


def predictions(folder):
    return read_rows(folder / "out" / "predictions.jsonl")


def test_sends_the_scripts_request(tmp_path):
    row = make_row(turn=2, total=3)
    save(tmp_path, [row, make_row("b", system_str="")])
    with ScriptedServer(echo) as server:
        assert run(*words(tmp_path, server, "--concurrency", 1)).exit_code == 0
    assert server.requests[0] == STREAMED | {
        "model": "m",
        "max_tokens": 32768,
        "temperature": 0.6,
        "messages": [
            {"role": "system", "content": "You are terminal."},
            {"role": "user", "content": row["prompt"][0]},
            {"role": "assistant", "content": row["response"][0]},
            {"role": "user", "content": row["prompt"][1]},
        ],
    }
    assert [message["role"] for message in server.requests[1]["messages"]] == ["user"]
    assert server.headers[0]["Authorization"] == "Bearer EMPTY"


def test_rows_keep_their_order_and_fields_but_not_an_earlier_judgement(tmp_path):
    web = [make_row("w", 3, "x/web", id=2**70, extra={"é": ["a\u2028b"]}), make_row("w", 1, "x/web")]
    mcp = [make_row("m", task="mcp")]
    path = save(tmp_path, web, "web")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())
    save(tmp_path, [mcp[0] | {"total_score": 5, "failed": 0.0}], "mcp")
    write_rows(tmp_path / "data" / "web_train.jsonl", [make_row("no")])
    write_rows(tmp_path / "data" / "deeper" / "web_test.jsonl", [make_row("no")])
    with ScriptedServer(echo) as server:
        run(*words(tmp_path, server))
    gens = [f"<predicted_observation>{text}</predicted_observation>" for text in ("m 1", "w 3", "w 1")]
    assert predictions(tmp_path) == [
        row | {"gen": gen, "gen_status": "ok"} for row, gen in zip(mcp + web, gens, strict=True)
    ]


def test_a_damaged_ledger_keeps_the_replies_that_can_be_read(tmp_path, caplog):
    save(tmp_path, [make_row(name) for name in "abc"])
    ledger = tmp_path / "out" / "ledger.sqlite"
    with ScriptedServer(echo) as server:
        run(*words(tmp_path, server))
        whole = predictions(tmp_path)
        ledger.write_bytes(ledger.read_bytes().replace(b'{"text":', b'{"text"?', 1))
        assert run(*words(tmp_path, server)).exit_code == 0
    assert (predictions(tmp_path), len(server.requests)) == (whole, 4)
    assert "2 calls could be read" in caplog.text


def test_says_why_a_gen_is_empty_and_asks_again_only_where_that_can_help(tmp_path, caplog):
    replies = {"cut": Answer("half", finish="length"), "null": Answer(None, "hmm"), "down": Fault(400), "ok": "fine"}
    save(tmp_path, [*map(make_row, replies), make_row("long", system_str="x" * 9000)])
    with ScriptedServer(lambda body: replies[asked(body)[0]], models=["m"], max_model_len=2000) as server:
        assert run(*words(tmp_path, server)).exit_code == 1
        rows = predictions(tmp_path)
        assert [row["gen_status"] for row in rows] == ["cut_off", "empty", "call_failed", "ok", "too_long"]
        assert [row["gen"] for row in rows] == ["", "", "", "fine", ""]
        assert rows[0]["gen_partial"] == "half" and "Something went wrong" in rows[2]["gen_error"]
        assert "1 of 5 replies were cut off at max_tokens" in caplog.text

        replies |= {"down": "back", "long": "fits"}
        server.max_model_len = 4000
        server.requests.clear()
        result = run(*words(tmp_path, server, "--json"))
    assert result.exit_code == 0 and sorted(map(asked, server.requests)) == [("down", 1), ("long", 1)]
    assert json.loads(result.stdout)["usage"]["calls"] == 2
    assert [row["gen"] for row in predictions(tmp_path)] == ["", "", "back", "fine", "fits"]


def test_a_repeated_row_gets_a_reply_of_its_own(tmp_path):
    save(tmp_path, [make_row(), make_row()])
    with ScriptedServer(lambda body: f"reply {len(server.usage)}") as server:
        run(*words(tmp_path, server))
    assert {row["gen"] for row in predictions(tmp_path)} == {"reply 0", "reply 1"}


def test_a_trajectorys_turns_reach_one_replica_in_order(tmp_path):
    save(tmp_path, [make_row(name, turn) for turn in (3, 1, 2) for name in "abcdefgh"])
    with ScriptedServer(echo, latency=0.01) as one, ScriptedServer(echo, latency=0.01) as two:
        run(*words(tmp_path, one, "--model-base-url", two.url, "--concurrency", 2))
    seen = [[asked(body) for body in server.requests] for server in (one, two)]
    assert all(seen)
    for name in "abcdef":  # an idle worker may help with the last ones
        assert sorted([turn for who, turn in calls if who == name] for calls in seen) == [[], [1, 2, 3]]


def test_one_long_trajectory_still_fills_the_server(tmp_path):
    save(tmp_path, [make_row(turn=turn) for turn in range(1, 9)])
    full = asyncio.Event()

    async def respond(body):
        if server.in_flight == 4:
            full.set()
        await asyncio.wait_for(full.wait(), 20)
        return "x"

    with ScriptedServer(respond) as server:
        run(*words(tmp_path, server, "--concurrency", 4))
    assert server.peak == 4


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
@pytest.mark.slow
def test_a_stopped_run_pays_for_no_finished_call_twice(tmp_path, number, status):
    save(tmp_path, [make_row(turn=turn) for turn in range(1, 7)])
    stuck = threading.Event()

    def respond(body):
        if asked(body)[1] == 4 and not stuck.is_set():
            stuck.set()
            return Fault("hang")
        return echo(body)

    program = "import signal, autoprompt.cli.main as m; signal.signal(2, signal.default_int_handler); m.main()"
    with ScriptedServer(respond) as server:
        command = words(tmp_path, server, "--concurrency", "1")
        with subprocess.Popen([sys.executable, "-c", program, *command], stderr=subprocess.DEVNULL) as process:
            stuck.wait(120)
            process.send_signal(number)
        assert process.returncode == status and not (tmp_path / "out" / "predictions.jsonl").exists()
        assert run(*command).exit_code == 0
    assert [asked(body)[1] for body in server.requests] == [1, 2, 3, 4, 4, 5, 6]


@pytest.mark.parametrize(
    ("guard", "flag"), [({"api_key": "right"}, "--model-api-key"), ({"models": ["n"]}, "--model-name")]
)
def test_a_wrong_key_or_name_stops_at_once(tmp_path, guard, flag):
    save(tmp_path, [make_row(f"r{n}") for n in range(20)])
    with ScriptedServer(echo, **guard) as server:
        result = run(*words(tmp_path, server, "--concurrency", 2))
    assert result.exit_code == 2 and flag in result.stderr and len(server.requests) <= 2
    assert not (tmp_path / "out" / "predictions.jsonl").exists()


def test_the_key_is_sent_but_not_stored(tmp_path):
    save(tmp_path, [make_row()])
    with ScriptedServer(echo, api_key="very-secret-key") as server:
        assert run(*words(tmp_path, server, "--model-api-key", "very-secret-key")).exit_code == 0
    assert not any(b"very-secret-key" in path.read_bytes() for path in (tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([make_row(), make_row(turn_idx=5)], "terminal_test.jsonl:2: turn_idx is 5"),
        ([make_row(), "text"], "terminal_test.jsonl:2: expected a row"),
        ([], "hold no rows"),
        (None, "no such folder"),
    ],
)
def test_bad_data_is_refused_before_any_call(tmp_path, rows, message):
    if rows is not None:
        save(tmp_path, rows)
    with ScriptedServer(echo) as server:
        result = run(*words(tmp_path, server))
    assert result.exit_code == 2 and message in result.stderr and not server.requests


def test_a_folder_in_use_is_refused(tmp_path):
    save(tmp_path, [make_row()])
    with ScriptedServer(echo) as server, locked(tmp_path / "out"):
        result = run(*words(tmp_path, server))
    assert result.exit_code == 2 and "in use" in result.stderr and not server.requests


@pytest.mark.parametrize(("flag", "value"), [("--model-base-url", "localhost:8000"), ("--temperature", "nan")])
def test_a_bad_value_is_named_by_its_flag(tmp_path, flag, value):
    with ScriptedServer(echo) as server:
        result = run(*words(tmp_path, server, flag, value))
    assert result.exit_code == 2 and f"Invalid value for {flag}" in result.stderr


@pytest.mark.parametrize(("cached", "together"), [(None, False), (0, False), (16, True)])
def test_turns_go_together_once_the_cache_is_seen_to_lose_them(tmp_path, cached, together):
    save(tmp_path, [make_row(name, turn, system_str=name * 4000) for name in "abcdefghij" for turn in (1, 2, 3)])
    open_calls, overlapped = [], set()

    async def respond(body):
        name, _ = asked(body)
        shared = {name} & set(open_calls)
        overlapped.update(shared)
        open_calls.append(name)
        await asyncio.sleep(0.02)
        open_calls.remove(name)
        return Answer("x", cached_tokens=None if shared and cached else cached)

    with ScriptedServer(respond) as server:
        run(*words(tmp_path, server, "--concurrency", 2))
    assert bool(overlapped - set("ij")) == together
