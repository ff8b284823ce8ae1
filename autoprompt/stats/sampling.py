"""Orders in which a draw can stop anywhere and still be spread evenly."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import TypeVar

T = TypeVar("T")


def round_robin(queues: Iterable[Iterable[T]]) -> list[T]:
    """The first of each queue, then the second of each, and so on."""
    return [item for turn in zip_longest(*queues) for item in turn if item is not None]
