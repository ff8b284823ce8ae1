"""A model's `config.json`, as far as the engine can run it."""

import json
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, PositiveFloat, PositiveInt, ValidationError

from autoprompt.errors import InputError
from autoprompt.files import read_text

LONGEST_CONTEXT = 16_384
"""Beyond this a CPU needs many minutes and gigabytes for one prompt."""
MODEL_TYPES = ("llama", "smollm3", "qwen3")
USE_A_SERVER = "Serve it with vLLM, SGLang or Ollama and give its `base_url`."


class Rope(BaseModel):
    rope_type: Literal["default", "linear", "llama3"] = "default"
    rope_theta: PositiveFloat = 10_000
    factor: PositiveFloat = 1
    low_freq_factor: PositiveFloat = 1
    high_freq_factor: PositiveFloat = 4
    original_max_position_embeddings: PositiveInt = 8192


class Architecture(BaseModel):
    model_config = ConfigDict(frozen=True)

    model_type: str
    hidden_size: PositiveInt
    intermediate_size: PositiveInt
    num_hidden_layers: PositiveInt
    num_attention_heads: PositiveInt
    num_key_value_heads: PositiveInt | None = None
    head_dim: PositiveInt | None = None
    vocab_size: PositiveInt
    max_position_embeddings: PositiveInt = 2048
    rms_norm_eps: PositiveFloat = 1e-6
    tie_word_embeddings: bool = False
    rope: Rope
    hidden_act: Literal["silu"] = "silu"
    attention_bias: Literal[False] = False
    mlp_bias: Literal[False] = False
    quantization_config: None = None
    use_sliding_window: Literal[False] = False
    no_rope_layers: tuple[int, ...] | None = None
    """SmolLM3's. Despite its name, 1 marks a layer that has rotary positions."""
    no_rope_layer_interval: PositiveInt = 4

    @property
    def has_head_norms(self) -> bool:
        return self.model_type == "qwen3"

    def is_rotary(self, layer: int) -> bool:
        if self.model_type != "smollm3":
            return True
        if self.no_rope_layers and layer < len(self.no_rope_layers):
            return bool(self.no_rope_layers[layer])
        return (layer + 1) % self.no_rope_layer_interval != 0

    @property
    def kv_heads(self) -> int:
        return self.num_key_value_heads or self.num_attention_heads

    @property
    def head_size(self) -> int:
        return self.head_dim or self.hidden_size // self.num_attention_heads

    @property
    def context(self) -> int:
        return min(self.max_position_embeddings, LONGEST_CONTEXT)

    def frequencies(self) -> NDArray[np.float64]:
        """Radians a position, for each pair of a head's channels."""
        rope = self.rope
        plain: NDArray[np.float64] = rope.rope_theta ** (-np.arange(0, self.head_size, 2) / self.head_size)
        if rope.rope_type == "llama3":
            turns = rope.original_max_position_embeddings * plain / (2 * np.pi)
            kept = np.interp(turns, (rope.low_freq_factor, rope.high_freq_factor), (0, 1))
            return plain * (kept + (1 - kept) / rope.factor)
        return plain / rope.factor if rope.rope_type == "linear" else plain


def read_settings(path: Path) -> dict[str, Any]:
    """One of a model's JSON files."""
    try:
        settings = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not JSON ({error.msg}). Download or copy it again.") from None
    if not isinstance(settings, dict):
        raise InputError(f"{path}: not a JSON object. Download or copy it again.")
    return settings


def read_architecture(path: Path, name: str) -> Architecture:
    config = read_settings(path)
    if (kind := config.get("model_type")) not in MODEL_TYPES:
        raise InputError(
            f"local/{name}: the embedded engine runs Llama, SmolLM3 and Qwen3 models, and this is {kind!r}. "
            f"{USE_A_SERVER}"
        )
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    if isinstance(rope, dict):
        rope = {"rope_theta": config.get("rope_theta", 10_000), "rope_type": rope.get("type", "default"), **rope}
    try:
        return Architecture.model_validate({**config, "rope": rope})
    except ValidationError as error:
        fault = error.errors()[0]
        found = "without" if fault["type"] == "missing" else f"with {fault['input']!r} as"
        key = fault["loc"][-1]
        raise InputError(f"{path}: the embedded engine cannot run a model {found} `{key}`. {USE_A_SERVER}") from None
