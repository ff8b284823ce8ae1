"""Simulated tools as an MCP server."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from autoprompt.errors import AutoPromptError, InputError
from autoprompt.scoring.verifiers.outcome import is_error
from autoprompt.simulate.actions import tool_call
from autoprompt.simulate.episode import Episode
from autoprompt.simulate.perturbation import FAILURES
from autoprompt.simulate.tools import Tools


def build_server(name: str, tools: Tools, step: Callable[[str], Awaitable[Episode]]) -> Server[Any]:
    """All calls are turns of one episode. Nothing that the client is told says that the tools are simulated."""
    listed = {tool["name"]: _listing(tool) for tool in tools}

    async def list_tools(context: object, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(listed.values()))

    async def call_tool(context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        if params.name not in listed:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {params.name}")
        try:
            episode = await step(tool_call(params.name, params.arguments or {}))
        except AutoPromptError as error:
            # An error of the protocol, so that our own failure never passes for the tool's answer.
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None
        text = episode.turns[-1].observation.encode(errors="replace").decode()
        failed = is_error(text) or episode.perturbed.get(len(episode.turns)) in FAILURES
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    return Server(name, on_list_tools=list_tools, on_call_tool=call_tool)


async def serve_stdio(server: Server[Any]) -> None:
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


def _listing(tool: Mapping[str, Any]) -> types.Tool:
    schema = {"type": "object", **tool.get("parameters", {})}
    try:
        if schema["type"] == "object":
            return types.Tool(name=tool["name"], description=tool.get("description"), input_schema=schema)
    except ValidationError:
        pass
    raise InputError(f"MCP cannot list '{tool['name']}': its parameters must be a JSON Schema of type 'object'.")
