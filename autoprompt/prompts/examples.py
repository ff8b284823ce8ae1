"""A real turn, as a prompt shows it. It is whole, or else described in words: a model would copy a cut."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from autoprompt.data.kinds import sample_kind
from autoprompt.data.layout import fenced, strip_marker
from autoprompt.data.lines import parse_json
from autoprompt.data.rows import bare_action
from autoprompt.data.trajectory import Sample, Turn
from autoprompt.prompts.template import Layout, Template

_QUOTED_LINES = 3
_LONGEST_QUOTE = 120
_KEYS = 12
_BEFORE_ANSWER = {"task": "\nOutput: ", "plain": "\nassistant\n", "agentworld": "\nObservation:\n```"}


def show_turns(turns: Iterable[Turn], layout: Layout) -> str:
    """Turns as the text of an example. Plain ones get no headings or fences, which a model would copy."""
    if layout == "task":
        return "\n\n".join(f"Input: {turn.action}\nOutput: {turn.observation}" for turn in turns)
    if layout == "plain":
        return "\n\n".join(f"user\n{turn.action}\nassistant\n{turn.observation}" for turn in turns)
    return "\n\n".join(f"Action:\n{fenced(turn.action)}\nObservation:\n{fenced(turn.observation)}" for turn in turns)


def is_whole(sample: Sample, limit: int) -> bool:
    """Whether its action and its observation each fit into `limit` characters."""
    turn = _bare(sample)
    return max(len(turn.action), len(turn.observation)) <= limit


def show_example(sample: Sample, layout: Layout, limit: int) -> str:
    turn = _bare(sample)
    if is_whole(sample, limit):
        return show_turns([turn], layout)
    if layout == "task":
        subject = f"An input of {len(turn.action):,} characters"
    elif len(turn.action) <= limit and "\n" not in turn.action:
        subject = f"The action {_quoted(turn.action)}"
    else:
        subject = f"A {_quoted(sample_kind(sample))} action of {len(turn.action):,} characters"
    if len(turn.observation) <= limit:
        return f"{subject} had this whole answer:\n{fenced(turn.observation)}"
    return f"Described, not shown: {subject[0].lower()}{subject[1:]} was answered in full, {_form(sample)}."


def is_shown(sample: Sample, template: Template) -> bool:
    """Whether the template holds this very turn as an example, and so gives its answer away."""
    return (
        _BEFORE_ANSWER[template.layout] in template.text
        and show_turns([_bare(sample)], template.layout) in template.text
    )


def _bare(sample: Sample) -> Turn:
    """The sample's turn with only its action. A row's action text also holds a heading, and may hold a screen."""
    turn = sample.trajectory.turns[sample.index]
    return Turn(bare_action(turn), turn.observation) if turn.messages else turn


def _form(sample: Sample) -> str:
    text = strip_marker(sample.observation)
    value = parse_json(text)
    if isinstance(value, dict):
        return f"with a JSON object of {len(text):,} characters, whose keys are {_keys(value)}"
    if isinstance(value, list):
        items = f", the first with the keys {_keys(value[0])}" if value and isinstance(value[0], dict) else ""
        return f"with a JSON list of {len(value):,} items{items}"
    lines, before = text.split("\n"), strip_marker(sample.before).split("\n")
    size = f"with {len(lines):,} lines" if len(lines) > 1 else f"with one line of {len(text):,} characters"
    new, gone = Counter(lines) - Counter(before), Counter(before) - Counter(lines)
    if not new and not gone:
        return f"{size}: all of the previous observation again, unchanged"
    if 2 * new.total() < len(lines):
        changes = f"{gone.total():,} lines gone and {new.total():,} new{_such_as(list(new))}"
        return f"{size}: all of the previous observation again, with {changes}"
    return size + _such_as(lines)


def _keys(value: dict[str, object]) -> str:
    more = f" and {len(value) - _KEYS:,} more" if len(value) > _KEYS else ""
    return ", ".join(_quoted(key) for key in list(value)[:_KEYS] if len(key) <= _LONGEST_QUOTE) + more


def _such_as(lines: Sequence[str]) -> str:
    """Only lines that can be quoted whole."""
    short = [line.strip() for line in lines if 0 < len(line.strip()) <= _LONGEST_QUOTE][:_QUOTED_LINES]
    return f", such as {' and '.join(map(_quoted, short))}" if short else ""


def _quoted(text: str) -> str:
    return f"`{text}`" if "`" not in text else json.dumps(text, ensure_ascii=False)
