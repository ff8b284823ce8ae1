"""Runs a converted model in ONNX Runtime."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from autoprompt.errors import RunError
from autoprompt.models.local.architecture import Architecture
from autoprompt.models.local.prefixes import State

SPARE_ROOM = 128


def thread_count() -> int:
    """`OMP_NUM_THREADS` if it is set, else the cores that this process may use. More than eight gain little."""
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(asked):
        return int(asked)
    return min(len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1, 8)


class Network:
    """The weights. Several threads may use them at once, each with a `Text` of its own."""

    def __init__(self, path: Path, model: Architecture) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read at import, which would already send an event
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = thread_count()
        # A spinning thread takes the core from the thread that it waits for, as soon as anything else runs.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self.model, self.key = model, str(path)
        try:
            self.session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise RunError(f"Cannot load {path} ({error}). Delete its folder to have it converted again.") from None


class Text:
    """The tokens that the network has read in one call, and its attention state for them."""

    def __init__(self, network: Network, expected: int) -> None:
        self.length = 0
        """Tokens read. Lowering it forgets the rest."""
        self._network = network
        self._allocate(expected + SPARE_ROOM)

    def read(self, tokens: Sequence[int], wanted: int = 1) -> NDArray[np.float32]:
        """Read on, and give the logits that follow each of the last `wanted` tokens."""
        end = self.length + len(tokens)
        if end > self.state.shape[-2]:
            known = self.state[..., : self.length, :]
            self._allocate(end + end // 4)
            self.state[..., : self.length, :] = known
        logits = np.empty((wanted, self._network.model.vocab_size), np.float32)
        inputs = {
            "tokens": np.asarray(tokens, np.int64),
            "wanted": np.arange(len(tokens) - wanted, len(tokens), dtype=np.int64),
            "length": np.asarray(end, np.int32),
        }
        for name, value in inputs.items():
            self._binding.bind_cpu_input(name, value)
        self._binding.bind_output("logits", "cpu", 0, np.float32, logits.shape, logits.ctypes.data)
        self._network.session.run_with_iobinding(self._binding)
        self.length = end
        return logits

    def _allocate(self, room: int) -> None:
        model = self._network.model
        shape = (2 * model.num_hidden_layers, 1, model.kv_heads, min(room, model.context), model.head_size)
        self.state: State = np.zeros(shape, np.float32)
        self._binding = self._network.session.io_binding()
        for index, part in enumerate(self.state):
            self._binding.bind_input(f"past{index}", "cpu", 0, np.float32, part.shape, part.ctypes.data)
            self._binding.bind_output(f"now{index}", "cpu", 0, np.float32, part.shape, part.ctypes.data)
