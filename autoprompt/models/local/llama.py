"""The Llama network as an ONNX graph, with what SmolLM3 and Qwen3 change in it.

It takes the new `tokens`, the `length` of the text with them, and each layer's keys and values, which it extends
in place. It gives `logits` for the `wanted` places among the new tokens.
"""

from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, in which most weights are saved)
import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper
from safetensors import SafetensorError, safe_open

from autoprompt.errors import InputError
from autoprompt.models.local.architecture import Architecture
from autoprompt.models.local.graph import Graph


class Checkpoint:
    """The tensors in a folder's safetensors files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, Path] = {}
        for path in sorted(folder.glob("*.safetensors")):
            try:
                with safe_open(path, "numpy") as file:
                    self._files.update(dict.fromkeys(file.keys(), path))
            except (SafetensorError, OSError) as error:
                raise InputError(
                    f"{path}: cannot be read ({error}). Delete it, and download or copy it again."
                ) from None

    def weight(self, name: str, *shape: int) -> NDArray[Any]:
        name += ".weight"
        if name not in self._files:
            raise InputError(f"{self._folder}: no safetensors file holds `{name}`. Copy all of the model's files.")
        with safe_open(self._files[name], "numpy") as file:
            tensor: NDArray[Any] = file.get_tensor(name)
        if tensor.shape != shape:
            raise InputError(
                f"{self._files[name]}: `{name}` has the shape {tensor.shape}, and config.json asks for {shape}. "
                "Use the files of one model."
            )
        return tensor


def write_network(folder: Path, model: Architecture, path: Path) -> None:
    checkpoint, width = Checkpoint(folder), model.hidden_size
    with path.with_suffix(".weights").open("wb") as weights:
        graph = Graph(weights)
        angles = np.outer(np.arange(model.context), model.frequencies())
        last = graph.op("Sub", graph.op("Unsqueeze", "length", graph.constant([0])), graph.constant(np.int32(1)))
        position = (last, "length", *(graph.constant(wave(angles).astype(np.float32)) for wave in (np.cos, np.sin)))
        table = checkpoint.weight("model.embed_tokens", model.vocab_size, width)
        x = graph.op(
            "Cast", graph.op("Gather", graph.constant(table.astype(np.float16)), "tokens"), to=TensorProto.FLOAT
        )
        for layer in range(model.num_hidden_layers):
            x = graph.op("Add", x, _attention(graph, checkpoint, model, layer, x, position))
            x = graph.op("Add", x, _feed_forward(graph, checkpoint, model, layer, x))
        head = table if model.tie_word_embeddings else checkpoint.weight("lm_head", model.vocab_size, width)
        (logits,) = _normed_linear(
            graph, model, graph.op("Gather", x, "wanted"), checkpoint.weight("model.norm", width), head
        )
        graph.op("Identity", logits, outputs=("logits",))

    value, caches = helper.make_tensor_value_info, range(2 * model.num_hidden_layers)
    inputs = [value(name, TensorProto.INT64, [name]) for name in ("tokens", "wanted")]
    inputs += [value("length", TensorProto.INT32, [])]
    inputs += [value(f"past{n}", TensorProto.FLOAT, [1, model.kv_heads, "room", model.head_size]) for n in caches]
    graph.save(
        path, inputs, [value(name, TensorProto.FLOAT, None) for name in ("logits", *(f"now{n}" for n in caches))]
    )


def _normed_linear(graph: Graph, model: Architecture, x: str, gain: NDArray[Any], *weights: NDArray[Any]) -> list[str]:
    gain = gain.astype(np.float32)
    folded = np.sqrt(np.maximum(np.abs(gain), 1e-6))  # rounding hurts least when inputs and weights share the gain
    x = graph.op("SimplifiedLayerNormalization", x, graph.constant(gain / folded), epsilon=model.rms_norm_eps, axis=-1)
    return graph.linear(x, *weights, gain=folded)


def _attention(
    graph: Graph, checkpoint: Checkpoint, model: Architecture, layer: int, x: str, position: tuple[str, ...]
) -> str:
    name, width = f"model.layers.{layer}", model.hidden_size
    queries, keys = model.num_attention_heads * model.head_size, model.kv_heads * model.head_size
    sizes = {"q": queries, "k": keys, "v": keys}
    weight = np.concatenate([checkpoint.weight(f"{name}.self_attn.{p}_proj", size, width) for p, size in sizes.items()])
    (x,) = _normed_linear(graph, model, x, checkpoint.weight(f"{name}.input_layernorm", width), weight)
    if model.has_head_norms:
        x = _normed_heads(graph, checkpoint, model, f"{name}.self_attn", x)
    x = graph.op(
        "GroupQueryAttention",
        graph.op("Unsqueeze", x, graph.constant([0])),
        *("", "", f"past{2 * layer}", f"past{2 * layer + 1}", *position),
        outputs=(f"attended{layer}", f"now{2 * layer}", f"now{2 * layer + 1}"),
        domain="com.microsoft",
        num_heads=model.num_attention_heads,
        kv_num_heads=model.kv_heads,
        do_rotary=int(model.is_rotary(layer)),
    )
    return graph.linear(x, checkpoint.weight(f"{name}.self_attn.o_proj", width, queries))[0]


def _normed_heads(graph: Graph, checkpoint: Checkpoint, model: Architecture, name: str, x: str) -> str:
    """Queries, keys and values side by side, with each head of the first two normalised."""
    heads = [model.num_attention_heads, model.kv_heads, model.kv_heads]
    x = graph.op("Reshape", x, graph.constant([-1, sum(heads), model.head_size]))
    parts = {part: f"{name}.{part}" for part in "qkv"}
    graph.op("Split", x, graph.constant(heads), outputs=tuple(parts.values()), axis=1)
    for part in "qk":
        gain = graph.constant(checkpoint.weight(f"{name}.{part}_norm", model.head_size).astype(np.float32))
        parts[part] = graph.op("SimplifiedLayerNormalization", parts[part], gain, epsilon=model.rms_norm_eps, axis=-1)
    x = graph.op("Concat", *parts.values(), axis=1)
    return graph.op("Reshape", x, graph.constant([-1, sum(heads) * model.head_size]))


def _feed_forward(graph: Graph, checkpoint: Checkpoint, model: Architecture, layer: int, x: str) -> str:
    name, width, inner = f"model.layers.{layer}", model.hidden_size, model.intermediate_size
    weights = (checkpoint.weight(f"{name}.mlp.{part}_proj", inner, width) for part in ("gate", "up"))
    gate, up = _normed_linear(graph, model, x, checkpoint.weight(f"{name}.post_attention_layernorm", width), *weights)
    x = graph.op("Mul", graph.op("Mul", gate, graph.op("Sigmoid", gate)), up)
    return graph.linear(x, checkpoint.weight(f"{name}.mlp.down_proj", width, inner))[0]
