"""Whose calls go first when more wait than a model takes. It changes when a call is sent, never what it says."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count

_places = count(1)
_priority = ContextVar("priority", default=0)


def current_priority() -> int:
    """Lower goes first."""
    return _priority.get()


@contextmanager
def behind_earlier_work() -> Iterator[None]:
    """Calls made inside, and by tasks started inside, yield to those of every block that was entered before."""
    token = _priority.set(next(_places))
    try:
        yield
    finally:
        _priority.reset(token)
