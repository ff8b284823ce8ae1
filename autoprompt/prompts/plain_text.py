"""Whether a template can do without Jinja2."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from autoprompt.prompts.parsing import parse_template
from autoprompt.prompts.template import ACTION_KIND, VARYING, Template

_KEPT_SLOTS = (("tool_definitions", "demonstrations"), ("tool_definitions",), ("demonstrations",), ())


class NotPlainError(Exception):
    """It says why plain text cannot hold a template."""


def plain_text(template: Template, fillings: Sequence[Mapping[str, Any]]) -> str:
    """The template as plain text that renders the same under each of `fillings`.

    Raises `NotPlainError` if none does.
    """
    if template.has_after_history:
        raise NotPlainError("part of it follows the history, and plain text is only a system prompt")
    if template.retrieval:
        raise NotPlainError("it retrieves demonstrations for each request")
    if ACTION_KIND in template.names and not fillings[0][ACTION_KIND]:
        raise NotPlainError("its notes are chosen for each request's kind of action")
    if template.is_task and VARYING.isdisjoint(template.names):
        return template.render(fillings[0])
    for slots in _KEPT_SLOTS:
        text = template.render({**fillings[0], **{slot: f"{{{slot}}}" for slot in slots}})
        plain = parse_template(text, jinja=False)
        if "\r" not in text and all(plain.render(values) == template.render(values) for values in fillings):
            return text
    raise NotPlainError(_why(template, fillings))


def _why(template: Template, fillings: Sequence[Mapping[str, Any]]) -> str:
    names: Iterable[str] = sorted(VARYING & template.names)
    if varying := [name for name in names if any(values[name] != fillings[0][name] for values in fillings)]:
        return (
            f"its Jinja2 depends on what varies by trajectory ({', '.join(varying)}), and plain text can only fill "
            "{tool_definitions} and {demonstrations} as they stand"
        )
    return "it holds a carriage return or a slot's name in braces, which would not read back as written"
