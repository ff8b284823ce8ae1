"""What the agent reads of `train` without an evaluation: each kind of action, its results' forms, and real turns."""

from collections.abc import Sequence

from autoprompt.data.kinds import tool_of
from autoprompt.data.layout import fenced
from autoprompt.data.rows import GUI_DOMAINS, bare_action
from autoprompt.data.trajectory import Sample
from autoprompt.notes.forms import Form, Kind, error_line
from autoprompt.notes.offers import Notes
from autoprompt.prompts.excerpts import clip, share_out
from autoprompt.search.agent.cases import context_chars, show_context, tool_definition, what_changed

_LEAST_TURN_CHARS = 600
_MOST_FORMS, _MESSAGE_CHARS = 6, 160
_LABELS_CHARS = 70


def show_logs(notes: Notes, kinds: Sequence[Kind], limit: int, *, in_depth: bool = False) -> str:
    """A heading for as many kinds as a third of the room holds, and turns in the rest.

    `in_depth` adds each tool's definition, and what came before each turn.
    """
    total = sum(kind.count for kind in notes.kinds)
    headings: dict[str, str] = {}
    for kind in kinds:
        is_new_tool = in_depth and tool_of(kind.name) not in map(tool_of, headings)
        definition = tool_definition(notes.examples[kind.name][0]) if is_new_tool else ""
        heading = _heading(kind, total) + (f"The tool: {clip(definition, 400)}\n" if definition else "")
        if sum(map(len, headings.values())) + len(heading) > (limit // 2 if in_depth else limit // 3):
            break
        headings[kind.name] = heading
    room = limit - sum(map(len, headings.values()))
    turns = _fitting_turns(notes, list(headings), room, in_depth)
    shares = share_out([_wants(sample, in_depth) for _, sample in turns], room)
    for (name, sample), share in zip(turns, shares, strict=True):
        headings[name] += f"\n{_turn(sample, share, in_depth)}"
    if left_out := len(kinds) - len(headings):
        headings[""] = f"({left_out} rarer kinds are left out.)"
    return "\n".join(headings.values()) or "None."


def _heading(kind: Kind, total: int) -> str:
    forms = [f"{_named(form, samples[0])} ({len(samples)})" for form, samples in kind.forms.items()]
    more = f"; {len(forms) - _MOST_FORMS} more errors" if len(forms) > _MOST_FORMS else ""
    return f"# {kind.name}: {kind.count} of {total} turns\nResults: {'; '.join(forms[:_MOST_FORMS])}{more}\n"


def _named(form: Form, sample: Sample) -> str:
    """An error by a whole message, since a rule must quote it."""
    return f"an error such as `{error_line(sample)[:_MESSAGE_CHARS]}`" if form.outcome == "error" else form.outcome


def _fitting_turns(notes: Notes, names: Sequence[str], room: int, in_depth: bool) -> list[tuple[str, Sample]]:
    """The turns to show, with their kinds. A common kind gets more, but a rare one's first comes early. Long turns
    are counted as if they were cut."""
    counts = {kind.name: kind.count for kind in notes.kinds}
    queue = [
        ((place + 0.25) ** 2 / counts[name], name, sample)
        for name in names
        for place, sample in enumerate(notes.examples[name])
    ]
    least = _LEAST_TURN_CHARS * (4 if in_depth else 1)
    turns = []
    for _, name, sample in sorted(queue, key=lambda entry: entry[0]):
        room -= min(_wants(sample, in_depth), least)
        if room < 0:
            break
        turns.append((name, sample))
    return turns


def _sizes(sample: Sample, in_depth: bool) -> list[int]:
    # An action on a screen means nothing without the element that it names.
    context = context_chars(sample) if in_depth or sample.trajectory.domain in GUI_DOMAINS else 0
    return [context, len(sample.action), len(sample.observation)]


def _wants(sample: Sample, in_depth: bool) -> int:
    return _LABELS_CHARS + sum(_sizes(sample, in_depth))


def _turn(sample: Sample, limit: int, in_depth: bool) -> str:
    context, action, result = share_out(_sizes(sample, in_depth), limit - _LABELS_CHARS, (1, 1, 2))
    text = f"## A real turn\n{show_context(sample, context)}" if context else ""
    text += f"Action:\n{fenced(clip(bare_action(sample.trajectory.turns[sample.index]), action))}\n"
    change = what_changed(sample) if len(sample.observation) > result else None
    label, shown = change or ("Result", sample.observation)
    return f"{text}{label}:\n{fenced(clip(shown, result))}\n"
