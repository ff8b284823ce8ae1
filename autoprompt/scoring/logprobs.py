"""What a judge nearly wrote, from the logprobs of the token that it did write."""

import math
from collections.abc import Collection

from autoprompt.models.calls import Reply, Token

TOP_LOGPROBS = 10
_LEAD = 16
_PUNCTUATION = " \t\r\n\"':,}*"


def chances(reply: Reply, offset: int, options: Collection[str]) -> dict[str, float] | None:
    """Each option's probability at `offset` of the reply's text, given that one of them is written.

    None if the server sent no logprobs, or the token there is not one of the options.
    """
    token = _token_at(reply, offset)
    if token is None or token.text.strip(_PUNCTUATION) not in options:
        return None
    mass = dict.fromkeys(options, 0.0)
    for text, logprob in token.top.items():
        if (option := text.strip(_PUNCTUATION)) in mass:
            mass[option] += math.exp(min(logprob, 0.0))
    total = sum(mass.values())
    return {option: share / total for option, share in mass.items()} if total > 0 else None


def _token_at(reply: Reply, offset: int) -> Token | None:
    # The tokens may also spell thinking that the server took out of the text, and may garble rare characters.
    spelled = "".join(token.text for token in reply.logprobs)
    lead = max(offset - _LEAD, 0)
    if (at := spelled.rfind(reply.text)) >= 0:
        at += offset
    elif (at := spelled.rfind(reply.text[lead : offset + 1])) >= 0:
        at += offset - lead
    else:
        return None
    for token in reply.logprobs:
        at -= len(token.text)
        if at < 0:
            return token
    return None
