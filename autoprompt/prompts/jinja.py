"""The sandbox that templates run in, and the escape that keeps text out of it."""

import re
from functools import lru_cache

import jinja2
from jinja2 import meta

from autoprompt.prompts.sandbox import Sandbox

SANDBOX = Sandbox()

_BRACE, _RETURN = '{{ "{" }}', '{{ "\\r" }}'
# A last brace could join whatever follows it.
_OPENER = re.compile(r"\{(?=[{%#\r]|\Z)")


def escape(text: str) -> str:
    """Jinja2 source that renders as `text`."""
    return _OPENER.sub(_BRACE, text).replace("\r", _RETURN)


def unescape(source: str) -> str:
    return source.replace(_RETURN, "\r").replace(_BRACE, "{")


def is_literal(source: str) -> bool:
    return "{" not in source or not re.search(r"\{[{%#]", source.replace(_BRACE, " ").replace(_RETURN, " "))


@lru_cache(maxsize=256)
def names_in(source: str) -> frozenset[str]:
    return frozenset(meta.find_undeclared_variables(SANDBOX.parse(source)))


@lru_cache(maxsize=256)
def compiled(source: str) -> jinja2.Template:
    return SANDBOX.from_string(source)
