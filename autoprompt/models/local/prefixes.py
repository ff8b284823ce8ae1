"""Keeps the attention state of recent prompts, so that a shared beginning is computed once."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

BLOCK = 8
State = NDArray[np.float32]
"""Keys and values, with the tokens along the second axis from the end."""


class Prefixes:
    """Blocks of tokens, each known by its model and all the text up to its end. The least recently used leave."""

    def __init__(self, capacity: int) -> None:
        self._free = capacity
        self._blocks: OrderedDict[bytes, State] = OrderedDict()
        self._lock = threading.Lock()

    def restore(self, model: str, tokens: Sequence[int], state: State, length: int = 0) -> int:
        """Extend the `length` tokens in `state`, a whole number of blocks, with what is known. Give the new length."""
        with self._lock:
            for key in _keys(model, tokens)[length // BLOCK :]:
                if key not in self._blocks:
                    break
                state[..., length : length + BLOCK, :] = self._blocks[key]
                length += BLOCK
        return length

    def keep(self, model: str, tokens: Sequence[int], state: State) -> None:
        keys = _keys(model, tokens)
        with self._lock:
            # A block is useless without those before it, so they count as more recent and leave later.
            for key in reversed(keys):
                if key in self._blocks:
                    self._blocks.move_to_end(key)
            for index, key in reversed(list(enumerate(keys))):
                if key not in self._blocks:
                    self._blocks[key] = state[..., index * BLOCK : (index + 1) * BLOCK, :].copy()
                    self._free -= self._blocks[key].nbytes
                self._blocks.move_to_end(key)
                while self._free < 0:
                    self._free += self._blocks.popitem(last=False)[1].nbytes


def _keys(model: str, tokens: Sequence[int]) -> list[bytes]:
    running, keys = hashlib.sha256(model.encode(errors="replace")), []
    for end in range(BLOCK, len(tokens) + 1, BLOCK):
        running.update(np.asarray(tokens[end - BLOCK : end], np.int32).tobytes())
        keys.append(running.digest())
    return keys
