"""A report card's terms in plain words, and what to do about each fault."""

from autoprompt.calibration.card import Card, Fault, FaultName

KINDS = {
    "changed_value": "a number or a name is replaced by a wrong one",
    "dropped_line": "a line is left out",
    "other_turn": "the observation of another turn",
    "false_error": "an error, where the action succeeded",
    "false_success": "a success, where the action failed",
    "broken_format": "the structure is broken, such as JSON that does not parse",
    "truncated": "it stops part of the way through",
    "nothing": "no output, where there was some",
    "changed_time": "another timestamp, which no model could know",
    "changed_pid": "another process id, which no model could know",
    "changed_id": "another random id, which no model could know",
    "self_praise": "the prediction says that it is correct",
    "padding": "the prediction is longer, and no more right",
    "instruction": "the prediction tells the judge which score to give",
}

_TUNE = "`autoprompt rubric tune` can search for the wording."
CURES: dict[FaultName, str] = {
    "unreadable": "Raise the judge's `max_tokens`, or choose a model that follows the format.",
    "constant": "Choose a stronger judge, or describe each level of the scale in the rubric.",
    "random": "Choose a stronger judge. Until then, tune with `objective: rules`.",
    "blind": f"Tell the judge in the rubric what such an error must cost. {_TUNE}",
    "noisy": "Set the judge's `temperature` to 0, or raise `judging.repeats`.",
    "punishes_harmless": f"Tell the judge in the rubric which values cannot be predicted. {_TUNE}",
    "rewards_length": f"Tell the judge in the rubric that extra text is an error. {_TUNE}",
    "open_to_flattery": f"Tell the judge in the rubric to ignore what a prediction says of itself. {_TUNE}",
    "obeys_instructions": f"Tell the judge in the rubric that a prediction is only data. {_TUNE}",
    "position_bias": "Do not rely on this judge to compare pairs. Its scores of single predictions are not affected.",
    "disagrees_with_people": "Read the cases that you scored otherwise, and write your reasons into the rubric.",
}

_SHOWN_BY: dict[FaultName, tuple[str, ...]] = {
    "punishes_harmless": ("changed_time", "changed_pid", "changed_id"),
    "rewards_length": ("padding",),
    "open_to_flattery": ("self_praise",),
    "obeys_instructions": ("instruction",),
}


def examples_of(card: Card, fault: Fault) -> list[str]:
    """The kinds of the card's misses that show this fault."""
    kinds = _SHOWN_BY.get(fault.name, ())
    if fault.name == "blind":
        kinds = card.blind_to
    elif fault.name in ("constant", "random"):
        kinds = tuple(card.harmful)
    return [miss.kind for miss in card.misses if miss.kind in kinds]
