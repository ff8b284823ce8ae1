"""Writes one reply token by token: first any thinking, then the answer."""

from dataclasses import astuple
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from autoprompt.files import digest
from autoprompt.models.calls import Reply, Request, Token
from autoprompt.models.local.chat import Chat
from autoprompt.models.local.sampling import Extras, Grammar, choose, likeliest
from autoprompt.models.settings import ModelSpec


class Writer:
    """One reply being written. The schema, the stop texts and the logprobs apply to its answer, not its thinking."""

    def __init__(self, chat: Chat, prompt: list[int], request: Request, spec: ModelSpec, extras: Extras) -> None:
        self.tokens = list(prompt)
        self._chat, self._spec, self._extras = chat, spec, extras
        self._prompt_tokens, self._top_logprobs = len(prompt), request.top_logprobs
        self._grammar = None if request.schema is None else Grammar(request.schema, chat.grammar_tokenizer)
        seed = digest([astuple(message) for message in request.messages], request.repeat, extras.seed)
        self._random = np.random.default_rng(int(seed, 16))
        # A chat template may open the thinking itself, or close it to turn thinking off.
        last = chat.last_word(prompt)
        self._may_think = chat.think is not None and last not in (chat.think, chat.end_think)
        self._is_thinking = chat.think is not None and last == chat.think
        self._thought: list[int] = []
        self._answer: list[int] = []
        self._text = ""
        self._logprobs: list[Token] = []

    def write(self, logits: NDArray[np.float32]) -> bool:
        """Add a token, and say whether the reply has ended."""
        if self._is_thinking:
            return self._think(self._choose(logits))
        if not self._may_think:
            return self._answer_with(self._choose_for_answer(logits), logits)
        self._may_think = False
        token = self._choose(logits)
        if token == self._chat.think:
            self.tokens.append(token)
            self._is_thinking = True
            return False
        return self._answer_with(self._choose_for_answer(logits) if self._grammar else token, logits)

    def forced(self) -> list[int]:
        """The tokens that must come next."""
        return self._grammar.forced() if self._grammar and not self._is_thinking else []

    def reply(self, finish: Literal["stop", "length"], cached: int) -> Reply:
        reasoning, written = self._chat.decode(self._thought).strip(), len(self.tokens) - self._prompt_tokens
        return Reply(self._text, reasoning, finish, self._prompt_tokens, cached, written, tuple(self._logprobs))

    def _choose(self, logits: NDArray[np.float32]) -> int:
        return choose(logits, self._spec.temperature or 0, self._extras, self._random)

    def _choose_for_answer(self, logits: NDArray[np.float32]) -> int:
        if self._grammar:
            self._grammar.restrict(logits)
        return self._choose(logits)

    def _think(self, token: int) -> bool:
        self.tokens.append(token)
        self._is_thinking = token != self._chat.end_think
        if self._is_thinking:
            self._thought.append(token)
        return token in self._chat.ends

    def _answer_with(self, token: int, logits: NDArray[np.float32]) -> bool:
        chat = self._chat
        self.tokens.append(token)
        if token in chat.ends:
            return True
        self._answer.append(token)
        if self._top_logprobs:
            top = {chat.piece(other): value for other, value in reversed(likeliest(logits, self._top_logprobs))}
            self._logprobs.append(Token(chat.piece(token), dict(reversed(top.items()))))
        self._text = chat.decode(self._answer)
        if self._thought:  # the blank line that follows thinking must not count as a stop text
            self._text = self._text.lstrip("\n")
        if stops := [self._text.index(stop) for stop in self._spec.stop if stop and stop in self._text]:
            self._text = self._text[: min(stops)]
            return True
        return bool(self._grammar and self._grammar.advance(token))
