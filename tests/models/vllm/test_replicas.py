"""Several replicas on this machine, each a scripted server. tests/cluster/ has the same on Ray."""

import asyncio
import os
import signal
from itertools import count

import pytest

from autoprompt.errors import RunError
from autoprompt.models.settings import ModelSpec
from tests.support import replicas
from tests.support.calls import ask_all, open_gateway

pytestmark = pytest.mark.slow

SPEC = ModelSpec(model="world", serve={"replicas": 2}, concurrency=8)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{replicas.install(tmp_path)}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,5")
    return tmp_path


def word(number):
    return "".join("abcdefghij"[int(digit)] for digit in str(number))


async def until(condition):
    assert await asyncio.to_thread(replicas.wait_until, condition)


async def test_a_run_begins_on_the_first_replica_and_a_later_one_joins(folder):
    (folder / "late-5").touch()
    async with open_gateway(folder / "ledger") as gateway, asyncio.timeout(120):
        model = gateway.model(SPEC, "world")
        assert "aa" in (await ask_all(model, ["twice a"]))[0]
        assert [each["gpus"] for each in replicas.started(folder)] == ["4"]
        (folder / "late-5").unlink()
        numbers = count()
        while len(replicas.called(folder)) < 2:
            await ask_all(model, [f"twice {word(next(numbers))}" for _ in range(8)])
        assert gateway.usage().failed_calls == 0
    assert sorted(each["gpus"] for each in replicas.started(folder)) == ["4", "5"]
    assert not any(map(replicas.running, replicas.called(folder)))


async def test_the_others_take_a_dead_replicas_calls_and_the_last_death_ends_the_run(folder):
    (folder / "hold").touch()
    with pytest.raises(RunError, match=r"died during the run with exit status 137.*vllm-world\.\d\.log"):
        async with open_gateway(folder / "ledger") as gateway:
            model = gateway.model(SPEC, "world")
            calls = asyncio.create_task(ask_all(model, [f"twice {word(n)}" for n in range(20)]))
            await until(lambda: replicas.called(folder) and len(replicas.started(folder)) == 2)
            os.kill(victim := min(replicas.called(folder)), signal.SIGKILL)
            (folder / "hold").unlink()
            assert [f">{word(n) * 2}<" in text for n, text in enumerate(await calls)] == [True] * 20
            (survivor,) = replicas.called(folder) - {victim}
            os.kill(survivor, signal.SIGKILL)
            await ask_all(model, ["twice z"])
