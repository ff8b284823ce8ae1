"""The train samples that the agent reads: which of them, and what of each."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from autoprompt.data.kinds import sample_kind, tool_name, tool_of
from autoprompt.data.layout import fenced
from autoprompt.data.rows import GUI_DOMAINS, bare_action
from autoprompt.data.trajectory import Sample
from autoprompt.prompts.excerpts import (
    around_difference,
    changed_lines,
    clip,
    new_lines,
    relevant_parts,
    share_out,
    words_of,
)

_LABELS_CHARS, _TURN_LABEL_CHARS = 200, 40
_EARLIER_ACTION_CHARS = 200
_LATEST_TURNS = 3
"""Their actions are shown even where nothing refers to their answers."""
_LEAST_CASE_CHARS = 5000
"""Long cases are fewer, since a page in less than this shows too little."""
_NAMED_BY_ACTION = 20
"""The weight of a word of the action, against one that the real observation has and the prediction lacks."""
_SHORT = 600
"""An observation that is read at a glance, so that a diff would add nothing."""


@dataclass(frozen=True)
class Case:
    """A sample of `train`, as the prompt that is shown with it answered it."""

    sample: Sample
    prediction: str
    score: float
    """From 0 to 100."""
    critique: str
    """What the metric, the rules or the judge found wrong, or why the model failed."""


def choose_failures(scored: Sequence[tuple[Sample, float]], counts: Mapping[str, int], most: int) -> list[Sample]:
    """Each kind of action gets places by the points that it loses in all: its turns in train, times its mean loss."""
    by_kind: dict[str, list[tuple[Sample, float]]] = {}
    for sample, score in sorted(scored, key=lambda pair: pair[1]):
        by_kind.setdefault(sample_kind(sample) if counts else "", []).append((sample, score))
    ranked = []
    for kind, own in by_kind.items():
        lost = counts.get(kind, 1) * fmean(100 - score for _, score in own)
        # Turns of one trajectory fail alike, so each trajectory's worst comes before any second one.
        seen: Counter[str] = Counter()
        rounds = []
        for sample, score in own:
            if score < 100:
                rounds.append((seen[sample.trajectory.unit], sample))
                seen[sample.trajectory.unit] += 1
        rounds.sort(key=lambda pair: pair[0])
        ranked += [(lost / (2 * place + 1), sample) for place, (_, sample) in enumerate(rounds)]
    return [sample for _, sample in sorted(ranked, key=lambda pair: -pair[0])[:most]]


def show_cases(cases: Sequence[Case], limit: int, *, title: str, is_task: bool = False, scores: bool = True) -> str:
    """As many of the cases as fit in `limit` characters. A short case leaves its room to the long ones."""
    first_in: dict[str, int] = {}
    views = []
    for number, case in enumerate(cases, 1):
        setting = _setting(case.sample) | {"The tool": tool_definition(case.sample)}
        for name, text in setting.items():
            if text and first_in.setdefault(text, number) != number:
                setting[name] = f"(as in {title.lower()} {first_in[text]})"
        views.append(_View(case, is_task, setting))
    while len(views) > 1 and sum(min(view.wants, _LEAST_CASE_CHARS) for view in views) > limit:
        views.pop()
    shares = share_out([view.wants for view in views], limit)
    shown = []
    for number, (view, share) in enumerate(zip(views, shares, strict=True), 1):
        kind = "" if is_task else f"{sample_kind(view.case.sample)}, "
        about = f" ({kind}score {view.case.score:.0f} of 100)" if scores else ""
        shown.append(f"# {title} {number}{about}\n{view.show(share)}")
    return "\n\n".join(shown)


def show_case(case: Case, limit: int, is_task: bool = False) -> str:
    return _View(case, is_task, _setting(case.sample)).show(limit)


def what_changed(sample: Sample) -> tuple[str, str] | None:
    """A label, and the change from the observation before. None where this one is short, or no version of that."""
    before, after = sample.before, sample.observation
    if len(after) <= _SHORT or not before:
        return None
    if before == after:
        return "What the action really changed", "Nothing: the observation before came again."
    diff = changed_lines(before, after)
    if diff and len(diff) < len(after) // 2:
        return "What the action really changed (- gone, + new)", diff
    if sample.trajectory.domain in GUI_DOMAINS:
        new = new_lines(before, after)
        return f"The real screen's new lines, {len(new)} of its {len(after.splitlines())}", "\n".join(new)
    return None


def context_chars(sample: Sample) -> int:
    """What `show_context` needs to show all."""
    state = sample.trajectory.initial_state
    turns = sum(len(turn.action) + len(turn.observation) + _TURN_LABEL_CHARS for turn in sample.history)
    return turns + len(state) + _TURN_LABEL_CHARS * bool(state or turns)


def show_context(sample: Sample, limit: int, missed: str | None = None) -> str:
    """What came before the sample. If that is too long: the parts that its action and its observation refer to.

    `missed` is a wrong prediction, whose own words need no looking up.
    """
    trajectory = sample.trajectory
    texts = [trajectory.initial_state, *(turn.observation for turn in sample.history)]
    labels = ["Initial state"] + [
        f"Turn {number}: {clip(bare_action(turn), _EARLIER_ACTION_CHARS + limit // (8 * len(texts)))}\nAnswer"
        for number, turn in enumerate(sample.history, 1)
    ]
    actions = ["", *map(bare_action, sample.history)]
    label_chars = [len(label) + 12 for label in labels]
    is_short = sum(map(len, texts)) + sum(label_chars) <= limit
    wanted = dict.fromkeys(words_of(sample.observation) - words_of(missed or ""), 1.0)
    named = words_of(bare_action(trajectory.turns[sample.index]))
    wanted |= dict.fromkeys(named, _NAMED_BY_ACTION)
    room = limit if is_short else limit - min(sum(label_chars), limit // 3)
    parts = relevant_parts(texts, actions, wanted, room)
    shown = []
    for number, (label, text, part) in enumerate(zip(labels, texts, parts, strict=True)):
        if part:
            shown.append(f"{label}:\n{fenced(part)}\n")
        elif number and (is_short or number >= len(texts) - _LATEST_TURNS):
            shown.append(f"{label}: {'(left out)' if text else '(empty)'}\n")
    ids = sorted(word for word in named if word.isdigit() and len(word) > 2)
    if not is_short and (absent := [word for word in ids if not any(word in text for text in texts)]):
        shown.append(f"(No earlier answer, shown or not, holds {' or '.join(absent[:3])}.)\n")
    left_out = len(sample.history) - sum(entry.startswith("Turn") for entry in shown)
    return (f"({left_out} of the earlier turns are left out.)\n" if left_out else "") + "".join(shown)


def _setting(sample: Sample) -> dict[str, str]:
    return {"Task": sample.trajectory.task, "Instruction": sample.trajectory.instruction}


class _View:
    """A case's parts, each with the weight by which it shares the room."""

    def __init__(self, case: Case, is_task: bool, setting: Mapping[str, str]) -> None:
        self.case, self._is_task, self._setting = case, is_task, setting
        sample = case.sample
        self._action = bare_action(sample.trajectory.turns[sample.index])
        change = None if is_task else what_changed(sample)
        self._change_label, self._change = change or ("", "")
        answers = sum(map(len, {sample.observation, case.prediction}))  # equal ones are shown once
        self._wants = {
            **{name: (len(text), 0.7) for name, text in self._setting.items()},
            "context": (context_chars(sample), 4.0),
            "action": (len(self._action), 6.0 if is_task else 1.5),
            "change": (len(self._change), 4.0),
            "answers": (answers, 2.5 if self._change else 4.0),
            "critique": (len(case.critique), 1.0),
        }

    @property
    def wants(self) -> int:
        return _LABELS_CHARS + sum(chars for chars, _ in self._wants.values())

    def show(self, limit: int) -> str:
        wants, weights = zip(*self._wants.values(), strict=True)
        shares = share_out(wants, max(limit - _LABELS_CHARS, limit // 2), weights)
        room, case = dict(zip(self._wants, shares, strict=True)), self.case
        text = _labelled({name: clip(own, room[name]) for name, own in self._setting.items() if own})
        if room["context"]:
            text += show_context(case.sample, room["context"], case.prediction)
        text += _labelled({"Input" if self._is_task else "Action": clip(self._action, room["action"])})
        if self._change:
            text += _labelled({self._change_label: clip(self._change, room["change"])})
        text += _labelled(self._answers(room["answers"]))
        return text + (f"Critique: {clip(case.critique, room['critique'])}" if case.critique else "")

    def _answers(self, limit: int) -> dict[str, str]:
        sample, prediction = self.case.sample, self.case.prediction
        real_name, predicted_name = ("Expected", "Output") if self._is_task else ("Real", "Predicted")
        if sample.expected is None:
            return {predicted_name: clip(prediction, limit)}
        if prediction.strip() == sample.observation.strip():
            return {f"{real_name}, and {predicted_name.lower()} alike": clip(prediction, limit)}
        is_cut = len(sample.observation) + len(prediction) > limit
        if is_cut and (diff := changed_lines(sample.observation, prediction)):
            return {f"The difference (- {real_name.lower()}, + {predicted_name.lower()})": clip(diff, limit)}
        longest = max(share_out([len(sample.observation), len(prediction)], limit))
        real, predicted = around_difference(sample.observation, prediction, longest)
        return {real_name: real, predicted_name: predicted}


def _labelled(parts: Mapping[str, str]) -> str:
    return "".join(f"{name}:\n{fenced(text)}\n" for name, text in parts.items())


def tool_definition(sample: Sample) -> str:
    """The definition of the sample's tool. A row keeps its tools in its own system prompt, mostly one to a line."""
    tool, trajectory = tool_of(sample_kind(sample)), sample.trajectory
    for definition in trajectory.tools:
        if tool_name(definition) == tool:
            return json.dumps(definition, ensure_ascii=False)
    prompt = trajectory.system_prompt or ""
    at = prompt.find(f'"name": "{tool}"')
    if at < 0:
        return ""
    line_start = prompt.rfind("\n", 0, at) + 1
    return prompt[max(line_start, at - 40) : at + 1500].partition('\n{"')[0]
