"""Asking a judge until its reply can be read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from autoprompt.errors import CallError
from autoprompt.models.calls import Message, Model, Reply, Request
from autoprompt.scoring.parsing import UnreadableError
from autoprompt.scoring.wording import Wording, render

T = TypeVar("T")
_ECHOED_CHARS = 2000


@dataclass(frozen=True)
class Asked(Generic[T]):
    value: T | None
    raw: str
    attempts: int
    error: str = ""


async def ask(model: Model, request: Request, read: Callable[[Reply], T], attempts: int, wording: Wording) -> Asked[T]:
    """Each new attempt says what was wrong, since the same request would get the same reply."""
    raw, problem, cut_off = "", "", False
    for attempt in range(1, attempts + 1):
        try:
            reply = await model.complete(request)
        except CallError as error:
            return Asked(None, raw, attempt, f"The call to the judge failed: {error}")
        if reply.finish == "too_long":
            return Asked(None, raw, attempt, "The request is too long for the judge. Use one with a longer context.")
        raw, cut_off = reply.text, reply.finish == "length"
        try:
            return Asked(read(reply), raw, attempt)
        except UnreadableError as error:
            problem = str(error)
        correction = render(wording.retry, {"problem": problem, "cut_off": cut_off})
        # Some providers refuse an empty message.
        echo = Message("assistant", raw[-_ECHOED_CHARS:].strip() or "…")
        request = replace(request, messages=(*request.messages, echo, Message("user", correction)))
    cure = " Raise the judge's max_tokens." if cut_off else ""
    tries = "1 attempt" if attempts == 1 else f"{attempts} attempts"
    return Asked(None, raw, attempts, f"The judge's reply could not be read in {tries}: {problem}.{cure}")
