"""Hosted models, through LiteLLM."""

import logging
import os
import re
from functools import cache
from typing import Any

from autoprompt.models.calls import Reply, Request
from autoprompt.models.chat import chat_body, read_reply
from autoprompt.models.faults import FaultError, Kind, read_fault
from autoprompt.models.request_adapter import Capacity
from autoprompt.models.settings import ModelSpec, Price

# Left alone, LiteLLM fetches each of these tables from GitHub.
_TABLES = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
_NEVER_CONNECTED = {"ConnectError", "ConnectTimeout", "ClientConnectorError", "ConnectionRefusedError", "gaierror"}
_A_DAY = 86_400


@cache
def load_litellm() -> Any:
    for table in _TABLES:
        os.environ.setdefault(f"LITELLM_LOCAL_{table}", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")  # Else it loads any .env file that it finds.
    import litellm

    litellm.suppress_debug_info = True  # It would print to standard output.
    litellm.disable_hf_tokenizer_download = True
    if "LITELLM_LOG" not in os.environ:
        logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    return litellm


def listed_price(model: str, prompt_tokens: int = 0) -> Price | None:
    """The price in LiteLLM's own table. Some providers charge more once a prompt passes a length."""
    entry = _listing(model)
    if entry.get("input_cost_per_token") is None or entry.get("output_cost_per_token") is None:
        return None
    steps = (re.fullmatch(r"input_cost_per_token_above_(\d+)k_tokens", name) for name in entry)
    passed = max((int(step[1]) for step in steps if step and prompt_tokens > 1000 * int(step[1])), default=0)

    def per_million(name: str) -> Any:
        cost = entry.get(f"{name}_above_{passed}k_tokens", entry.get(name))
        return cost and round(cost * 1e6, 9)

    return Price(
        input=per_million("input_cost_per_token"),
        output=per_million("output_cost_per_token"),
        cached_input=per_million("cache_read_input_token_cost"),
    )


class LiteLlmTransport:
    def __init__(self, api_key: str | None) -> None:
        self._api_key = api_key

    async def capacity(self, model: str) -> Capacity:
        return Capacity(reply=_listing(model).get("max_output_tokens"))

    async def send(self, request: Request, spec: ModelSpec) -> Reply:
        # Retries and timeouts are the gateway's.
        options = {"api_key": self._api_key, "max_retries": 0, "timeout": _A_DAY}
        try:
            response = await load_litellm().acompletion(**chat_body(request, spec) | options | spec.extra_body)
        except Exception as error:
            raise _fault(error) from None
        body = response.model_dump()
        for choice in body.get("choices") or ():
            choice["message"] = (choice["message"].get("provider_specific_fields") or {}) | choice["message"]
        return read_reply(body, request)

    async def close(self) -> None:
        from litellm.litellm_core_utils.logging_worker import GLOBAL_LOGGING_WORKER

        await GLOBAL_LOGGING_WORKER.stop()
        await load_litellm().close_litellm_async_clients()
        load_litellm().in_memory_llm_clients_cache.flush_cache()  # Or the next gateway would get the closed clients.


def _listing(model: str) -> dict[str, Any]:
    """Read from the table itself, since LiteLLM's own look-up asks some providers over the network."""
    table = load_litellm().model_cost
    if model in table:
        return dict(table[model])
    provider, _, name = model.partition("/")
    entry = table.get(name, {})
    return dict(entry) if provider and entry.get("litellm_provider", "").startswith(provider) else {}


def _fault(error: BaseException) -> FaultError:
    """LiteLLM reports a missing key and a dead host alike, as a 500."""
    text = re.sub(r"^(litellm\.\w+: )+", "", str(error)).partition("\n")[0][:4000]
    causes: list[BaseException] = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    names = {type(cause).__name__ for cause in causes}
    if names & _NEVER_CONNECTED:
        return FaultError(Kind.UNREACHABLE, text)
    if "ContextWindowExceededError" in names:
        return FaultError(Kind.TOO_LONG, text)
    if "LLM Provider NOT provided" in text:
        return FaultError(Kind.BAD_MODEL, "LiteLLM finds no provider in it")
    if re.search(r"Missing credentials|api_key client option must be set|credentials were not found", text):
        return FaultError(Kind.BAD_KEY, text)
    if "UnsupportedParamsError" in names:
        return FaultError(Kind.REJECTED, re.split(r" To drop ", text)[0])
    status = getattr(error, "status_code", None)
    fault = read_fault(status if isinstance(status, int) else 400, text, _headers(causes))
    # A provider's address is LiteLLM's, so what was not found is the model.
    return FaultError(Kind.BAD_MODEL, text) if status == 404 else fault


def _headers(causes: list[BaseException]) -> dict[str, str]:
    for cause in causes:
        response = getattr(cause, "response", None)
        if headers := getattr(cause, "litellm_response_headers", None) or getattr(response, "headers", None):
            return dict(headers)
    return {}
