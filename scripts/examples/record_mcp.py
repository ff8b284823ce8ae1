"""Record the mcp examples from three of the protocol's reference servers, over stdio through the official SDK."""

import asyncio
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml
from mcp import Client, StdioServerParameters
from mcp.types import TextContent

from autoprompt.data.trajectory import Trajectory, Turn
from scripts.examples.example_set import SCENARIOS, save, tool_call


def prepare(session: dict[str, Any], folder: Path) -> tuple[StdioServerParameters, str]:
    """Put the session's data in `folder`. Returns how to start its server, and the initial state in words."""
    if script := session.get("sql"):
        with closing(sqlite3.connect(folder / "data.db")) as database:
            database.executescript(script)
        server = StdioServerParameters(command="mcp-server-sqlite", args=["--db-path", str(folder / "data.db")])
        return server, f"The database was made with:\n{script}"
    if files := session.get("files"):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        server = StdioServerParameters(command="mcp-server-filesystem", args=[str(folder)])
        return server, f"The allowed directory is /data. It holds {', '.join(files)}."
    store = {"MEMORY_FILE_PATH": str(folder / "memory.jsonl"), "PATH": os.environ["PATH"]}
    return StdioServerParameters(command="mcp-server-memory", env=store), "The knowledge graph is empty."


async def record(name: str, session: dict[str, Any]) -> Trajectory:
    calls = [next(iter(call.items())) for call in session["calls"]]
    with TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        server, state = prepare(session, folder)
        async with Client(server, mode="legacy") as client:
            offered = (await client.list_tools()).tools
            turns = []
            for action, arguments in calls:
                result = await client.call_tool(action, arguments)
                text = "\n".join(block.text for block in result.content if isinstance(block, TextContent))
                turns.append(Turn(tool_call(action, arguments), text.replace(str(folder), "/data")))
    # A server's whole list would be most of the file, so a trajectory keeps the tools that it calls.
    tools = tuple(
        {"name": one.name, "description": one.description, "parameters": one.input_schema}
        for one in offered
        if one.name in dict(calls)
    )
    return Trajectory(tuple(turns), id=name, tools=tools, initial_state=state)


if __name__ == "__main__":
    sessions = yaml.safe_load((SCENARIOS / "mcp.yaml").read_text("utf-8"))
    save("mcp", [asyncio.run(record(name, session)) for name, session in sessions.items()])
