"""What a model's tokens cost."""

import ipaddress
import json
import math
from functools import cache
from urllib.parse import urlsplit

from autoprompt.models.settings import ModelSpec, Price

FREE = Price(input=0, output=0)
CACHE_WRITE_FACTOR = 1.25


def find_price(spec: ModelSpec, prompt_tokens: int = 0, service_tier: str = "") -> Price | None:
    """The user's price; else nothing for their own model, and LiteLLM's for a hosted one. None: not known.

    `service_tier` is the one that a reply names. Without it, the one that the spec asks for counts.
    """
    if spec.price:
        return spec.price
    if spec.function:
        return None  # It may well call a paid service.
    if spec.base_url:
        return None if any(map(is_hosted, spec.base_url)) else FREE
    if spec.serve or spec.model.startswith("local/"):
        return FREE
    from autoprompt.models.litellm_transport import listed_price

    tier = service_tier or str(spec.extra_body.get("service_tier", ""))
    return listed_price(spec.model, prompt_tokens, tier, caches_an_hour='"ttl": "1h"' in json.dumps(spec.extra_body))


def nanodollars(
    price: Price, prompt_tokens: int, completion_tokens: int, cached_tokens: int = 0, cache_write_tokens: int = 0
) -> int:
    cached = price.input if price.cached_input is None else min(price.cached_input, price.input)
    written = CACHE_WRITE_FACTOR * price.input if price.cache_write is None else price.cache_write
    microdollars = (prompt_tokens - cached_tokens - cache_write_tokens) * price.input
    microdollars += cached_tokens * cached + cache_write_tokens * written
    return math.ceil(round((microdollars + completion_tokens * price.output) * 1000, 3))


@cache
def is_hosted(base_url: str) -> bool:
    """HTTPS to a public name may well be a provider, which must not pass for free."""
    url = urlsplit(base_url)
    host = url.hostname or ""
    try:
        is_public = ipaddress.ip_address(host).is_global
    except ValueError:
        is_public = "." in host and not host.endswith((".local", ".internal", ".localhost", ".lan"))
    return url.scheme == "https" and is_public
