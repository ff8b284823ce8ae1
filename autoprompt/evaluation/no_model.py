"""What a guess with no model scores. A prompt that does not beat it has learned nothing of the environment."""

import json
from collections.abc import Callable, Sequence
from statistics import fmean

from autoprompt.data.trajectory import Sample
from autoprompt.judging.scorer import Scorer
from autoprompt.store.result import NoModel


def _echo(sample: Sample) -> str:
    """In a terminal: the last prompt, the typed keys and that prompt again."""
    try:
        keys = "".join(step["keystrokes"] for step in json.loads(sample.action))
    except (ValueError, TypeError, KeyError):
        return sample.action
    prompt = _last(sample).rstrip().rpartition("\n")[2]
    return f"{prompt} {keys}{prompt}".strip()


def _last(sample: Sample) -> str:
    return sample.history[-1].observation if sample.history else sample.trajectory.initial_state


GUESSES: dict[str, Callable[[Sample], str]] = {
    "echo the action": _echo,
    "repeat the last observation": _last,
    "answer nothing": lambda sample: "",
}


async def no_model_baseline(scorer: Scorer, samples: Sequence[Sample]) -> NoModel | None:
    if not samples:
        return None
    scores = {
        name: fmean([(await scorer.score(s, guess(s), objective="rules", shortcut=True)).rules for s in samples])
        for name, guess in GUESSES.items()
    }
    best = max(scores, key=scores.__getitem__)
    return NoModel(guess=best, rules=scores[best])
