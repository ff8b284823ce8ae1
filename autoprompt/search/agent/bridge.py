"""Runs a DSPy signature through the gateway, so that the agent's calls are budgeted and stored like any other."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, get_type_hints

import dspy
from dspy import lm15
from dspy.utils.exceptions import AdapterParseError
from pydantic import ConfigDict, create_model

from autoprompt.errors import AutoPromptError, CallError, RefusedError, RunError
from autoprompt.models.calls import Message, Model, Request
from autoprompt.scoring.loose_json import as_python, find_objects
from autoprompt.scoring.thinking import after_thinking


class UnusableReplyError(AutoPromptError):
    """The optimizer model answered, but with nothing that can be tested."""


class _TerseAdapter(dspy.JSONAdapter):
    """For a small model, which learns the reply's form from examples, and is slowed and misled by a description."""

    def format_system_message(self, signature: Any) -> str:
        *keys, last = signature.output_fields
        return f"{signature.instructions} Reply in JSON, with the keys {', '.join(keys)} and {last}."

    def format_user_message_content(self, signature: Any, inputs: dict[str, Any], *_: Any, **__: Any) -> str:
        return "\n\n".join(f"{name}:\n{inputs[name]}" for name in signature.input_fields)

    def format_assistant_message_content(self, signature: Any, outputs: dict[str, Any], *_: Any, **__: Any) -> str:
        return json.dumps({name: outputs[name] for name in signature.output_fields})


async def ask(
    model: Model,
    signature: Any,
    inputs: dict[str, Any],
    *,
    repeat: int,
    instructions: str | None,
    examples: Sequence[Mapping[str, str]] = (),
) -> Any:
    adapter = _TerseAdapter() if examples else dspy.JSONAdapter()
    engine = _Engine(model, _schema(signature), repeat)
    signature = signature.with_instructions(instructions) if instructions else signature
    lm = dspy.BaseLM(model.spec.model, async_engine=engine, cache=False, num_retries=0)
    try:
        with dspy.context(lm=lm, adapter=adapter, disable_history=True, max_trace_size=0):
            return await dspy.Predict(signature).acall(demos=list(examples), **inputs)
    except AdapterParseError:
        raise UnusableReplyError(f"the reply is not in the form asked for: {engine.text[:120]!r}") from None
    except Exception:
        # DSPy wraps what an engine raises, and a limit or a wrong key must arrive as itself.
        if isinstance(engine.error, RefusedError):  # and would be again, on every resume
            raise UnusableReplyError(str(engine.error).rstrip(".")) from None
        if isinstance(engine.error, CallError):
            raise RunError(f"models.optimizer: {engine.error} The same command tries again.") from None
        if engine.error:
            raise engine.error from None
        raise


class _Engine:
    def __init__(self, model: Model, schema: dict[str, Any], repeat: int) -> None:
        self._model, self._schema, self._repeat = model, schema, repeat
        self.text = ""
        self.error: AutoPromptError | None = None

    async def complete(self, request: Any) -> Any:
        try:
            self.text = await self._reply(request)
        except AutoPromptError as error:
            self.error = error
            raise
        return lm15.Response(None, request.model, lm15.Message.assistant(self.text), "stop", lm15.Usage())

    async def _reply(self, request: Any) -> str:
        messages = (Message("system", request.system), *(Message(m.role, m.text) for m in request.messages))
        reply = await self._model.complete(Request(messages, schema=self._schema, repeat=self._repeat))
        if reply.finish == "length":
            raise UnusableReplyError("the reply was cut off; raise models.optimizer.max_tokens")
        if reply.finish == "too_long":
            raise UnusableReplyError("the request is too long for the model; lower search.context_chars")
        text = reply.text.strip()
        if not text.startswith("{"):
            text = after_thinking(text)
        if not text:
            raise UnusableReplyError(reply.why_empty() or "the reply was empty")
        # DSPy would complete an object that stops short, and change its backslashes.
        fields = set(self._schema["properties"])
        whole = [found for found in find_objects(text) if fields.intersection(key for key, _ in found.pairs)]
        if not whole:
            raise UnusableReplyError(f"the reply is not in the form asked for, or not whole: {text[:120]!r}")
        return json.dumps(as_python(whole[-1], text), ensure_ascii=False)


def _schema(signature: Any) -> dict[str, Any]:
    types = get_type_hints(signature, include_extras=True)  # DSPy's own fields have lost their patterns
    fields: dict[str, Any] = {name: (types[name], ...) for name in signature.output_fields}
    reply = create_model("Reply", __config__=ConfigDict(extra="forbid"), **fields)
    schema: dict[str, Any] = reply.model_json_schema()
    for part in schema.get("$defs", {}).values():
        part["additionalProperties"] = False  # strict structured output asks for it on every object
    return schema
