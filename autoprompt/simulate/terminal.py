"""`simulate`: a simulator at a prompt, on a pipe, or behind MCP."""

import asyncio
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from autoprompt.data.importers.tools import declared_tools
from autoprompt.data.trajectory import Trajectory
from autoprompt.errors import CallError, InputError
from autoprompt.reporting.formats import plain
from autoprompt.simulate.simulator import Simulator

_HELP = "Type an action. `:preview ACTION` shows its result without taking it, `:reset` starts again, `:quit` ends."


def converse(simulator: Simulator, start: Mapping[str, Any], *, quiet: bool = False) -> list[Trajectory]:
    """Takes actions from standard input until it ends, and returns the episodes. Only observations go to stdout."""
    interactive = sys.stdin.isatty()
    form = simulator._starts.action_form()
    episodes: list[Trajectory] = []
    seed = start.get("seed") or 0
    simulator.reset(**{**start, "seed": seed})
    if interactive:
        _say(f"{_HELP}\n{simulator.trajectory.initial_state}".strip())
    for line in _typed() if interactive else _piped():
        word, _, rest = line.strip().partition(" ")
        if word == ":quit":
            break
        if word == ":reset":
            episodes.append(simulator.trajectory)
            simulator.reset(**{**start, "seed": seed + len(episodes)})
        elif word == ":help" or (word == ":preview" and not rest):
            _say(_HELP)
        elif word:
            stepped, typed = (simulator.fork(), rest) if word == ":preview" else (simulator, line)
            try:
                observation = stepped.step(form.action(typed))
            except (CallError, KeyboardInterrupt) as error:
                if not interactive:
                    raise  # the actions that follow count on this one
                _say(f"Error: {error}" if isinstance(error, CallError) else "Cancelled.")
                continue
            if kind := stepped.perturbed.get(len(stepped.trajectory.turns)):
                _say(f"(perturbed: {kind})")
            if not quiet:
                print(plain(observation).plain, flush=True)
    return [episode for episode in (*episodes, simulator.trajectory) if episode.turns]


def serve_mcp(simulator: Simulator, start: Mapping[str, Any]) -> None:
    """On standard input and output, until the client leaves. Where no tools are named, all of the data's are served."""
    from autoprompt.simulate.mcp_server import build_server, serve_stdio

    starts, like = simulator._starts, start.get("like")
    known = starts.shared if like is None else starts.like(like)
    if not start.get("tools") and not known.tools:
        if known.system_prompt or not (tools := starts.all_tools()):
            raise InputError(f"The {simulator.domain} data lists no tools to serve. Name some with --tools FILE.")
        start = {**start, "tools": tools}
    begun = simulator.reset(**start).trajectory
    asyncio.run(serve_stdio(build_server(simulator.domain, declared_tools(map(dict, begun.tools)), simulator._astep)))


def _typed() -> Iterator[str]:
    with suppress(ImportError):
        import readline  # noqa: F401 - gives input() editing and history
    while True:
        try:
            yield input("> " if sys.stdout.isatty() else "")
        except (EOFError, KeyboardInterrupt):
            return


def _piped() -> Iterator[str]:
    for number, raw in enumerate(sys.stdin.buffer, 1):
        try:
            yield raw.decode("utf-8-sig").rstrip("\r\n")
        except UnicodeError:
            raise InputError(f"Line {number} of standard input is not UTF-8 text. Save the actions as UTF-8.") from None


def _say(text: str) -> None:
    print(plain(text).plain, file=sys.stderr)
