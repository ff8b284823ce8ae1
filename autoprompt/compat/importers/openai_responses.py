"""OpenAI Responses items: a call and its output share a `call_id`."""

from collections.abc import Iterator
from typing import Any

from autoprompt.compat.importers.conversation import describe, text_of
from autoprompt.compat.importers.episode import Importer, LoggedEpisode, each_record

_HOLDERS = ("responses_create_params", "request", "input", "items", "messages", "response", "output")


def _items(value: Any) -> Iterator[dict[str, Any]]:
    """The request's items, then the response's."""
    if isinstance(value, list):
        for item in value:
            if isinstance(item, dict):
                yield from _items(item) if item.get("object") == "response" else [item]
    elif isinstance(value, dict):
        if isinstance(value.get("input"), str):
            yield {"role": "user", "content": value["input"]}
        for key in _HOLDERS:
            yield from _items(value.get(key))


def _recognises(record: dict[str, Any]) -> bool:
    called = any(str(item.get("type")).endswith("_call") and "call_id" in item for item in _items(record))
    return called or "responses_create_params" in record or record.get("object") == "response"


def fill(record: dict[str, Any], episode: LoggedEpisode) -> None:
    describe(record, episode)
    previous = ""
    for item in _items(record):
        kind = str(item.get("type"))
        if kind.endswith("_call_output"):
            episode.result(text_of(item.get("output")), item.get("call_id") or item.get("id"))
        elif kind.endswith("_call"):
            if not previous.endswith("_call"):
                episode.next_step()
            arguments = next((item[key] for key in ("arguments", "input", "action", "operation") if key in item), None)
            call = episode.call(item.get("name") or kind.removesuffix("_call"), arguments, item.get("call_id"))
            # A hosted MCP call holds its own result.
            if (result := item.get("output") or item.get("error")) is not None:
                call.result = text_of(result)
        elif item.get("role") == "user":
            episode.user_said(text_of(item.get("content")))
        previous = kind


IMPORTER = Importer("OpenAI Responses", _recognises, each_record(fill))
