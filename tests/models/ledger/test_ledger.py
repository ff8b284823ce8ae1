"""One suite for both databases."""

import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import func, select

from autoprompt.errors import InputError
from autoprompt.models.ledger import copy as ledger_copy
from autoprompt.models.ledger.account import Cost
from autoprompt.models.ledger.ledger import Call, Ledger
from tests.support.calls import echo
from tests.support.postgres import postgres_server
from tests.support.server import Fault, ScriptedServer

CALL = Call("k", "world", "m", 10, 0, 5, 3_000_000_000, False, '"first"')


@pytest.fixture(scope="module")
def postgres():
    with postgres_server() as url:
        yield url


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.services)])
def where(request, tmp_path):
    return tmp_path / "odd ?#%20 é" / "ledger" if request.param == "sqlite" else request.getfixturevalue("postgres")


@pytest.fixture
def run(request):
    return request.node.name


@pytest.fixture
def start():
    """Starts workers, and leaves none behind."""
    workers = []

    def start(*arguments, wrap=list):
        command = [sys.executable, "-m", "tests.support.ledger_worker", *map(str, arguments)]
        workers.append(
            subprocess.Popen(wrap(command), cwd=Path(__file__).parents[3], stderr=subprocess.PIPE, text=True)
        )
        return workers[-1]

    yield start
    for worker in workers:
        with worker:
            worker.kill()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_the_first_writer_of_a_record_wins_and_runs_stay_apart(where, run):
    with Ledger(where, run) as ledger, Ledger(where, f"{run} too") as other:
        assert ledger.record("round/1") is None
        assert ledger.close_record("round/1", {"b": (1, "\0\ud800"), "a": 0}) == {"b": [1, "\0\ud800"], "a": 0}
        assert list(ledger.close_record("round/1", "late")) == ["b", "a"]
        for name in ("Round/2", "round_%", "round/0"):
            ledger.close_record(name, False)
        assert list(ledger.records("round/")) == ["round/0", "round/1"]
        assert ledger.records("round_") == {"round_%": False}
        assert other.records("") == {}


def test_a_call_made_twice_keeps_its_first_reply_and_is_paid_for_twice(where, run):
    with Ledger(where, run) as ledger:
        assert ledger.add_call(CALL) == ledger.add_call(replace(CALL, reply='"second"')) == ledger.call("k") == CALL
        assert ledger.account.balance().spent == Cost(30, 6_000_000_000)
        assert [(tally.calls, tally.nanodollars) for tally in ledger.tallies()] == [(1, 3_000_000_000)]


def test_writers_that_start_together_agree_and_never_overdraw(where, run):
    def write(n):
        with Ledger(where, run) as ledger:
            holds = [
                ledger.account.reserve("world", lambda b: Cost(1) if b.held.tokens < 25 else None) for _ in range(9)
            ]
            return ledger.close_record("winner", n), sum(map(bool, holds))

    with ThreadPoolExecutor(6) as pool:
        winners, granted = zip(*pool.map(write, range(6)), strict=True)
    assert (len(set(winners)), sum(granted)) == (1, 25)


def test_a_run_is_copied_into_a_file_and_brought_up_to_date(where, run, tmp_path, monkeypatch):
    monkeypatch.setattr(ledger_copy, "PAGE", 2)
    with Ledger(where, run) as ledger, Ledger(where, f"{run} too") as other:
        other.add_call(replace(CALL, key="not ours"))
        ledger.account.abandon(ledger.account.reserve("judge", lambda balance: Cost(7)))
        for names in ("abc", "dE"):
            for name in names:
                ledger.add_call(replace(CALL, key=name))
                ledger.close_record(name, [name])
            ledger_copy.copy_run(ledger, tmp_path / "copy")
        with Ledger(tmp_path / "copy") as copy:
            assert copy.call("E") == replace(CALL, key="E")
            assert (copy.records(), copy.tallies()) == (ledger.records(), ledger.tallies())
            assert copy.account.balance() == ledger.account.balance()


