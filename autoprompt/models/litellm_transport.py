"""Hosted models, through LiteLLM."""

import os
from functools import cache
from typing import Any

from autoprompt.config.models import ModelSpec, Price
from autoprompt.models.calls import Reply, Request
from autoprompt.models.chat import chat_body, read_reply
from autoprompt.models.faults import FaultError, Kind, read_fault
from autoprompt.models.fitting import Capacity

_A_DAY = 86_400


@cache
def load_litellm() -> Any:
    """Left alone, LiteLLM fetches tables from GitHub and reads any .env file that it finds."""
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm

    litellm.suppress_debug_info = True
    return litellm


@cache
def listed_price(model: str) -> Price | None:
    return None


class LiteLlmTransport:
    def __init__(self, api_key: str | None) -> None:
        self._api_key = api_key

    async def send(self, request: Request, spec: ModelSpec) -> Reply:
        response = await load_litellm().acompletion(
            **chat_body(request, spec), **spec.extra_body, api_key=self._api_key, max_retries=0, timeout=_A_DAY
        )
        return read_reply(response.model_dump(), request)

    async def close(self) -> None:
        await load_litellm().close_litellm_async_clients()
