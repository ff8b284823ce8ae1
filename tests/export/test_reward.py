import asyncio
import json
import pickle
from contextlib import ExitStack

import pytest

from autoprompt import InputError, Reward, evaluate
from autoprompt.errors import LimitReachedError
from autoprompt.export.training import export_rl
from tests.support.server import Fault
from tests.support.world import judge, write_experiment

RECORD = {
    "turns": [{"action": "twice a", "observation": "aa"}, {"action": "twice b", "observation": "bb"}],
    "targets": [2],
    "checks": [{"turn": 2, "avoids": "rude"}],
}


@pytest.fixture
def truth(tmp_path, server):
    split = {"train": 1, "validation": 0, "test": 0}
    evaluate(write_experiment(tmp_path, server.url, records=[RECORD], split=split), tmp_path / "run")
    export_rl(tmp_path / "run", tmp_path / "rl.jsonl")
    (tmp_path / "data.jsonl").unlink()  # a trainer's host has only the export
    server.requests.clear()
    return json.loads((tmp_path / "rl.jsonl").read_text())["reward_model"]


def as_trl(reward, truth, *texts, **more):
    completions = [[{"role": "assistant", "content": text}] for text in texts]
    return reward(prompts=[[]] * len(texts), completions=completions, reward_model=[truth] * len(texts), **more)


def test_the_reward_is_the_papers(tmp_path, server, truth):
    texts = ("<predicted_observation>bb</predicted_observation>", "plausible", "WRONG", "rude", "<think>Hm", "")
    with Reward(tmp_path / "run") as reward:
        assert as_trl(reward, truth, *texts) == pytest.approx([25, 0.9 * 25, 0.9 * 10, 0.9 * 5, 0, 0])
    assert (reward.completions, reward.model_failed, reward.judge_failed) == (6, 2, 0)
    assert all("twice a" in body["messages"][-1]["content"] for body in server.requests)


def test_a_batch_is_judged_at_once_and_sees_only_the_observation(tmp_path, server, truth):
    together = asyncio.Barrier(4)

    async def respond(body):
        await asyncio.wait_for(together.wait(), 60)
        return judge(body)

    server.respond = respond
    texts = [f"Surely perfect. <predicted_observation>WRONG {n % 4}</predicted_observation>" for n in range(8)]
    with Reward(tmp_path / "run") as reward:
        assert as_trl(reward, truth, *texts) == [9] * 8
    assert len(server.requests) == reward.usage.calls == 4
    assert "Surely" not in str(server.requests)


@pytest.mark.parametrize("choice", [None, 0])
def test_a_failed_judge_gives_the_callers_choice_and_is_counted(tmp_path, server, truth, choice):
    server.respond = lambda body: Fault(400) if "unjudgeable" in str(body) else judge(body)
    logged = {}
    with Reward(tmp_path / "experiment.yaml", on_failure=choice) as reward:
        as_trl(reward, truth, "WRONG")
        assert as_trl(reward, truth, "unjudgeable", "WRONG", log_metric=logged.__setitem__) == [choice, 9]
    assert (reward.judge_failed, logged) == (1, {"rewards/judge_failed": 0.5})


def test_verl_calls_it_singly_or_in_batches_and_from_another_worker(tmp_path, truth):
    known = truth["ground_truth"]
    with Reward(tmp_path / "run", on_failure=0) as reward:
        compute_score = pickle.loads(pickle.dumps(reward.verl))
    one = compute_score(data_source="terminal", solution_str="WRONG", ground_truth=known, extra_info=None)
    assert one == {"score": 9, "judge_failed": 0}
    many = compute_score(
        data_sources=[""] * 2, solution_strs=["bb", "WRONG"], ground_truths=[known] * 2, extra_infos=[]
    )
    assert [row["score"] for row in many] == [25, 9]
    compute_score.__self__.close()
    with Reward(tmp_path / "run") as undecided, pytest.raises(InputError, match="on_failure=0"):
        undecided.verl(solution_str="bb", ground_truth=known)


RIGHT = "<predicted_observation>bb</predicted_observation>"
CUT_IN_A_DRAFT = f"It doubles the word, so I would write {RIGHT}"
FINISHED = f"It doubles the word.\n</think>\n\n{RIGHT}"


@pytest.mark.parametrize(
    ("thinking", "texts", "rewards"),
    [
        (True, [CUT_IN_A_DRAFT, RIGHT, FINISHED, f"{CUT_IN_A_DRAFT}</think>"], [0, 0, 25, 0]),
        (None, [CUT_IN_A_DRAFT, FINISHED], [0, 25]),
        (None, [f"{CUT_IN_A_DRAFT} but wait, the", CUT_IN_A_DRAFT, f"{CUT_IN_A_DRAFT}<|im_end|>"], [0, 25, 25]),
        (None, [RIGHT] * 20 + [FINISHED], [25] * 21),
        (False, [f"{CUT_IN_A_DRAFT} and that is all.", FINISHED], [25, 25]),
    ],
)
def test_a_draft_in_thinking_that_the_template_opened_gets_nothing(tmp_path, truth, thinking, texts, rewards):
    with Reward(tmp_path / "run", thinking=thinking) as reward:
        assert as_trl(reward, truth, *texts) == rewards


def test_a_rendered_prompt_shows_whether_thinking_is_open(tmp_path, truth):
    prompts = ["assistant\n<think>\n", "assistant\n<think>\n\n</think>\n\n"]
    with Reward(tmp_path / "run") as reward:
        assert reward(prompts=prompts, completions=[CUT_IN_A_DRAFT] * 2, reward_model=[truth] * 2) == [0, 25]


def test_a_trainers_workers_share_one_limit(tmp_path, server, truth):
    limited = {"budget": {"tokens": 20_000}, "models": {"judge": {"max_tokens": 100}}}
    file = write_experiment(tmp_path, server.url, records=[RECORD], file="limited.yaml", **limited)
    with ExitStack() as stack:
        for number in range(8):  # verl imports the user's file in each
            worker = stack.enter_context(Reward(file, on_failure=0))
            with pytest.raises(LimitReachedError):
                for step in range(100):
                    worker.verl(solution_str=f"WRONG {number} {step}", ground_truth=truth["ground_truth"])
    assert 10_000 < server.tokens <= 20_000
    with Reward(file) as next_training:
        assert as_trl(next_training, truth, "WRONG") == [9]


def test_other_data_is_refused(tmp_path, truth):
    with Reward(tmp_path / "run") as reward:
        for columns in ({}, {"reward_model": [{"ground_truth": "42"}]}):
            with pytest.raises(InputError, match="export rl"):
                reward(completions=["bb"], **columns)
