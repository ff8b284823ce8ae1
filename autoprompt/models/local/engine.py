"""One loaded model, answering requests. A reply depends on its request alone, never on the calls before it."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError

import numpy as np
from numpy.typing import NDArray

from autoprompt.models.calls import Reply, Request
from autoprompt.models.local.architecture import read_architecture
from autoprompt.models.local.chat import Chat
from autoprompt.models.local.conversion import converted
from autoprompt.models.local.network import Network, Text
from autoprompt.models.local.prefixes import Prefixes
from autoprompt.models.local.sampling import read_extras
from autoprompt.models.local.weights import find_weights
from autoprompt.models.local.writer import Writer
from autoprompt.models.settings import ModelSpec

DEFAULT_MAX_TOKENS = 1024
CHUNK = 128
LONGEST_GUESS = 8


class Engine:
    def __init__(self, name: str, prefixes: Prefixes) -> None:
        folder = find_weights(name)
        model = read_architecture(folder / "config.json", name)
        self._chat = Chat(name, folder, model.vocab_size)
        self._network = Network(converted(name, folder, model), model)
        self._prefixes = prefixes

    def answer(self, request: Request, spec: ModelSpec, cancelled: threading.Event) -> Reply:
        chat, extras = self._chat, read_extras(spec)
        prompt = chat.encode(request.messages, extras.chat_template_kwargs)
        limit = min(spec.max_tokens or DEFAULT_MAX_TOKENS, self._network.model.context - len(prompt))
        if limit < 1:
            return Reply("", finish="too_long")
        writer = Writer(chat, prompt, request, spec, extras)
        text = Text(self._network, len(prompt))
        first, cached = self._read_prompt(text, prompt, cancelled)
        for logits in _next_logits(text, writer, first, len(prompt) + limit):
            if cancelled.is_set():
                raise CancelledError
            if writer.write(logits):
                return writer.reply("stop", cached)
        return writer.reply("length", cached)

    def _read_prompt(
        self, text: Text, prompt: list[int], cancelled: threading.Event
    ) -> tuple[NDArray[np.float32], int]:
        """The first logits, and how many tokens were known already.

        Two or more tokens read together give the same bits wherever the text is cut. A lone token takes a kernel
        that rounds differently, so none is read here, and what a reply adds is never kept.
        """
        key, cached = self._network.key, 0
        while True:
            if cancelled.is_set():
                raise CancelledError
            # Asked before every chunk, since the call beside this one may be reading the same beginning.
            known = self._prefixes.restore(key, prompt[:-2], text.state, text.length)
            cached, text.length = cached + known - text.length, known
            end = known + CHUNK if known + CHUNK + 2 <= len(prompt) else len(prompt)
            logits = text.read(prompt[known:end])
            self._prefixes.keep(key, prompt[:end], text.state)
            if end == len(prompt):
                return logits[0], cached


def _next_logits(text: Text, writer: Writer, first: NDArray[np.float32], longest: int) -> Iterator[NDArray[np.float32]]:
    """The logits after the writer's tokens, to which the caller adds one each time.

    Reading several tokens costs little more than one, so a guess at the next few is read too, and used while right.
    """
    tokens = writer.tokens
    yield first
    while len(tokens) < longest:
        guess = (writer.forced() or _repetition(tokens))[: longest - len(tokens) - 1]
        rows = text.read([tokens[-1], *guess], wanted=len(guess) + 1)
        yield rows[0]
        for guessed, row in zip(guess, rows[1:], strict=True):
            if tokens[-1] != guessed:
                break
            yield row
        text.length = len(tokens) - 1


def _repetition(tokens: Sequence[int]) -> list[int]:
    """What followed the longest earlier occurrence of the text's end. The longer the match, the longer the guess."""
    array = np.asarray(tokens)
    places, matched = np.arange(len(array) - 1), 0
    while matched < LONGEST_GUESS:
        longer = places[(places >= matched) & (array[places - matched] == array[-1 - matched])]
        if not len(longer):
            break
        places, matched = longer, matched + 1
    return list(tokens[places[-1] + 1 : places[-1] + 2 + matched]) if matched else []
