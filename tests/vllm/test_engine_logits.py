"""The embedded engine against `transformers`, which vLLM's environment has, on tiny random models."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from benchmarks.engine_logits import divergence, ours, theirs

pytestmark = pytest.mark.vllm

MAKE = """
import sys, torch, transformers
torch.manual_seed(0)
sizes = dict(hidden_size=64, intermediate_size=96, num_hidden_layers=4, num_attention_heads=4, num_key_value_heads=2)
tokens = dict(vocab_size=200, pad_token_id=0, bos_token_id=1, eos_token_id=2, max_position_embeddings=256)
own = {"qwen3": {"head_dim": 32}, "smollm3": {"no_rope_layers": [1, 0, 1, 0]}}[sys.argv[1]]
config = transformers.AutoConfig.for_model(sys.argv[1], **sizes, **tokens, **own)
model = transformers.AutoModelForCausalLM.from_config(config)
for weight in model.parameters():
    torch.nn.init.normal_(weight, float(weight.dim() == 1), 0.15 if weight.dim() > 1 else 0.3)
model.save_pretrained(sys.argv[2])
"""


@pytest.mark.parametrize("kind", ["smollm3", "qwen3"])
def test_its_logits_are_those_of_transformers(tmp_path, monkeypatch, kind):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    python, folder = Path(shutil.which("vllm")).with_name("python"), tmp_path / kind
    subprocess.run([python, "-c", MAKE, kind, folder], check=True)
    tokens = np.random.default_rng(0).integers(3, 200, 60).tolist()
    reference = theirs(python, folder, tokens)
    own = divergence(reference, ours(folder, tokens))
    assert own < 0.01

    # Run as a plain Llama it is far off, so the check can tell.
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "llama"}))
    assert divergence(reference, ours(folder, tokens)) > 10 * own
