"""A slow reply holds up nothing that can be planned without it, and changes no result."""

import asyncio
import random

import pytest

import autoprompt
from tests.support.sweeps import essence

pytestmark = pytest.mark.slow

RULES = [f"Mind the {word}." for word in ("dates", "sums", "names", "units")]


def answer(messages):
    system = messages[0]["content"]
    return str(round(50 + 4 * (RULES[0] in system) + random.Random(str(messages)).uniform(-30, 30)))


def experiment(world, **keys):
    world.autoprompt_version = "one"
    return {
        "data": {
            split: [{"input": f"{split} {n}", "output": "50"} for n in range(60)]
            for split in ("train", "validation", "test")
        },
        "kind": "task",
        "prompt": "Give a figure.",
        "metric": lambda sample, prediction: float(prediction) / 100,
        "models": {"world": {"function": world, "model": "world", "concurrency": 8}},
        "search": {"ideas": RULES, "notes": False},
        "budget": {"evaluations": 900},
        "tracking": {"mlflow": False},
    } | keys


def holding_the_first_call(until, released):
    """It is answered once that many calls have come, and then says so in `released`."""
    calls, enough = [], asyncio.Event()

    async def world(messages):
        calls.append(messages)
        if len(calls) == until:
            enough.set()
        if len(calls) == 1:
            await asyncio.wait_for(enough.wait(), 60)
            released.append(True)
        return answer(messages)

    return world


def test_the_next_round_of_a_search_runs_while_a_reply_is_late(tmp_path):
    plain = autoprompt.optimize(experiment(holding_the_first_call(1, [])), tmp_path / "plain")
    held = holding_the_first_call(plain.domains["custom"].rounds[0].evaluations + 10, released := [])
    assert essence(autoprompt.optimize(experiment(held), tmp_path / "held")) == essence(plain)
    assert released


def sweep_keys(folder):
    (folder / "seed.j2").write_text("Give a figure. {{ rule }}")
    keys = {"prompt": None, "template": folder / "seed.j2", "variables": {"rule": ""}, "search": {}}
    return keys | {"sweep": {"variables": {"rule": RULES}}}


def test_the_next_rung_of_a_sweep_runs_while_a_reply_is_late(tmp_path):
    keys = sweep_keys(tmp_path)
    plain = autoprompt.sweep(experiment(holding_the_first_call(1, []), **keys), tmp_path / "plain")
    first_rung = (len(RULES) + 1) * 8
    held = holding_the_first_call(first_rung + 1, released := [])
    assert essence(autoprompt.sweep(experiment(held, **keys), tmp_path / "held")) == essence(plain)
    assert released


def test_samples_run_while_the_proposer_thinks(tmp_path):
    compared, briefings = asyncio.Event(), []

    async def world(messages):
        if messages[-1]["content"].startswith("validation"):
            compared.set()
        return answer(messages)

    async def propose(briefing):
        await asyncio.wait_for(compared.wait(), 60)
        briefings.append(briefing)
        return []

    autoprompt.optimize(experiment(world, search={"ideas": RULES, "notes": False, "proposer": propose}), tmp_path)
    assert briefings


@pytest.mark.parametrize("kind", ["optimize", "sweep"])
async def test_an_interrupt_sends_none_of_the_calls_that_a_later_step_has_waiting(tmp_path, kind):
    calls = []

    async def never(messages):
        calls.append(messages)
        await asyncio.sleep(60)

    keys = experiment(never) | (sweep_keys(tmp_path) if kind == "sweep" else {})
    keys["models"]["world"]["concurrency"] = 32
    running = asyncio.create_task(getattr(autoprompt, f"a{kind}")(keys, tmp_path / "run"))
    while len(calls) < 32 and not running.done():
        await asyncio.sleep(0.01)
    running.cancel()
    with pytest.raises(asyncio.CancelledError):
        await running
    assert len(calls) == 32
