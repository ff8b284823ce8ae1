"""The real TRL trains a real model on our exports. The teacher and the judge are scripted."""

import json
import math
import zlib

import pytest

from autoprompt import Reward, evaluate
from autoprompt.export.sft import export_sft
from autoprompt.export.training import export_cpt, export_rl
from tests.support.server import Answer, ScriptedServer
from tests.support.world import DIMENSIONS, trajectories, world, write_experiment

pytestmark = pytest.mark.training

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
ECHO = "twice masked echo"
QUICK = {"use_cpu": True, "bf16": False, "gradient_checkpointing": False, "report_to": "none", "save_strategy": "no"}
QUICK |= {"logging_steps": 1, "disable_tqdm": True}


def respond(body):
    if body["model"] == "world":
        return Answer(world(body), reasoning="It prints the word twice.")
    # Scores that differ between completions, so that a group has something to learn from.
    return json.dumps({"scores": dict.fromkeys(DIMENSIONS, 1 + zlib.crc32(str(body["messages"]).encode()) % 5)})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, records = tmp_path_factory.mktemp("training"), trajectories(20, turns=1)
    for record in records:
        record["turns"].insert(0, {"action": ECHO, "observation": ECHO})
    with ScriptedServer(respond) as server:
        evaluate(write_experiment(folder, server.url, records=records, objective="rules"), folder / "run", limit=1)
        yield folder / "run"


@pytest.fixture
def tokenizer():
    """SmolLM2's, with a chat template that opens thinking in the prompt, as Qwen3.5's does."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    tokenizer.chat_template = (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n"
        "{% if loop.last and m.role == 'assistant' and '</think>' not in m.content %}<think>\n</think>\n{% endif %}"
        "{{ m.content }}<|im_end|>\n{% endfor %}"
        "{% if add_generation_prompt %}<|im_start|>assistant\n<think>\n{% endif %}"
    )
    return tokenizer


def load(path):
    from datasets import load_dataset

    return load_dataset("json", data_files=str(path), split="train", cache_dir=str(path.parent / "cache"))


def logged(trainer, name):
    return [entry[name] for entry in trainer.state.log_history if name in entry]


@pytest.mark.parametrize("export", [export_cpt, export_sft])
def test_supervised_training_leaves_masked_turns_outside_the_loss(run, tmp_path, tokenizer, export):
    from trl import SFTConfig, SFTTrainer

    export(run, tmp_path / "rows.jsonl")
    rows = load(tmp_path / "rows.jsonl")
    config = SFTConfig(tmp_path, max_steps=4, per_device_train_batch_size=2, learning_rate=1e-4, **QUICK)
    trainer = SFTTrainer(MODEL, config, train_dataset=rows, processing_class=tokenizer)
    decode, trained, after_an_echo = trainer.processing_class.decode, [], 0
    for batch in trainer.get_train_dataloader():
        for tokens, labels in zip(batch["input_ids"], batch["labels"], strict=True):
            trained.append(text := decode(labels[labels != -100]))
            if "### Turn 2" in decode(tokens):
                assert f"Observation:**\n{ECHO}" in decode(tokens) and ECHO not in text
                after_an_echo += 1
    assert after_an_echo >= 3
    answers = [row["completion"][0]["content"] for row in rows]
    after_the_prompt = [
        each.removeprefix("<think>\n") if "</think>" in each else f"</think>\n{each}" for each in answers
    ]
    assert sorted(trained) == sorted(f"{text}<|im_end|>\n" for text in after_the_prompt)
    assert all(("It prints the word twice." in text) == (export is export_sft) for text in trained)
    trainer.train()
    losses = logged(trainer, "loss")
    print(f"{export.__name__}: {len(rows)} rows, losses {losses}")
    assert len(losses) == 4 and losses[-1] < losses[0]


def test_gspo_learns_from_our_reward_and_unfinished_thinking_gets_nothing(run, tmp_path, tokenizer):
    from trl import GRPOConfig, GRPOTrainer

    export_rl(run, tmp_path / "rows.jsonl", tokenizer=MODEL)
    gspo = {"importance_sampling_level": "sequence", "loss_type": "grpo", "epsilon": 3e-4, "epsilon_high": 4e-4}
    sizes = {"max_steps": 2, "per_device_train_batch_size": 8, "num_generations": 8, "max_completion_length": 16}
    # The model has never learnt to end a thought, so it is nudged to do that now and then.
    close = tokenizer.encode("</think>")
    bias = [[close[:end], 4.5 if end == 1 else 50.0] for end in range(1, len(close) + 1)]
    seen = []

    class Watched(Reward):
        def __call__(self, completions, **columns):
            rewards = super().__call__(completions, **columns)
            seen.extend(zip((each[-1]["content"] for each in completions), rewards, strict=True))
            return rewards

    with Watched(run, thinking=True) as reward:
        config = GRPOConfig(tmp_path, **gspo, **sizes, **QUICK, generation_kwargs={"sequence_bias": bias})
        rows = load(tmp_path / "rows.jsonl")
        trainer = GRPOTrainer(MODEL, reward, config, train_dataset=rows, processing_class=tokenizer)
        before = trainer.model.get_input_embeddings().weight.detach().clone()
        trainer.train()
    rewards = logged(trainer, "rewards/Watched/mean")
    print(f"GSPO: rewards {rewards}, gradient norms {logged(trainer, 'grad_norm')}, {reward.usage.calls} judge calls")
    assert (reward.completions, reward.judge_failed, logged(trainer, "rewards/judge_failed")) == (16, 0, [0, 0])
    assert len(rewards) == 2 and 0 < max(rewards) <= 25 and reward.usage.calls >= 2
    unfinished = [value for text, value in seen if "</think>" not in text]
    print(f"{len(unfinished)} of {len(seen)} completions never closed their thinking")
    assert len(unfinished) >= 2 and set(unfinished) == {0}
    norms = logged(trainer, "grad_norm")  # of 0 where no completion of a group gave an answer
    assert all(map(math.isfinite, norms)) and max(norms) > 0
    assert not before.equal(trainer.model.get_input_embeddings().weight)
