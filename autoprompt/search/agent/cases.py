"""The train samples that the agent reads: which of them, and what of each."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from autoprompt.data.kinds import sample_kind, tool_name, tool_of
from autoprompt.data.layout import fenced
from autoprompt.data.rows import bare_action
from autoprompt.data.trajectory import Sample
from autoprompt.prompts.excerpts import around_difference, changed_lines, clip, relevant_parts, share_out, words_of

_LABELS_CHARS = 200
_EARLIER_ACTION_CHARS = 200
_NAMED_BY_ACTION = 10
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
    """A short case leaves its room to the long ones."""
    defined: set[str] = set()
    views = []
    for case in cases:
        tool = tool_of(sample_kind(case.sample))
        views.append(_View(case, is_task, with_tool=tool not in defined))
        defined.add(tool)
    shares = share_out([view.wants for view in views], limit)
    shown = []
    for number, (view, share) in enumerate(zip(views, shares, strict=True), 1):
        kind = "" if is_task else f"{sample_kind(view.case.sample)}, "
        about = f" ({kind}score {view.case.score:.0f} of 100)" if scores else ""
        shown.append(f"# {title} {number}{about}\n{view.show(share)}")
    return "\n\n".join(shown)


def show_case(case: Case, limit: int, is_task: bool = False) -> str:
    return _View(case, is_task, with_tool=False).show(limit)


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
    label_chars = [len(label) + 12 for label in labels]
    is_short = sum(map(len, texts)) + sum(label_chars) <= limit
    wanted = dict.fromkeys(words_of(sample.observation) - words_of(missed or ""), 1.0)
    wanted |= dict.fromkeys(words_of(bare_action(trajectory.turns[sample.index])), _NAMED_BY_ACTION)
    room = limit if is_short else limit - min(sum(label_chars), limit // 3)
    parts = relevant_parts(texts, wanted, room)
    shown: list[str] = []
    for number in reversed(range(len(texts))):
        # A turn that nothing refers to is named only while the turns before it can still be.
        is_idle = texts[number] != parts[number] and parts[number].count("\n") == 0
        entry = f"{labels[number]}:\n{fenced(parts[number])}\n" if number or texts[0] else ""
        if not is_idle or sum(map(len, [*shown, *parts[:number], entry])) <= limit * 0.9:
            shown.append(entry)
    left_out = len(texts) - len(shown)
    return (f"({left_out} of the earlier turns are left out.)\n" if left_out else "") + "".join(reversed(shown))


class _View:
    """A case's parts, each with the weight by which it shares the room."""

    def __init__(self, case: Case, is_task: bool, *, with_tool: bool) -> None:
        self.case, self._is_task = case, is_task
        sample = case.sample
        self._setting = {"Task": sample.trajectory.task, "Instruction": sample.trajectory.instruction}
        self._setting["The tool"] = tool_definition(sample) if with_tool else ""
        self._action = bare_action(sample.trajectory.turns[sample.index])
        is_long = len(sample.observation) > _SHORT and not is_task
        self._change = (changed_lines(sample.before, sample.observation) if is_long else None) or ""
        history = len(sample.trajectory.initial_state) + sum(
            len(t.action) + len(t.observation) + 40 for t in sample.history
        )
        answers = (
            len(sample.observation) if case.score == 100 else 2 * max(len(sample.observation), len(case.prediction))
        )
        self._wants = {
            **{name: (len(text), 1.0) for name, text in self._setting.items()},
            "context": (history + 40 * bool(history), 4.0),
            "action": (len(self._action), 6.0 if is_task else 1.5),
            "change": (len(self._change), 2.0),
            "answers": (answers, 4.0),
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
            text += _labelled({"What the action really changed (- gone, + new)": clip(self._change, room["change"])})
        text += _labelled(self._answers(room["answers"]))
        return text + (f"Critique: {clip(case.critique, room['critique'])}" if case.critique else "")

    def _answers(self, limit: int) -> dict[str, str]:
        sample, prediction = self.case.sample, self.case.prediction
        real_name, predicted_name = ("Expected", "Output") if self._is_task else ("Real", "Predicted")
        if sample.expected is None:
            return {predicted_name: clip(prediction, limit)}
        if prediction.strip() == sample.observation.strip():
            return {f"{real_name}, and {predicted_name.lower()} alike": clip(prediction, limit)}
        is_cut = 2 * max(len(sample.observation), len(prediction)) > limit
        if is_cut and (diff := changed_lines(sample.observation, prediction)):
            return {f"The difference (- {real_name.lower()}, + {predicted_name.lower()})": clip(diff, limit)}
        real, predicted = around_difference(sample.observation, prediction, limit // 2)
        return {real_name: real, predicted_name: predicted}


def _labelled(parts: Mapping[str, str]) -> str:
    return "".join(f"{name}:\n{fenced(text)}\n" for name, text in parts.items())


def tool_definition(sample: Sample) -> str:
    """A row keeps its tools in its own system prompt, mostly one to a line."""
    tool, trajectory = tool_of(sample_kind(sample)), sample.trajectory
    for definition in trajectory.tools:
        if tool_name(definition) == tool:
            return json.dumps(definition, ensure_ascii=False)
    prompt = trajectory.system_prompt or ""
    at = prompt.find(f'"name": "{tool}"')
    return prompt[max(prompt.rfind("\n", 0, at) + 1, at - 40) : at + 1500].partition('\n{"')[0] if at >= 0 else ""
