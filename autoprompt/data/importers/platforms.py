"""Traces of Langfuse, LangSmith and MLflow, each turned into spans with OpenInference's attributes."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from autoprompt.data.importers.episode import Importer, first_of, first_text
from autoprompt.data.importers.spans import Span, raw_spans, start_of, to_span
from autoprompt.data.importers.traces import INPUT, KIND, OUTPUT, SESSION, THREAD_KEYS, TOOLS, reading_traces
from autoprompt.data.lines import parse_json

_OBSERVATIONS = {
    *("SPAN", "GENERATION", "EVENT", "AGENT", "TOOL", "CHAIN"),
    *("RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"),
}
_OF_A_TRACE = {"observations", "htmlPath", "html_path", "bookmarked"}


def _span(raw: dict[str, Any], trace: str, parent: str, error: str, attributes: dict[str, Any]) -> Span:
    given = {key: value for key, value in attributes.items() if value is not None}
    return Span(first_text(raw, "name"), trace, first_text(raw, "id"), parent, start_of(raw), given, {}, error)


def _is_observation(value: Any) -> bool:
    if not isinstance(value, dict) or str(value.get("type")).upper() not in _OBSERVATIONS:
        return False
    return bool(value.keys() & {"traceId", "trace_id"}) and bool(value.keys() & {"startTime", "start_time"})


def _langfuse_trace(record: dict[str, Any]) -> dict[str, Any] | None:
    trace = record["trace"] if isinstance(record.get("trace"), dict) else record
    observations = first_of(record, "observations") or trace.get("observations")
    if isinstance(observations, list) and any(map(_is_observation, observations)):
        return trace
    is_bare = {"id", "timestamp"} <= trace.keys() and trace.keys() & _OF_A_TRACE
    return trace if is_bare else None


def _is_langfuse(record: dict[str, Any]) -> bool:
    is_otel = "attributes" in record and "input" not in record
    return (_is_observation(record) and not is_otel) or _langfuse_trace(record) is not None


def _langfuse_spans(record: dict[str, Any]) -> Iterator[Span]:
    observations = [record]
    if not _is_observation(record) and (trace := _langfuse_trace(record)):
        yield replace(_langfuse_span(trace, first_text(trace, "id")), id="(trace)", start=float("-inf"))
        observations = list(filter(_is_observation, record.get("observations") or trace.get("observations") or ()))
    for observation in observations:
        yield _langfuse_span(observation, first_text(observation, "traceId", "trace_id"))


def _langfuse_span(raw: dict[str, Any], trace: str) -> Span:
    kind = str(raw.get("type")).upper()
    metadata = parse_json(raw.get("metadata"))
    metadata = metadata if isinstance(metadata, dict) else {}
    # Of a span that came by OpenTelemetry, it keeps the attributes that it has no field for.
    kept = parse_json(metadata.get("attributes"))
    attributes = (kept if isinstance(kept, dict) else {}) | ({TOOLS: metadata["tools"]} if "tools" in metadata else {})
    attributes |= {
        KIND: "LLM" if kind == "GENERATION" else kind,
        INPUT: _decoded_text(raw.get("input")),
        OUTPUT: _decoded_text(raw.get("output")),
        SESSION: first_text(raw, "sessionId", "session_id"),
        "metadata": metadata,
    }
    error = first_text(raw, "statusMessage", "status_message") if raw.get("level") == "ERROR" else ""
    return _span(raw, trace, first_text(raw, "parentObservationId", "parent_observation_id"), error, attributes)


def _is_langsmith(record: dict[str, Any]) -> bool:
    return isinstance(record.get("run_type"), str) and "inputs" in record


def _langsmith_spans(run: dict[str, Any], parent: Span | None = None) -> Iterator[Span]:
    """A run and its children as spans. A run's `session_id` is its project, and not a conversation."""
    extra = parse_json(run.get("extra")) or {}
    outputs = parse_json(run.get("outputs")) or None
    attributes = {
        KIND: run["run_type"].upper(),
        INPUT: run.get("inputs"),
        OUTPUT: outputs["output"] if isinstance(outputs, dict) and list(outputs) == ["output"] else outputs,
        SESSION: first_text(run, "thread_id") or first_text(extra.get("metadata"), *THREAD_KEYS),
        TOOLS: (extra.get("invocation_params") or {}).get("tools"),
        "metadata": extra.get("metadata"),
    }
    above = first_text(run, "parent_run_id") or (parent.id if parent else "")
    root = first_text(run, "dotted_order").partition(".")[0].partition("Z")[2]
    trace = first_text(run, "trace_id") or root or (parent.trace if parent else above or first_text(run, "id"))
    # Its traceback follows the error, and is nothing that the agent saw.
    span = _span(run, trace, above, first_text(run, "error").partition("Traceback (most")[0].strip(), attributes)
    yield span
    for child in run.get("child_runs") or ():
        yield from _langsmith_spans(child, span)


def _is_mlflow(record: dict[str, Any]) -> bool:
    first = next(raw_spans(record), None)
    return first is not None and isinstance(first.get("attributes"), dict) and "mlflow.spanType" in first["attributes"]


def _mlflow_spans(record: dict[str, Any]) -> Iterator[Span]:
    info = record.get("info") or record
    metadata = first_of(info, "trace_metadata", "request_metadata")
    for span in map(to_span, raw_spans(record)):
        values = {key: _decoded(value) for key, value in span.attributes.items()}
        attributes = {
            KIND: str(values.get("mlflow.spanType")).replace("CHAT_MODEL", "LLM"),
            INPUT: values.get("mlflow.spanInputs"),
            OUTPUT: values.get("mlflow.spanOutputs"),
            SESSION: first_text(metadata, "mlflow.trace.session") or values.get(SESSION),
            TOOLS: values.get("mlflow.chat.tools"),
            "tool.name": values.get("tool_name") or _without_number(span.name, values),
            "metadata": values.get("metadata") or metadata,
        }
        yield replace(span, attributes=attributes)


def _without_number(name: str, values: dict[str, Any]) -> str:
    """MLflow 2 numbers the spans of one name: `tide_1`, `tide_2`."""
    function = values.get("mlflow.spanFunctionName")
    return function if isinstance(function, str) and name.rpartition("_")[0] == function else name


def _decoded(value: Any) -> Any:
    """MLflow stores every attribute as JSON."""
    with suppress(ValueError, TypeError, RecursionError):
        return json.loads(value)
    return value


def _decoded_text(value: Any) -> Any:
    """Langfuse's exports hold a text as JSON, quotes included."""
    return _decoded(value) if isinstance(value, str) and value.startswith('"') else value


LANGFUSE = Importer("Langfuse", _is_langfuse, reading_traces(_langfuse_spans))
LANGSMITH = Importer("LangSmith", _is_langsmith, reading_traces(_langsmith_spans))
MLFLOW = Importer("MLflow traces", _is_mlflow, reading_traces(_mlflow_spans))
