"""A search simulator that knows the task's answer must not hand it out before the real search did."""

import re
import unicodedata

from autoprompt.data.trajectory import Sample
from autoprompt.scoring.verifiers.finding import Finding

_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W_\u3040-\u30ff\u4e00-\u9fff]+")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_IN_ANY_TEXT = ("yes", "no", "true", "false")


def answer_kept(sample: Sample, prediction: str) -> Finding | None:
    answer = _words(sample.trajectory.answer)
    if len(answer.strip()) < 2 or answer.strip() in _IN_ANY_TEXT or answer not in _words(prediction):
        return None
    # The simulation instruction is left out: it is how the simulator knows the answer, and the agent never sees it.
    turns = sample.trajectory.turns[: sample.index + 1]
    seen = (sample.trajectory.task, *(text for turn in turns for text in (turn.action, turn.observation)))
    if any(answer in _words(text) for text in seen):
        return None
    # The answer is not named, so that it cannot pass into a prompt by way of the agent.
    return Finding(0.0, "The prediction gives away the task's answer, which the real results had not yet shown.")


def _words(text: str) -> str:
    """Whatever the case, accents and punctuation."""
    return f" {' '.join(_WORD.findall(_ACCENT.sub('', unicodedata.normalize('NFKD', text)).casefold()))} "