@pytest.mark.slow
def test_a_limit_holds_over_workers_one_of_which_dies_holding_reservations(where, run, start):
    def respond(body):
        return Fault("hang") if "doomed" in echo(body) else "word" * 100

    with ScriptedServer(respond, latency=0.02) as server:
        doomed = start(where, run, server.url, 6000, "doomed", 99)
        wait_for(lambda: len(server.requests) == 4)
        doomed.kill()
        workers = [start(where, run, server.url, 6000, name, 99) for name in ("one", "two")]
        assert [worker.wait(60) for worker in workers] == [3, 3]
    assert "4 calls that were cut short" in workers[0].stderr.read()
    # Even if the server went on to answer the dead worker, and billed it.
    assert 5700 < server.tokens + 4 * 104 <= 6000
    with Ledger(where, run) as ledger:
        assert ledger.account.balance().spent.tokens == server.tokens


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.slow
def test_a_stopped_worker_repeats_only_the_calls_in_flight(where, run, start, ending):
    with ScriptedServer(lambda body: echo(body) if len(server.usage) < 20 else Fault("hang")) as server:
        worker = start(where, run, server.url, 0, "a", 40)
        wait_for(lambda: len(server.requests) == 24)
        worker.send_signal(ending)
        assert worker.communicate()[1] == ""
    with Ledger(where, run) as ledger:
        assert [tally.calls for tally in ledger.tallies()] == [20]


def test_a_full_disk_loses_no_finished_call(tmp_path, start):
    disk, saved = (shlex.quote(str(tmp_path / name)) for name in ("disk", "saved"))
    mount = f"mkdir -p {disk} && mount -t tmpfs -o size=1m tmpfs {disk}"
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "sh", "-c", mount]).returncode:
        pytest.skip("no small disk can be made here")

    def on_small_disk(command):
        return ["unshare", "-rm", "sh", "-c", f"{mount} && {shlex.join(command)}; cp -r {disk} {saved}"]

    with ScriptedServer(lambda body: "word" * 4000, latency=0.01) as server:
        worker = start(tmp_path / "disk" / "ledger", "", server.url, 0, "long", 500, wrap=on_small_disk)
        assert "is full. Free some space" in worker.communicate()[1]
    with Ledger(tmp_path / "saved" / "ledger") as ledger:
        assert 4 < ledger.tallies()[0].calls == len(server.requests) < 500


@pytest.mark.services
def test_a_dropped_connection_is_made_again(postgres):
    with Ledger(postgres, "dropped") as ledger, Ledger(postgres) as other:
        pid = ledger.database.read(lambda connection: connection.scalar(select(func.pg_backend_pid())))
        other.database.read(lambda connection: connection.scalar(select(func.pg_terminate_backend(pid, 5000))))
        assert ledger.add_call(CALL) == ledger.call("k")


def test_reading_neither_makes_nor_changes_a_ledger(tmp_path):
    file = tmp_path / "odd ?#%20 é"
    with pytest.raises(InputError, match="Cannot open the ledger"):
        Ledger(file, read_only=True)
    assert not file.exists()
    with Ledger(file) as ledger:
        ledger.add_call(CALL)
    before = file.read_bytes()
    with Ledger(file, read_only=True) as ledger:
        assert ledger.call("k") == CALL
    assert file.read_bytes() == before


def test_a_file_that_is_no_ledger_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("my notes " * 99)
    with pytest.raises(InputError, match=r"notes is damaged \(file is not a database"):
        Ledger(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "my notes " * 99


@pytest.mark.parametrize("url", ["postgresql://me:hunter2@127.0.0.1:{port}/x", "mysql://me:hunter2@h/x", "://hunter2"])
def test_a_bad_url_is_refused_without_its_password(url):
    with socket.socket() as closed, pytest.raises(InputError) as caught:
        closed.bind(("127.0.0.1", 0))
        Ledger(url.format(port=closed.getsockname()[1]))
    assert "hunter2" not in str(caught.value)
