"""Telling an answer from a draft, where a chat template may have opened `<think>` in the prompt.

A completion that such a template cuts off holds no thinking tag at all, so it reads like an answer.
"""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from autoprompt.data.layout import ANSWER_TAG
from autoprompt.scoring.thinking import CLOSE, OPEN, with_think_tags

_TELLING_SHARE = 0.1
"""Of the completions. A model that does not think may still write a stray tag now and then."""


@dataclass
class Thinking:
    """Finds the completions that stop inside their thinking.

    `is_opened` says whether the chat template opens it. With None, the prompts and the completions show that.
    """

    is_opened: bool | None
    _seen: int = 0
    _closed: int = 0
    _has_warned: bool = False

    def unfinished(self, messages: Sequence[Mapping[str, Any]], prompts: Sequence[Any]) -> list[bool]:
        """For each completion of a batch, whether it stops inside thinking that its prompt opened."""
        self._seen += len(messages)
        self._closed += sum(map(_only_closes, messages))
        prompts = prompts if len(prompts) == len(messages) else [None] * len(messages)
        return [self._is_unfinished(*pair) for pair in zip(messages, prompts, strict=True)]

    def _is_unfinished(self, message: Mapping[str, Any], prompt: Any) -> bool:
        text = with_think_tags(message.get("content") or "")
        if CLOSE in text or message.get("reasoning_content"):
            return False
        if self.is_opened is not None:
            return self.is_opened
        last = prompt[-1].get("content") if isinstance(prompt, list) and prompt else prompt
        if isinstance(last, str) and last.rstrip().endswith((OPEN, CLOSE)):
            return last.rstrip().endswith(OPEN)
        is_inferred = self._closed > _TELLING_SHARE * self._seen or _is_inside_prose(text)
        if is_inferred and not self._has_warned:
            self._has_warned = True
            logging.getLogger(__name__).warning(
                "Warning: a completion looks like unfinished thinking, and gets 0. Say whether the chat template opens "
                "<think>, with Reward(…, thinking=True) or False: inferring it can go wrong either way."
            )
        return is_inferred


def _only_closes(message: Mapping[str, Any]) -> bool:
    before, closed, _ = with_think_tags(message.get("content") or "").partition(CLOSE)
    in_an_answer = before.count(f"<{ANSWER_TAG}>") > before.count(f"</{ANSWER_TAG}>")
    return bool(closed) and OPEN not in before and not in_an_answer


def _is_inside_prose(text: str) -> bool:
    """An answer ends its reply. One with words before it and after it is a draft."""
    before, _, rest = text.partition(f"<{ANSWER_TAG}>")
    _, closed, after = rest.rpartition(f"</{ANSWER_TAG}>")
    after = re.sub(r"<\|\w+\|>|</s>", "", after)  # an end token that was decoded with the text
    return bool(closed and re.search(r"\w", before) and re.search(r"\w", after)) and f"<{ANSWER_TAG}>" not in after
