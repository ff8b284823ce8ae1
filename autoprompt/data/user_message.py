"""`user_message`: a row's columns put into one text, as `str.format` would."""

from collections.abc import Mapping
from string import Formatter
from typing import Any

from autoprompt.data.records import as_text


def column_names(template: str) -> list[str]:
    """The columns that a template names.

    Raises `ValueError` unless each field is a bare name: `str.format` would also follow attributes.
    """
    cure = "Write a column as {name}, and double each brace that is meant as text"
    try:
        fields = [(name, spec, kind) for _, name, spec, kind in Formatter().parse(template) if name is not None]
    except ValueError as error:
        raise ValueError(f"{error}. {cure}") from None
    for name, spec, kind in fields:
        if spec or kind or not name.strip():
            raise ValueError(f"the field that begins {{{name[:40]} is more or less than a name. {cure}")
    return list(dict.fromkeys(name for name, _, _ in fields))


def fill(template: str, values: Mapping[str, Any]) -> str:
    pieces = Formatter().parse(template)
    return "".join(text + ("" if name is None else _written(values[name])) for text, name, _, _ in pieces)


def _written(value: Any) -> str:
    return as_text(value) if isinstance(value, dict | list) else str(value)
