"""Under a running event loop: awaiting a run, interrupting it and displaying its result."""

import _thread
import asyncio
import os
import signal
import time

import pytest

import autoprompt
from tests.support import tickets
from tests.support.tickets import Recorder, experiment

pytestmark = pytest.mark.slow


async def test_an_awaited_run_leaves_the_loop_free_and_calls_async_functions_on_it(tmp_path):
    loops, gate = set(), asyncio.Event()

    async def reply(messages):
        loops.add(id(asyncio.get_running_loop()))
        await gate.wait()
        return tickets.reply(messages)

    running = asyncio.create_task(autoprompt.aoptimize(experiment(reply), tmp_path / "a"))
    while not loops and not running.done():
        await asyncio.sleep(0.01)
    gate.set()
    assert (await running).domains == autoprompt.optimize(experiment(), tmp_path / "b").domains
    assert loops == {id(asyncio.get_running_loop())}
    with pytest.raises(autoprompt.InputError, match="split"):
        await autoprompt.aevaluate(experiment(), tmp_path / "c", split="dev")


def interrupting(interrupt):
    def answer(messages):
        if len(model.requests) == 11:
            interrupt()
        time.sleep(0.03)
        return tickets.reply(messages)

    model = Recorder(answer)
    return model, experiment({"function": model, "concurrency": 1})


def stopped_and_resumes(model, keys, out):
    made = len(model.requests)
    time.sleep(0.1)
    assert made == len(model.requests) < 30
    resumed = autoprompt.evaluate(keys, out, limit=made + 3)
    assert resumed.status == "complete" and resumed.usage.calls >= made + 3


@pytest.fixture
def ctrl_c():
    """A job in the background starts with it ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize("how", ["signal", "no signal", "no loop"])
def test_an_interrupt_stops_the_spending(tmp_path, ctrl_c, how):
    model, keys = interrupting(
        _thread.interrupt_main if how == "no signal" else lambda: os.kill(os.getpid(), signal.SIGINT)
    )

    async def cell():
        autoprompt.evaluate(keys, tmp_path)

    with pytest.raises(KeyboardInterrupt):
        autoprompt.evaluate(keys, tmp_path) if how == "no loop" else asyncio.run(cell())
    stopped_and_resumes(model, keys, tmp_path)


async def test_cancelling_stops_the_spending(tmp_path):
    model, keys = interrupting(lambda: None)
    running = asyncio.create_task(autoprompt.aevaluate(keys, tmp_path))
    while len(model.requests) < 11 and not running.done():
        await asyncio.sleep(0.001)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    stopped_and_resumes(model, keys, tmp_path)


def test_results_display_as_compact_html_in_which_text_stays_text(tmp_path):
    keys = experiment(name="<script>", prompt=f"<img src=x> {tickets.SEED} \ud83d")
    seed, tuned = autoprompt.evaluate(keys, tmp_path / "a", split="test"), autoprompt.optimize(keys, tmp_path / "b")
    paused = autoprompt.optimize(keys | {"budget": {"tokens": 100}}, tmp_path / "c")
    shown = {
        "majority baseline": seed,
        tickets.RULES["shipping"]: tuned,
        "Paused": paused,
        "B against A": autoprompt.compare(seed, tuned),
        "Estimate": autoprompt.check(keys),
    }
    for text, result in shown.items():
        html = result._repr_html_()
        assert text in html and "<script" not in html and "<img" not in html and len(html.encode()) < 5000
