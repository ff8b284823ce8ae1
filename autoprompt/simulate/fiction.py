"""A fictional world, in which an agent must search because it cannot know the answer."""

from autoprompt.errors import CallError
from autoprompt.models.calls import Message, Model, Request
from autoprompt.scoring.extraction import extract_observation
from autoprompt.simulate.wording import render

_ATTEMPTS = 3


async def fact_sheet(author: Model, subject: str) -> str:
    """The request depends on the subject alone, so the ledger gives every episode the one sheet."""
    messages = (Message("user", render("fact_sheet", subject=subject)),)
    for repeat in range(_ATTEMPTS):
        reply = await author.complete(Request(messages, repeat=repeat))
        if reply.finish == "stop" and (sheet := extract_observation(reply.text)):
            return sheet
    raise CallError(
        f"{author.spec.model} wrote no whole fact sheet in {_ATTEMPTS} attempts. Raise its max_tokens, or name "
        "another model as models.optimizer."
    )
