"""The observation inside a world model's reply."""

import re

from autoprompt.data.layout import ANSWER_TAG, strip_marker
from autoprompt.scoring.thinking import after_thinking, with_think_tags

_TAG = re.compile(rf"</?(?:think|{ANSWER_TAG})>", re.IGNORECASE)
_OPEN, _CLOSE = f"<{ANSWER_TAG}>", f"</{ANSWER_TAG}>"
_NAMES_THE_TAG = re.compile(rf"(?:\W*(?:and|\.\.\.)?\W*{_CLOSE})?[`'\"* ]*(?:tags?|blocks?|format|标签)", re.IGNORECASE)


def extract_observation(reply: str, *, as_reference: bool = False) -> str | None:
    """The last answer block, else the whole reply, without thinking. None if there is nothing but thinking.

    An answer's closing tag may be missing. Thinking tags inside an answer are part of the observation.
    The reference script knows only `<think>`, and takes a later mention of the tag for the answer.
    """
    reply = _after_thinking(reply if as_reference else with_think_tags(reply))
    start = end = None
    for tag in _TAG.finditer(reply):
        if tag[0].lower() == _OPEN and (as_reference or end is None or not _is_mention(reply, end, tag)):
            start, end = tag.end(), None
        elif tag[0].lower() == _CLOSE and start is not None and end is None:
            end = tag.start()
    if start is not None:
        return reply[start:end].strip()
    return reply.strip() or None


def read_reply(reply: str, *, is_task: bool) -> str | None:
    """What is scored. In a task that is the whole reply, after any thinking that opens it. None if nothing is left."""
    if is_task:
        return after_thinking(reply, is_task=True) or None
    found = extract_observation(reply)
    return found and strip_marker(found)


def _is_mention(reply: str, answer_end: int, tag: re.Match[str]) -> bool:
    """Whether an opening tag after a whole answer is only spoken of, and begins no better one."""
    if _NAMES_THE_TAG.match(reply, tag.end(), tag.end() + 80):
        return True
    before = reply[max(answer_end + len(_CLOSE), tag.start() - 200) : tag.start()].rpartition("\n")[2].strip()
    if not before or before.endswith((":", "：")):
        return False
    inside, is_closed, _ = reply[tag.end() :].lower().partition(_CLOSE)
    return not is_closed or inside.strip(" `.…") in ("", "and")


def _after_thinking(reply: str) -> str:
    kept, at, thinking, answering = [], 0, False, False
    tags = [(tag[0].lower(), tag) for tag in _TAG.finditer(reply)]
    last_close = max((tag.start() for name, tag in tags if name == "</think>"), default=-1)
    # A reply that ends its answer and never opens another had any `</think>` since then inside that answer.
    ends_in_answer = bool(tags) and tags[-1][0] == _CLOSE
    last_open = max((tag.start() for name, tag in tags if name == _OPEN), default=-1)
    for name, tag in tags:
        if thinking:
            if name == "</think>":
                thinking, at = False, tag.end()
            elif name == _OPEN and (tag.start() > last_close or (ends_in_answer and tag.start() == last_open)):
                # Unclosed thinking ends where the answer begins.
                thinking, answering, at = False, True, tag.start()
        elif name in (_OPEN, _CLOSE):
            answering = name == _OPEN
        elif name == "<think>" and not answering:
            kept.append(reply[at : tag.start()])
            thinking = True
        elif name == "</think>" and not answering and (not at or tag.start() < last_open):
            kept, at = [], tag.end()  # the chat template had opened the thinking
    return "".join(kept) + ("" if thinking else reply[at:])
