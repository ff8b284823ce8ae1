"""Rows of training data, under the column names that TRL and verl read."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from autoprompt.data.curation import KEEP_RATIOS, category, fraction
from autoprompt.data.layout import ANSWER_TAG, strip_marker
from autoprompt.data.records import to_record
from autoprompt.data.trajectory import Sample
from autoprompt.models.calls import Message, Reply
from autoprompt.prompts.prompt import Prompt

Row = dict[str, Any]


def in_loss(sample: Sample) -> bool:
    """Whether a turn is trained on. The draw is that of `curate.keep_ratios`, so curated data is not thinned twice."""
    return fraction("keep", sample.id) < KEEP_RATIOS[category(sample.trajectory.turns[sample.index])]


def turn_row(prompt: Prompt, sample: Sample, answer: str) -> Row:
    """A row that trains on one answer.

    TRL has no mask for single messages, but trains on `completion` alone. LLaMA-Factory needs `mask_history`.
    """
    request, completion = prompt.messages(sample), Message("assistant", answer)
    return {
        "messages": [*(_weighted(message, False) for message in request), _weighted(completion, True)],
        "prompt": _plain(request),
        "completion": _plain([completion]),
        **_origin(sample),
    }


def real_answer(prompt: Prompt, sample: Sample) -> str:
    """The real observation, in the form that the request asks for."""
    if prompt.template.plain_turns:
        return sample.observation
    return f"<{ANSWER_TAG}>\n{strip_marker(sample.observation)}\n</{ANSWER_TAG}>"


def rollout_answer(reply: Reply) -> str:
    """Reasoning goes inline, since a chat template that does not know a field for it would drop it."""
    return f"<think>\n{reply.reasoning.strip()}\n</think>\n\n{reply.text.lstrip()}" if reply.reasoning else reply.text


def whole_rows(prompt: Prompt, kept: Sequence[Sample]) -> Iterator[Row]:
    """One trajectory's turns as one conversation, or as several if `max_history_chars` leaves early ones out."""
    left = {sample.index: sample for sample in kept}
    while left:
        last = left[max(left)]
        messages = [*prompt.messages(last), Message("assistant", prompt.exchange(last.trajectory, last.index)[1])]
        earlier = range(prompt.context.first_turn(last), last.index)
        answered = [n for n in earlier if last.trajectory.turns[n].observation or not prompt.template.is_task]
        turns = iter((*answered, last.index))
        weighted = []
        for message in messages:
            sample = left.pop(next(turns), None) if message.role == "assistant" else None
            weighted.append(_weighted(message, sample is not None))
        yield {"messages": weighted, **_origin(last)}


def rl_row(prompt: Prompt, sample: Sample) -> Row:
    """A turn's request, with what `Reward` needs to score an answer to it.

    `ground_truth` is text, so that its nested values need no common type in Arrow. It holds no later turn.
    """
    trajectory = sample.trajectory
    so_far = replace(
        trajectory,
        turns=trajectory.turns[: sample.index + 1],
        checks=tuple(check for check in trajectory.checks if check.turn == sample.index + 1),
        targets=None,
        system_prompt=None,
        unanswered=sample.expected is None,
    )
    truth = {"trajectory": to_record(so_far), "plain_turns": prompt.template.plain_turns}
    if prompt.template.is_task:
        truth["is_task"] = True
    return {
        "prompt": _plain(prompt.messages(sample)),
        "data_source": trajectory.domain,
        "reward_model": {"style": "model", "ground_truth": json.dumps(truth)},
        **_origin(sample),
    }


def _origin(sample: Sample) -> Row:
    trajectory = sample.trajectory
    return {"domain": trajectory.domain, "trajectory": trajectory.id or trajectory.key, "turn": sample.index + 1}


def _plain(messages: Sequence[Message]) -> list[Row]:
    # Neither Arrow nor a tokenizer takes the lone surrogates that logs can hold.
    return [{"role": m.role, "content": m.content.encode(errors="replace").decode()} for m in messages]


def _weighted(message: Message, counts: bool) -> Row:
    """A message that says, if it is an answer, whether it is in the loss. ms-swift drops `weight`, and reads `loss`."""
    (row,) = _plain([message])
    if message.role == "assistant":
        row |= {"weight": int(counts), "loss": counts}
    return row
