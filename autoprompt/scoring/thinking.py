"""Thinking that a model leaves in its reply, under whichever tags. Every role's reader sees it as `<think>`."""

import re

from autoprompt.data.layout import ANSWER_TAG

OPEN, CLOSE = "<think>", "</think>"
# No ordinary text holds these, so an end counts alone too: a chat template may have written the beginning.
_SPECIAL = {
    "[THINK]": "[/THINK]",
    "<thinking>": "</thinking>",
    "<seed:think>": "</seed:think>",
    "<mm:think>": "</mm:think>",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel|>analysis<|message|>": "<|channel|>final<|message|>",
    "<|channel>thought": "<channel|>",
}
# These may be an output's own, so they count only as a pair that opens the reply, with something after it.
_ORDINARY = {"<thought>": "</thought>", "<reasoning>": "</reasoning>", "<scratchpad>": "</scratchpad>"}
_ENDS = {opening.lower(): re.compile(re.escape(end), re.IGNORECASE) for opening, end in (_SPECIAL | _ORDINARY).items()}
_OPENING = re.compile(rf"\s*+({'|'.join(map(re.escape, _ENDS))})", re.IGNORECASE)
_SPECIAL_END = re.compile("|".join(map(re.escape, _SPECIAL.values())), re.IGNORECASE)
_THOUGHT = re.compile(rf"\s*{OPEN}.*?(?:{CLOSE}|\Z)|(?:(?!{OPEN}).)*?{CLOSE}", re.IGNORECASE | re.DOTALL)
_NEXT_THOUGHT = re.compile(rf"\s*{OPEN}.*?(?:{CLOSE}|\Z)", re.IGNORECASE | re.DOTALL)


def with_think_tags(reply: str, *, is_task: bool = False) -> str:
    """The reply with its thinking's tags as `<think>` and `</think>`, and every character in its old place.

    A task's prompt may ask for `<reasoning>` and the like, which are then a part of its output.
    """
    parts, at = [], 0
    while opening := _OPENING.match(reply, at):
        end = _ENDS[opening[1].lower()].search(reply, opening.end())
        if opening[1].lower() in _ORDINARY and (is_task or not end or not reply[end.end() :].strip()):
            break
        parts.append(OPEN.rjust(opening.end() - at))
        at = opening.end()
        if not end:
            break
        parts += [reply[at : end.start()], CLOSE.ljust(len(end[0]))]
        at = end.end()
    if not at and (end := _SPECIAL_END.search(reply)) and not _is_quoted(reply[: end.start()]):
        parts, at = [reply[: end.start()], CLOSE.ljust(len(end[0]))], end.end()
    return "".join(parts) + reply[at:]


def after_thinking(reply: str, *, is_task: bool = False) -> str:
    """What follows the thinking that opens a reply. Tags later in it are a part of the output."""
    reply = with_think_tags(reply, is_task=is_task)
    at, pattern = 0, _THOUGHT
    while thought := pattern.match(reply, at):
        at, pattern = thought.end(), _NEXT_THOUGHT
    return reply[at:].strip()


def _is_quoted(before: str) -> bool:
    """Whether a tag after this text is inside an answer, or follows a beginning that is not the reply's."""
    text = before.lower()
    in_json = text.lstrip().startswith("{") and text.count("{") > text.count("}")
    if in_json or text.count(f"<{ANSWER_TAG}>") > text.count(f"</{ANSWER_TAG}>"):
        return True
    return CLOSE in text or any(opening.lower() in text for opening in _SPECIAL)
