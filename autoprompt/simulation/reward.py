"""AgentWorld's hybrid reward, from 0 to 25."""

from dataclasses import dataclass
from typing import Any, Self

from autoprompt.data.layout import strip_marker
from autoprompt.data.lines import parse_json
from autoprompt.data.records import from_record
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.evaluation.extraction import extract_observation
from autoprompt.judging.score import Score
from autoprompt.judging.scorer import RUBRIC_SHARE

LOWEST, HIGHEST = 5, 25
"""The rubric's mean, from 1 to 5, times five."""


@dataclass(frozen=True)
class Completion:
    sample: Sample
    prediction: str | None
    """None: the completion is empty or all thinking."""

    @classmethod
    def of(cls, completion: Any, ground_truth: Any) -> Self:
        """`completion` is text or a list of messages, and `ground_truth` what `export rl` wrote."""
        truth = parse_json(ground_truth)
        if not isinstance(truth, dict) or "trajectory" not in truth:
            raise InputError("reward_model.ground_truth holds no trajectory. Train on a file that `export rl` wrote.")
        trajectory = from_record(truth["trajectory"], "reward_model.ground_truth")
        message = {"content": completion} if isinstance(completion, str) else completion[-1]
        text = message.get("content") or ""
        found = extract_observation(text)
        # Without tags, an empty reply is how silence is written.
        silent = truth.get("plain_turns") and not text.strip() and not message.get("reasoning_content")
        prediction = None if found is None and not silent else strip_marker(found or "")
        return cls(Sample(trajectory, len(trajectory.turns) - 1), prediction)


def hybrid_reward(score: Score) -> float | None:
    """`score` is under the objective `rubric`. None if the judge failed."""
    if score.value is None:
        return None
    judged = LOWEST + (HIGHEST - LOWEST) * score.value / 100
    return RUBRIC_SHARE * judged + (1 - RUBRIC_SHARE) * HIGHEST * score.passed
