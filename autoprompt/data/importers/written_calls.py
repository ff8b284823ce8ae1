"""Chat in which the assistant writes its calls as text, and the next message holds what came back."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from autoprompt.data.importers.chat import has_calls
from autoprompt.data.importers.conversation import Message, describe, logged_messages, text_of
from autoprompt.data.importers.episode import Importer, LoggedEpisode, each_record, parse_value
from autoprompt.data.lines import parse_json

Calls = list[tuple[str, Any]]

_THINKING = re.compile(r"<think>.*?</think>|\A(?:(?!<tool_call>).)*?</think>", re.DOTALL)
_TAGGED = re.compile(r"<tool_call>((?:(?!<tool_call>).)*?)(?:</tool_call>|\Z)", re.DOTALL)
_FUNCTION = re.compile(
    r'<(?:function=|(?:antml:)?invoke name=")([^>"]+)"?>(.*?)(?:</(?:function|(?:antml:)?invoke)>|\Z)', re.DOTALL
)
_PARAMETER = re.compile(
    r'<(?:parameter=|(?:antml:)?parameter name=")([^>"]+)"?>\n?(.*?)\n?</(?:antml:)?parameter>', re.DOTALL
)
_KEY_AND_VALUE = re.compile(r"<arg_key>(.*?)</arg_key>\s*<arg_value>(.*?)</arg_value>", re.DOTALL)
_EXECUTE = re.compile(r"<(execute_\w+|execute)>\n?(.*?)\n?</\1>", re.DOTALL)
_ACTION = re.compile(r"^[ \t]*\**Act(?:ion)?(?: \d+)?\**:\**\s*", re.MULTILINE | re.IGNORECASE)
_ACTION_INPUT = re.compile(r"([^\n]+)\n\s*\**Action Input\**:\**\s*(.*)", re.DOTALL)
_FENCED = re.compile(r"^[ \t]*```([\w-]*)[ \t]*\n(.*?)\n[ \t]*```", re.DOTALL | re.MULTILINE)
_COMMAND = re.compile(r"<command>\n?(.*?)\n?</command>", re.DOTALL)
_SHELLS = ("", "bash", "sh", "shell", "console", "zsh")

# A result may quote the closing tag, so one ends only where the next begins or the message does.
_RESPONSE = re.compile(
    r"<tool_response>\n?(.*?)\n?(?:</tool_response>(?=\s*<tool_response>|(?!.*</tool_response>))|\Z)", re.DOTALL
)
_HEADING = re.compile(
    r"\s*(?:(?:observation(?: \d+)?|execution (?:output|logs?)|the output of the OS):"
    r"|EXECUTION RESULT of \[([^\]\n]+)\]:) ?\n?",
    re.IGNORECASE,
)
_SHELL_PROMPT = re.compile(r"\n?(?:\n?\(Open file: [^\n]*\)\n)?(?:\(Current directory: [^\n]*\)\n)?bash-\$\s*\Z")
_WRAPPED = re.compile(r"\s*<(observation|output|function_results|tool_result)>\n?(.*?)\n?</\1>\s*\Z", re.DOTALL)

_AFTER_EXAMPLE = re.compile(r"Now, I will start a new problem")
"""AgentBench's harness plays an example first."""
_TOOLS = re.compile(r"<tools>\s*([\[{].*?)</tools>", re.DOTALL)
_DESCRIBED = re.compile(r"-+ BEGIN FUNCTION #\d+: (\S+) -+\n(?:Description: )?(.*?)\n-+ END FUNCTION", re.DOTALL)
_COMMANDS = re.compile(r"^COMMANDS:\n(.*?)(?=^Please note|^RESPONSE FORMAT:|\Z)", re.DOTALL | re.MULTILINE)


def _tagged(text: str) -> Calls:
    return [_tagged_call(written.strip()) for written in _TAGGED.findall(text)]


def _tagged_call(written: str) -> tuple[str, Any]:
    """A call that is malformed stays as written: the environment answered it too."""
    if named := _named(written) or _functions(written):
        return named[0]
    if "<arg_key>" in written:
        return written.partition("<arg_key>")[0].strip(), dict(_KEY_AND_VALUE.findall(written))
    return "", written


def _named(written: str) -> Calls:
    call = parse_value(written.strip())
    if isinstance(call, dict) and call.get("name"):
        return [(call["name"], call.get("arguments", call.get("parameters")))]
    if isinstance(call, dict) and "action_input" in call:
        return [(call["action"], call["action_input"])]
    return []


def _functions(text: str) -> Calls:
    return [(name, dict(_PARAMETER.findall(body)) or body.strip()) for name, body in _FUNCTION.findall(text)]


def _executed(text: str) -> Calls:
    return [(tag, {"command" if tag == "execute_bash" else "code": code}) for tag, code in _EXECUTE.findall(text)]


def _react(text: str) -> Calls:
    """The first action. What follows an `Observation:` in the same message is the model's own guess."""
    if not (found := _ACTION.search(text)):
        return []
    written = re.split(r"\n\**Observation\b", text[found.end() :])[0].strip()
    if named := _ACTION_INPUT.fullmatch(written):
        fenced = _FENCED.match(named[2])
        return [(named[1].strip(), fenced[2] if fenced else named[2])]
    return _fenced(written) or _named(written) or ([("", written)] if written else [])


