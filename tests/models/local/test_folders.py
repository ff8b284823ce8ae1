"""The embedded engine on a folder with a tiny random Llama, against a plain NumPy one."""

import json
import os
import subprocess
import sys
import weakref
from pathlib import Path

import huggingface_hub.constants  # noqa: F401  (reads XDG_CACHE_HOME once, so before these tests move it)
import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from autoprompt.errors import InputError, RunError
from autoprompt.models.calls import Message, Request
from autoprompt.models.local import transport as local_transport
from autoprompt.models.local.architecture import read_architecture
from autoprompt.models.local.chat import Chat
from autoprompt.models.local.sampling import Extras
from autoprompt.models.local.transport import LocalTransport
from autoprompt.models.local.writer import Writer
from autoprompt.models.settings import ModelSpec
from tests.support.hub import mirror

pytestmark = pytest.mark.slow

CONFIG = {
    "model_type": "llama",
    **{"hidden_size": 48, "intermediate_size": 70, "num_hidden_layers": 2, "vocab_size": 257},
    **{"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16, "max_position_embeddings": 400},
    "rope_parameters": {"rope_type": "linear", "rope_theta": 500, "factor": 2},
}
SHAPES = {
    **{"self_attn.q_proj": (64, 48), "self_attn.k_proj": (32, 48), "self_attn.v_proj": (32, 48)},
    **{"self_attn.o_proj": (48, 64), "mlp.gate_proj": (70, 48), "mlp.up_proj": (70, 48), "mlp.down_proj": (48, 70)},
    **{"input_layernorm": (48,), "post_attention_layernorm": (48,)},
}
TEXT = "abc abc abd abc"


@pytest.fixture(scope="module")
def weights():
    random = np.random.default_rng(0)
    shapes = {f"model.layers.{n}.{name}": shape for n in range(2) for name, shape in SHAPES.items()}
    shapes |= {"model.embed_tokens": (257, 48), "lm_head": (257, 48), "model.norm": (48,)}
    made = {name: random.normal(len(shape) == 1, 0.14, shape).astype(np.float32) for name, shape in shapes.items()}
    made["lm_head"][128:] = 0  # so that it writes ASCII, and never ends by itself
    return made


@pytest.fixture
def folder(tmp_path, monkeypatch, weights):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (folder := tmp_path / "tiny").mkdir()
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    vocabulary = {chr(byte): byte for byte in printable} | {chr(256 + n): byte for n, byte in enumerate(others)}
    tokenizer = Tokenizer(models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer.add_special_tokens(["</s>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    shards = {f"{name}.weight": f"model-{n % 2}.safetensors" for n, name in enumerate(weights)}
    for shard in set(shards.values()):
        save_file({key: weights[key.removesuffix(".weight")] for key in shards if shards[key] == shard}, folder / shard)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    (folder / "config.json").write_text(json.dumps(CONFIG))
    (folder / "tokenizer_config.json").write_text(json.dumps({"eos_token": {"content": "</s>"}}))
    (folder / "chat_template.jinja").write_text("{{ messages[0].content }}")
    return folder


async def ask(folder, text=TEXT, max_tokens=1):
    transport = LocalTransport(str(folder))
    try:
        request = Request((Message("user", text),), top_logprobs=5)
        return await transport.send(request, ModelSpec(model="local/tiny", max_tokens=max_tokens))
    finally:
        await transport.close()


async def test_the_prefix_caches_size_is_the_users(tmp_path, monkeypatch):
    monkeypatch.setattr(local_transport, "_OPEN", weakref.WeakSet())
    monkeypatch.setenv("AUTOPROMPT_PREFIX_CACHE_GB", "4 GB")
    with pytest.raises(InputError, match="AUTOPROMPT_PREFIX_CACHE_GB is '4 GB'"):
        await ask(tmp_path)


def plain_logprobs(weights, tokens):
    def norm(x, name):
        return x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * weights[name]

    def turned(x):
        pairs = (x[..., :8] + 1j * x[..., 8:]) * np.exp(1j * np.outer(range(size), 500 ** -(np.arange(8) / 8) / 2))
        return np.concatenate([pairs.real, pairs.imag], -1)

    size, x = len(tokens), weights["model.embed_tokens"][tokens]
    for layer in ("model.layers.0.", "model.layers.1."):
        h = norm(x, layer + "input_layernorm")
        q, k, v = ((h @ weights[f"{layer}self_attn.{p}_proj"].T).reshape(size, -1, 16).swapaxes(0, 1) for p in "qkv")
        attention = np.tril(np.exp(turned(q) @ turned(k).repeat(2, 0).swapaxes(1, 2) / 4))
        mixed = attention / attention.sum(-1, keepdims=True) @ v.repeat(2, 0)
        x = x + mixed.swapaxes(0, 1).reshape(size, -1) @ weights[layer + "self_attn.o_proj"].T
        h = norm(x, layer + "post_attention_layernorm")
        gate, up = (h @ weights[f"{layer}mlp.{p}_proj"].T for p in ("gate", "up"))
        x = x + (gate / (1 + np.exp(-gate)) * up) @ weights[layer + "mlp.down_proj"].T
    logits = norm(x, "model.norm") @ weights["lm_head"].T
    return logits - np.log(np.exp(logits).sum(-1, keepdims=True))


async def test_every_step_to_the_end_of_the_context_agrees_with_exact_arithmetic(folder, weights):
    reply = await ask(folder, max_tokens=1000)
    assert (reply.finish, reply.prompt_tokens + reply.completion_tokens) == ("length", 400)
    exact = plain_logprobs(weights, list((TEXT + reply.text).encode()))[len(TEXT) - 1 : -1]
    errors = [
        abs(row[ord(text)] - logprob)
        for row, token in zip(exact, reply.logprobs, strict=True)
        for text, logprob in token.top.items()
    ]
    assert np.mean(errors) < 0.04
    assert max(errors) < 0.25


async def test_a_model_is_converted_once_and_again_when_its_weights_change(folder, capsys):
    announced = []
    for change in (False, False, True):
        if change:
            (folder / "model-0.safetensors").touch()
        await ask(folder / ".." / "tiny")
        announced.append("Converting" in capsys.readouterr().err)
    assert announced == [True, False, True]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("config.json", {"model_type": "gpt2"}, "runs Llama, SmolLM3 and Qwen3 models, and this is 'gpt2'"),
        ("config.json", {**CONFIG, "attention_bias": True}, "True as `attention_bias`"),
        ("config.json", {**CONFIG, "rope_parameters": {"type": "yarn"}}, "'yarn' as `rope_type`"),
        ("config.json", {**CONFIG, "intermediate_size": 64}, "has the shape"),
        ("config.json", {**CONFIG, "num_hidden_layers": 3}, "no safetensors file holds"),
        ("config.json", "{", "config.json:1: not JSON"),
        ("model-1.safetensors", None, "has no model-1.safetensors"),
        ("model-1.safetensors", "cut", "cannot be read"),
        ("tokenizer.json", "{}", "tokenizer.json: "),
        ("chat_template.jinja", None, "no chat template"),
        ("chat_template.jinja", "{{ raise_exception('No system role') }}", "No system role"),
        ("chat_template.jinja", "{{ messages.__class__.__mro__ }}", "unsafe"),
        ("chat_template.jinja", "", "no text"),
    ],
)
async def test_a_model_that_cannot_run_is_refused(folder, file, content, message):
    (folder / file).unlink()
    if content is not None:
        (folder / file).write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(InputError, match=message):
        await ask(folder)
    assert not list(folder.parent.glob("cache/autoprompt/models/*.draft"))


async def test_a_missing_folder_and_an_unusable_cache_are_explained(folder):
    with pytest.raises(InputError, match="no such folder"):
        await ask(folder / "nowhere")
    (folder.parent / "cache").write_text("a file")
    with pytest.raises(RunError, match="XDG_CACHE_HOME"):
        await ask(folder)


def test_llama_3_slows_only_the_long_waves(tmp_path):
    scaling = {"rope_type": "llama3", "factor": 32, "original_max_position_embeddings": 8192}
    config = {**CONFIG, "head_dim": 64, "rope_parameters": None, "rope_theta": 500_000, "rope_scaling": scaling}
    (tmp_path / "config.json").write_text(json.dumps(config))
    slowed = 500_000 ** -(np.arange(32) / 32) / read_architecture(tmp_path / "config.json", "x").frequencies()
    assert slowed[:15] == pytest.approx(1)
    assert 1 < slowed[15] < slowed[16] < slowed[17] < 32
    assert slowed[18:] == pytest.approx(32)


def thinking_chat(folder, template):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "chat_template.jinja").write_text(template)
    return Chat("tiny", folder, 259), tokenizer


def written(folder, opening, wish, schema=None, **spec):
    """The reply of a model whose likeliest tokens spell `wish`."""
    chat, tokenizer = thinking_chat(folder, "{{ messages[0].content }}" + opening)
    request = Request((Message("user", "Hi."),), schema, top_logprobs=1)
    writer = Writer(chat, chat.encode(request.messages, {}), request, ModelSpec(model="local/tiny", **spec), Extras())
    for token in tokenizer.encode(wish).ids:
        if writer.write(np.where(np.arange(259) == token, 9, 0).astype(np.float32)):
            return writer.reply("stop", 0)
    return writer.reply("length", 0)


@pytest.mark.parametrize(("opening", "start"), [("", "<think>\n"), ("<think>\n\n", "")])
def test_thinking_is_kept_apart_and_is_free_of_stop_texts(folder, opening, start):
    reply = written(folder, opening, f"{start}a\n\nb</think>\n\nyes\n\nno", stop="\n\n")
    assert (reply.reasoning, reply.text, reply.finish) == ("a\n\nb", "yes", "stop")


def test_a_schema_holds_the_answer_and_not_the_thinking(folder):
    reply = written(folder, "", "<think>No JSON.</think>true", {"type": "boolean"})
    assert (reply.reasoning, reply.text, reply.finish) == ("No JSON.", "true", "stop")
    assert "".join(token.text for token in reply.logprobs) == "true"


def test_thinking_that_is_cut_off_leaves_no_answer(folder):
    reply = written(folder, "", "<think>Hm")
    assert (reply.reasoning, reply.text, reply.finish, reply.completion_tokens) == ("Hm", "", "length", 3)


def test_a_template_that_closed_the_thinking_gets_none(folder):
    assert written(folder, "<think>\n\n</think>\n\n", "<think>x</s>").text == "<think>x"


def test_a_template_may_mark_generations_and_ask_for_the_date(folder):
    chat, _ = thinking_chat(
        folder, "{{ strftime_now('%Y') }} {% generation %}{{ messages[0].content }}{% endgeneration %}"
    )
    assert chat.decode(chat.encode([Message("user", "Hi.")], {})) == "2025 Hi."


def test_a_model_is_downloaded_from_a_mirror_that_cannot_list_its_files(folder, tmp_path):
    script = "from autoprompt.models.local.weights import find_weights; print(find_weights('team/tiny'))"
    variables = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}

    def download(home):
        own = variables | {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path / home), "NO_PROXY": "127.0.0.1"}
        return subprocess.run([sys.executable, "-c", script], env=own, capture_output=True, text=True)

    with mirror("team/tiny", folder) as address:
        copy = Path(download("first").stdout.strip())
        assert {f.name: f.read_bytes() for f in copy.iterdir()} == {f.name: f.read_bytes() for f in folder.iterdir()}
        (folder / "model-1.safetensors").unlink()
        assert "local/team/tiny lacks safetensors weights" in download("second").stderr
