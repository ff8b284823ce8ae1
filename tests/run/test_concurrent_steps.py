"""Steps that run at once. Replies are held until a condition is met, so a run that idles would time out."""

import asyncio
import random
from contextlib import asynccontextmanager

import pytest

from autoprompt import evaluate, load_experiment
from autoprompt.errors import LimitReachedError
from autoprompt.models.batch import run_all
from autoprompt.prompts.parsing import parse_template
from autoprompt.run.loading import load_inputs
from autoprompt.run.manifest import Manifest
from autoprompt.run.session import RunOptions, open_session
from autoprompt.run.steps import evaluations, measure
from autoprompt.scoring.evaluator import Job
from tests.support.world import HARMFUL, HELPFUL, requests_to, respond, system_of, trajectories, write_experiment

pytestmark = pytest.mark.slow

PROMPTS = [*HELPFUL.values(), HARMFUL]
SAMPLES = 24


def experiment_in(folder, server, world=4, judge=4, **keys):
    price = {"input": 100, "output": 100}
    models = {
        "world": {"concurrency": world, "max_tokens": 50, "price": price},
        "judge": {"concurrency": judge, "max_tokens": 100, "price": price},
    }
    return write_experiment(folder, server.url, records=trajectories(SAMPLES // 2, turns=2), models=models, **keys)


@asynccontextmanager
async def opened(file, out):
    experiment = load_experiment(file)
    (domain,) = load_inputs(experiment).domains
    async with open_session(experiment, Manifest.of(experiment, "steps", {}), RunOptions(out)) as session:

        async def step(text):
            evaluator, prompt = session.evaluator(domain), domain.prompt(parse_template(text))
            jobs = [(evaluator, Job(prompt, sample)) for sample in domain.samples.values()]
            session.journal.decide(text, lambda: text)
            return await measure(session, text, lambda: evaluations(session, jobs))

        yield step


async def run_steps(file, out, at_once=3):
    async with opened(file, out) as step, asyncio.timeout(60):
        return await run_all(PROMPTS, step, limit=at_once)


def hold(server, is_held):
    async def held(body):
        while is_held(body):
            await asyncio.sleep(0.01)
        return respond(body)

    server.respond = held


async def test_steps_at_once_give_what_they_give_in_turn_whatever_the_timing(tmp_path, server):
    file = experiment_in(tmp_path, server)
    in_turn = await run_steps(file, tmp_path / "in-turn", at_once=1)
    calls = len(server.requests)
    server.latency = lambda body: random.random() / 50
    assert await run_steps(file, tmp_path / "at-once") == in_turn
    assert len(server.requests) == 2 * calls


async def test_an_earlier_steps_calls_go_first(tmp_path, server):
    await run_steps(experiment_in(tmp_path, server, world=1), tmp_path / "run")
    assert [system_of(body) for body in requests_to(server, "world")] == [p for p in PROMPTS for _ in range(SAMPLES)]


async def test_a_slow_reply_holds_up_no_other_sample_and_is_not_dropped(tmp_path, server):
    everything = SAMPLES * len(PROMPTS)
    hold(server, lambda body: body is server.requests[0] and len(requests_to(server, "world")) < everything)
    measured = await run_steps(experiment_in(tmp_path, server, world=2), tmp_path / "run")
    assert sum(each.score is not None for step in measured for each in step) == everything
    assert len(requests_to(server, "world")) == everything


async def test_the_world_model_goes_on_while_the_judge_is_busy(tmp_path, server):
    everything = SAMPLES * len(PROMPTS)
    hold(server, lambda body: body["model"] == "judge" and len(requests_to(server, "world")) < everything)
    measured = await run_steps(experiment_in(tmp_path, server, world=1, judge=1), tmp_path / "run")
    assert sum(each.score is not None for step in measured for each in step) == everything
    assert server.peak == 2


def test_the_judge_fills_its_own_concurrency(tmp_path, server):
    (tmp_path / "seed.txt").write_text(HARMFUL)
    hold(server, lambda body: body["model"] == "judge" and len(requests_to(server, "judge")) < 20)
    file = experiment_in(tmp_path, server, world=1, judge=20)
    assert evaluate(file, tmp_path / "run").status == "complete"
    assert server.peak in (20, 21)


async def test_a_dollar_limit_pauses_all_steps_and_they_resume_with_no_call_paid_twice(tmp_path, server):
    whole = await run_steps(experiment_in(tmp_path, server), tmp_path / "whole")
    calls, half = len(server.requests), server.tokens * 100 / 1e6 / 2
    server.requests.clear()
    server.usage.clear()
    with pytest.raises(LimitReachedError):
        await run_steps(experiment_in(tmp_path, server, budget={"usd": half}), tmp_path / "run")
    assert 0 < server.tokens * 100 / 1e6 <= half
    assert await run_steps(experiment_in(tmp_path, server), tmp_path / "run") == whole
    assert len(server.requests) == calls


async def test_a_later_step_that_closed_first_stands_when_the_run_is_stopped(tmp_path, server):
    file = experiment_in(tmp_path, server)
    whole = await run_steps(file, tmp_path / "whole")
    server.requests.clear()
    hold(server, lambda body: body is server.requests[0])
    async with opened(file, tmp_path / "run") as step:
        first = asyncio.create_task(step(PROMPTS[0]))
        await asyncio.sleep(0)
        await step(PROMPTS[1])
        first.cancel()
        await asyncio.wait([first])
    server.respond = respond
    server.requests.clear()
    assert await run_steps(file, tmp_path / "run") == whole
    asked = [system_of(body) for body in requests_to(server, "world")]
    assert [asked.count(prompt) for prompt in PROMPTS] == [1, 0, SAMPLES]


async def test_workers_share_steps_that_run_at_once(tmp_path, server):
    alone = await run_steps(experiment_in(tmp_path, server, world=2, objective="rules"), tmp_path / "alone")
    server.requests.clear()
    hold(server, lambda body: server.peak < 4)  # which takes both of them
    file = experiment_in(tmp_path, server, world=2, objective="rules", storage=f"sqlite:///{tmp_path}/shared.db")
    assert await asyncio.gather(*(run_steps(file, tmp_path / name) for name in "ab")) == [alone] * 2
    assert len(server.requests) == SAMPLES * len(PROMPTS)