def _fenced(text: str) -> Calls:
    if commands := _COMMAND.findall(text):
        return [("bash", {"command": commands[-1].strip()})]
    if not (blocks := _FENCED.findall(text)):
        return []
    language, code = blocks[-1]
    if language.lower() in _SHELLS:
        return _named(code) or [("bash", {"command": code.strip()})]
    return _named(code) or [(language.lower(), {"code": code})]


_SYNTAXES: tuple[Callable[[str], Calls], ...] = (_tagged, _functions, _executed, _react, _fenced)


def _said(message: Message) -> str:
    text = text_of(message["content"])
    return _THINKING.sub("", text) if "</think>" in text else text


def _results(message: Message) -> list[tuple[str, str | None]] | None:
    """Texts, each with its tool's name. None unless something marks the message as the environment's."""
    text = text_of(message["content"])
    if text.lstrip().startswith("<tool_response>"):
        return [(response, _responder(response)) for response in _RESPONSE.findall(text)]
    if message["role"] == "tool":
        return [(text, message.get("name"))]
    if wrapped := _WRAPPED.match(text):
        return [(wrapped[2], None)]
    heading = _HEADING.match(text)
    prompt = _SHELL_PROMPT.search(text, max(len(text) - 1000, 0)) if text.rstrip().endswith("bash-$") else None
    if not heading and not prompt:
        return None
    start = heading.end() if heading else 0
    end = prompt.start() if prompt else len(text)
    return [(text[start:end], heading[1] if heading else None)]


def _responder(response: str) -> str | None:
    """Hermes names the tool beside what it gave."""
    result = parse_json(response) if '"name"' in response[:200] else None
    return result.get("name") if isinstance(result, dict) and "content" in result else None


def _syntax(messages: Sequence[Message]) -> Callable[[str], Calls] | None:
    """The parser for the way that a conversation writes its calls, or None if it has none.

    Any chat may hold a code block, so that counts only where something marks the next message as its output.
    """
    replies = [(n, _said(message)) for n, message in enumerate(messages) if message["role"] == "assistant"]
    answered = {n - 1 for n, m in enumerate(messages) if m["role"] in ("user", "tool") and _results(m) is not None}
    for syntax in _SYNTAXES:
        count = sum(bool(syntax(text)) for n, text in replies if n in answered or syntax is not _fenced)
        # Nor is one line that begins with "Action:" enough.
        if count and (syntax is not _react or 2 * count >= (len(answered) or max(len(replies), 3))):
            return syntax
    return None


def _fill(record: dict[str, Any], episode: LoggedEpisode) -> None:
    describe(record, episode)
    messages = logged_messages(record)
    syntax = _syntax(messages) or _tagged
    found = [_results(message) if message["role"] in ("user", "tool") else None for message in messages]
    # The first message may end in the shell's prompt too.
    marks_results = any(found[n] and messages[n - 1]["role"] == "assistant" for n in range(1, len(messages)))
    is_waiting = False
    for message, results in zip(messages, found, strict=True):
        text = text_of(message["content"]) or text_of(message.get("system_prompt"))
        if message["role"] == "assistant":
            episode.next_message()
            calls = syntax(_said(message))
            for call in calls:
                episode.call(*call)
            is_waiting = bool(calls)
        elif _AFTER_EXAMPLE.match(text):
            episode.next_step()
            episode.skip("calls of a harness's example", len(episode.calls))
            episode.calls, episode.task, is_waiting = [], text, False
        elif episode.calls and results is not None:
            for result, name in results:
                episode.result(result, message.get("tool_call_id"), name)
        elif is_waiting and not marks_results and message["role"] == "user" and syntax is not _tagged:
            episode.result(text)
            is_waiting = False
        else:
            _add_definitions(text, episode)
            if message["role"] == "user" and episode.task and not episode.calls and syntax is not _tagged:
                episode.task += f"\n\n{text.strip()}"  # the first message held only the rules of the game
            elif message["role"] == "user":
                # Some harnesses put their instructions first, and the question after "User:".
                episode.user_said(text.rpartition("\nUser: ")[2])


def _add_definitions(text: str, episode: LoggedEpisode) -> None:
    add_commands(text, episode)
    if episode.tools:
        return
    if block := _TOOLS.search(text):
        whole = parse_json(block[1])
        episode.tools = whole if isinstance(whole, list) else [parse_json(line) for line in block[1].split("\n")]
    else:
        episode.tools = [{"name": name, "description": words.strip()} for name, words in _DESCRIBED.findall(text)]


def add_commands(system_prompt: str, episode: LoggedEpisode) -> None:
    """Copy SWE-agent's manual of its own commands into the initial state. No model could simulate them without it."""
    if (found := _COMMANDS.search(system_prompt)) and found[1].strip():
        manual = f"The shell also has these commands:\n{found[1].strip()}"
        episode.initial_state = f"{episode.initial_state}\n\n{manual}".strip()


def _written_in(record: dict[str, Any]) -> Callable[[str], Calls] | None:
    return None if has_calls(record) else _syntax(logged_messages(record))


TAGGED = Importer("tagged chat", lambda record: _written_in(record) is _tagged, each_record(_fill))
OTHERS = Importer("chat with written calls", lambda record: _written_in(record) is not None, each_record(_fill))
