"""Hosted models, through LiteLLM."""

import logging
import os
import re
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

from autoprompt.models.calls import Arrival, Reply, Request
from autoprompt.models.chat import chat_body
from autoprompt.models.completion import Completion, parse_body
from autoprompt.models.faults import FaultError, Kind, read_fault
from autoprompt.models.request_adapter import Capacity
from autoprompt.models.settings import ModelSpec, Price

# Left alone, LiteLLM fetches each of these tables from GitHub.
_TABLES = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
_NEVER_CONNECTED = {"ConnectError", "ConnectTimeout", "ClientConnectorError", "ConnectionRefusedError", "gaierror"}
_BROKEN = {"ReadError", "RemoteProtocolError", "ClientPayloadError", "ServerDisconnectedError", "ClientOSError"}
_ENDED_EARLY = "the stream ended before the reply did"
_A_DAY = 86_400


@cache
def load_litellm() -> Any:
    for table in _TABLES:
        os.environ.setdefault(f"LITELLM_LOCAL_{table}", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")  # Else it loads any .env file that it finds.
    warnings.filterwarnings("ignore", r".*`ReadOnly` qualifier", UserWarning)  # about LiteLLM's own types
    import litellm

    litellm.suppress_debug_info = True  # It would print to standard output.
    litellm.REPEATED_STREAMING_CHUNK_LIMIT = sys.maxsize  # It would break off a reply that repeats a line.
    litellm.disable_hf_tokenizer_download = True
    if "LITELLM_LOG" not in os.environ:
        logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    return litellm


def listed_price(
    model: str, prompt_tokens: int = 0, service_tier: str = "", *, caches_an_hour: bool = False
) -> Price | None:
    """The price in LiteLLM's own table. Some providers charge more once a prompt passes a length, or for a tier."""
    entry = _listing(model)
    if entry.get("input_cost_per_token") is None or entry.get("output_cost_per_token") is None:
        return None
    steps = (re.fullmatch(r"input_cost_per_token_above_(\d+)k_tokens", name) for name in entry)
    passed = max((int(step[1]) for step in steps if step and prompt_tokens > 1000 * int(step[1])), default=0)
    long, tier = f"_above_{passed}k_tokens", f"_{service_tier}"

    def per_million(name: str) -> Any:
        usual = entry.get(name + long, entry.get(name))
        if entry.get(name + long + tier) is not None:
            usual = entry[name + long + tier]
        elif entry.get(name) and entry.get(name + tier) is not None:
            usual *= entry[name + tier] / entry[name]
        return usual and round(usual * 1e6, 9)

    cache_write = per_million("cache_creation_input_token_cost_above_1hr") if caches_an_hour else None
    return Price(
        input=per_million("input_cost_per_token"),
        # A reply's thinking is not counted apart, so it all has the higher price.
        output=max(per_million("output_cost_per_token"), per_million("output_cost_per_reasoning_token") or 0),
        cached_input=per_million("cache_read_input_token_cost"),
        cache_write=cache_write or per_million("cache_creation_input_token_cost") or None,
    )


class LiteLlmTransport:
    def __init__(self, api_key: str | None) -> None:
        self._api_key = api_key

    async def capacity(self, model: str) -> Capacity:
        listing = _listing(model)
        return Capacity(reply=listing.get("max_output_tokens"), prompt=listing.get("max_input_tokens"))

    async def send(self, request: Request, spec: ModelSpec, arrival: Arrival | None = None) -> Reply:
        # Retries and timeouts are the gateway's.
        options = {"api_key": self._api_key, "max_retries": 0, "timeout": _A_DAY}
        completion = Completion(request, arrival)
        try:
            answer = await load_litellm().acompletion(**chat_body(request, spec) | options | spec.extra_body)
            if request.dialect.streams:
                await _read_stream(answer, completion)
            else:
                _add(answer, completion)
        except FaultError:
            raise
        except Exception as error:
            raise _fault(error) from None
        return completion.reply()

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


async def _read_stream(stream: Any, completion: Completion) -> None:
    convert = stream.chunk_creator

    def watched(chunk: Any) -> Any:
        """LiteLLM drops the chunks that hold no content, and a refusal comes in those."""
        completion.hear()
        for choice in getattr(chunk, "choices", None) or ():
            if refusal := getattr(choice.delta, "refusal", None):
                completion.add({"choices": [{"delta": {"refusal": refusal}}]})
        return convert(chunk=chunk)

    stream.chunk_creator = watched
    try:
        async for chunk in stream:
            _add(chunk, completion)
        # LiteLLM says "stop" of a reason that it does not know, and of a stream that just ended.
        native = stream.received_finish_reason or stream.intermittent_finish_reason
        if native is None:
            raise FaultError(Kind.BROKEN, _ENDED_EARLY, is_cut=True)
    except Exception:
        headers = stream._hidden_params.get("additional_headers") or {}
        if completion.arrival.last_text is None and "application/json" in headers.get("llm_provider-content-type", ""):
            raise FaultError(Kind.REJECTED, "the server does not stream") from None
        raise
    finally:
        await stream.aclose()
    if completion.finish == "stop":
        completion.finish = native


def _add(answer: Any, completion: Completion) -> None:
    """LiteLLM keeps what it has no field for, such as a refusal, under `provider_specific_fields`."""
    body = answer.model_dump()
    for choice in body.get("choices") or ():
        part = "delta" if "delta" in choice else "message"
        own = {name: value for name, value in choice[part].items() if value is not None}
        if part == "delta":
            own.pop("refusal", None)  # it was read before LiteLLM had it
        choice[part] = (own.get("provider_specific_fields") or {}) | own
        native = (choice.get("provider_specific_fields") or {}).get("native_finish_reason")
        if native and (choice.get("finish_reason") == "stop" or native == "refusal"):
            choice["finish_reason"] = native
    completion.add(body)


def _fault(error: BaseException) -> FaultError:
    """LiteLLM changes statuses and drops codes, so the provider's own answer is sought among the error's causes."""
    text = " ".join(re.sub(r"^(litellm\.\w+: )+", "", str(error)).partition("\nTraceback")[0].split())[:4000]
    causes = _causes(error)
    names = {type(cause).__name__ for cause in causes}
    if names & _NEVER_CONNECTED:
        return FaultError(Kind.UNREACHABLE, text)
    if "LLM Provider NOT provided" in text:
        return FaultError(Kind.BAD_MODEL, "LiteLLM finds no provider in it")
    if re.search(r"Missing credentials|api_key client option must be set|credentials were not found", text):
        return FaultError(Kind.BAD_KEY, text)
    if "UnsupportedParamsError" in names:
        return FaultError(Kind.REJECTED, re.split(r" To drop ", text)[0])
    if names & _BROKEN:
        return FaultError(Kind.BROKEN, f"the connection broke ({min(names & _BROKEN)})", is_cut=True)
    if "Stream ended before" in text:
        return FaultError(Kind.BROKEN, _ENDED_EARLY, is_cut=True)
    status, body, headers = _answer(causes, text)
    fault = read_fault(status, body, headers)
    if "ContextWindowExceededError" in names and fault.kind is Kind.REJECTED and status != 429:
        fault.kind = Kind.TOO_LONG
    if status == 404:  # A provider's address is LiteLLM's, so what was not found is the model.
        fault.kind = Kind.BAD_MODEL
    return fault


def _causes(error: BaseException) -> list[BaseException]:
    causes = [error]
    for cause in causes:
        for inner in (getattr(cause, "original_exception", None), cause.__cause__, cause.__context__):
            if isinstance(inner, BaseException) and not any(inner is known for known in causes):
                causes.append(inner)
    return causes


def _answer(causes: Sequence[BaseException], text: str) -> tuple[int, Any, dict[str, str]]:
    """The status, body and headers, each from the innermost error that has it."""
    status, body = 400, None
    headers: dict[str, str] = {}
    for cause in causes:
        response = getattr(cause, "response", None)
        found = getattr(cause, "status_code", None) or getattr(response, "status_code", None)
        status = found if isinstance(found, int) and found >= 400 else status
        headers = dict(
            getattr(cause, "litellm_response_headers", None) or getattr(response, "headers", None) or headers
        )
        for own in (getattr(cause, "message", None), getattr(cause, "text", None), getattr(cause, "body", None)):
            own = parse_body(own) if isinstance(own, str | bytes) else own
            body = own if own and isinstance(own, dict | list) else body
    return status, body or text, headers
