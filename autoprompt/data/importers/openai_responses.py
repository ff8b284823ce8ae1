"""OpenAI Responses items: a call and its output share a `call_id`."""

from collections.abc import Iterator
from typing import Any

from autoprompt.data.importers.conversation import describe, text_of
from autoprompt.data.importers.episode import Importer, LoggedEpisode, each_record, first_of

_HOLDERS = ("responses_create_params", "request", "input", "items", "messages", "response", "output")
_IDS = ("call_id", "callId")
_HOSTED = ("web_search", "file_search", "code_interpreter", "image_generation")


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


def _is_call(item: dict[str, Any]) -> bool:
    return str(item.get("type")).endswith("_call")


def _recognises(record: dict[str, Any]) -> bool:
    called = any(_is_call(item) and (first_of(item, *_IDS) or _own_result(item) is not None) for item in _items(record))
    return called or "responses_create_params" in record or record.get("object") == "response"


def fill(record: dict[str, Any], episode: LoggedEpisode) -> None:
    describe(record, episode)
    for item in _items(record):
        kind = str(item.get("type"))
        if kind.endswith(("_output", "_call_result")):
            episode.result(_output_text(first_of(item, "output", "tools")), first_of(item, *_IDS, "id"))
        elif _is_call(item):
            _add_call(item, episode)
        elif kind == "mcp_list_tools":
            episode.tools = [*episode.tools, *(item.get("tools") or ())]
        elif item.get("role") == "user":
            episode.user_said(text_of(item.get("content")))


def _add_call(item: dict[str, Any], episode: LoggedEpisode) -> None:
    name, result = item.get("name") or item["type"].removesuffix("_call"), _own_result(item)
    call_id = first_of(item, *_IDS, "id")
    if name in _HOSTED and not first_of(item, *_IDS) and result is None:
        episode.skip("calls without a result")  # its provider keeps that, and no later output is its own
        return
    arguments = first_of(item, "arguments", "input", "action", "actions", "operation")
    if arguments is None:
        arguments = {key: item[key] for key in ("queries", "code") if key in item}
    episode.next_message([call_id])
    episode.call(name, arguments, call_id).result = None if result is None else _output_text(result)


def _own_result(item: dict[str, Any]) -> Any:
    """A tool that ran at the provider holds its result."""
    return item.get("output") or item.get("error") or first_of(item, "output", "outputs", "results")


def _output_text(output: Any) -> str:
    if isinstance(output, list) and output and all(isinstance(part, dict) and "logs" in part for part in output):
        return "\n".join(part["logs"] for part in output)
    if isinstance(output, dict) and output.get("type") == "computer_screenshot":
        return "[image]"
    return text_of(output)


IMPORTER = Importer("OpenAI Responses", _recognises, each_record(fill))
