"""Spans in one shape, from OTLP JSON, the SDKs' dumps, Jaeger, Tempo and Phoenix."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from autoprompt.data.importers.episode import first_text

_HOLDERS = (
    *("trace", "data", "batches", "resourceSpans", "scopeSpans", "instrumentationLibrarySpans", "spans"),
    *("resource_spans", "scope_spans"),
)
_TRACE = ("traceId", "traceID", "trace_id")
_SPAN = ("spanId", "spanID", "span_id")


@dataclass(frozen=True)
class Span:
    name: str
    trace: str
    id: str
    parent: str
    start: float
    attributes: dict[str, Any]
    events: dict[str, dict[str, Any]]
    """The attributes of its last event of each name."""
    error: str

    def get(self, *keys: str) -> Any:
        """The first of `keys` that it has. Frameworks name one attribute differently."""
        return next((self.attributes[key] for key in keys if self.attributes.get(key) is not None), None)


def raw_spans(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, list):
        for item in value:
            yield from raw_spans(item)
    elif isinstance(value, dict):
        named = "name" in value or "operationName" in value
        described = "attributes" in value or "tags" in value
        if named and (
            value.keys() & {*_SPAN, "context.span_id"}
            or (described and value.keys() & {*_TRACE, "context", "start_time"})
        ):
            yield value
        else:
            for key in _HOLDERS:
                yield from raw_spans(value.get(key))


def to_span(raw: dict[str, Any]) -> Span:
    attributes = _attributes(raw.get("attributes") or raw.get("tags"))
    if "span_kind" in raw:  # Phoenix nests attributes, or gives each a column
        attributes = dict(_flat({"attributes": attributes} | raw, "", depth=9))
        attributes = {key.removeprefix("attributes."): value for key, value in attributes.items()}
        attributes["openinference.span.kind"] = raw["span_kind"]
    events = {str(event.get("name")): _attributes(event.get("attributes")) for event in raw.get("events") or []}
    parents = (raw.get("parent"), *(raw.get("references") or []))
    return Span(
        name=first_text(raw, "name", "operationName"),
        trace=first_text(raw, *_TRACE, "context.trace_id") or first_text(raw.get("context"), *_TRACE),
        id=first_text(raw, *_SPAN, "context.span_id") or first_text(raw.get("context"), *_SPAN),
        parent=first_text(raw, "parentSpanId", "parent_span_id", "parent_id")
        or next((first_text(parent, *_SPAN) for parent in parents if parent), ""),
        start=start_of(raw),
        attributes=attributes,
        events=events,
        error=first_text(raw.get("status"), "message", "description")
        or first_text(raw, "status_message")
        or first_text(attributes, "otel.status_description")
        or first_text(events.get("exception"), "exception.message"),
    )


def _flat(value: Any, key: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Dotted keys, down to the attributes that hold a value of their own."""
    is_list = isinstance(value, list) and key.endswith(("_messages", "tool_calls", "contents", "llm.tools"))
    if key.endswith((".value", ".arguments", ".json_schema", ".metadata")) or depth < 0:
        yield key, value
    elif isinstance(value, dict) or is_list:
        for name, inner in enumerate(value) if is_list else value.items():
            yield from _flat(inner, f"{key}.{name}".removeprefix("."), depth if is_list else depth - 1)
    else:
        yield key, value


def start_of(raw: dict[str, Any]) -> float:
    value = next((raw[key] for key in raw if key.lower().replace("_", "").startswith("starttime")), None)
    if value and isinstance(value, str):
        return int(value) if value.isdigit() else datetime.fromisoformat(value).timestamp()
    return value or 0


def _attributes(given: Any) -> dict[str, Any]:
    if isinstance(given, list):
        return {pair["key"]: _value(pair.get("value")) for pair in given}
    return dict(given or {})


def _value(value: Any) -> Any:
    """OTLP wraps a value in an object whose one key names its type."""
    if not isinstance(value, dict) or not value:
        return None if value == {} else value
    kind, inner = next(iter(value.items()))
    if kind.startswith("array"):
        return [_value(item) for item in inner.get("values", [])]
    if kind.startswith("kvlist"):
        return _attributes(inner.get("values", []))
    return int(inner) if kind.startswith("int") else inner
