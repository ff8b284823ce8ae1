import json

import pytest

from autoprompt import InputError
from autoprompt.simulate.tools import read_tools

TOOL = {"name": "read", "description": "Reads.", "parameters": {"type": "object"}}
MCP = {"name": "read", "description": "Reads.", "inputSchema": {"type": "object"}}


@pytest.mark.parametrize(
    "value",
    [TOOL, [TOOL, TOOL], [{"type": "function", "function": TOOL}], {"tools": [MCP]}, {"result": {"tools": [MCP]}}],
)
def test_the_usual_shapes_read_alike(tmp_path, value):
    (tmp_path / "tools.json").write_text(json.dumps(value, indent=2), encoding="utf-16")
    assert read_tools(tmp_path / "tools.json") == (TOOL,)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ([], "no tools"),
        ([TOOL, 7], "tool 2 has no name"),
        ([{"type": "function", "function": {}}], "no name"),
        ({"type": "object", "properties": {}}, "no name"),
        ([TOOL, {**TOOL, "description": "Other."}], "two different tools"),
        ([{**TOOL, "parameters": "path"}], "no JSON Schema"),
    ],
)
def test_a_faulty_file_is_refused_by_place(tmp_path, value, message):
    (tmp_path / "tools.json").write_text(json.dumps(value))
    with pytest.raises(InputError, match=rf"tools\.json.*{message}"):
        read_tools(tmp_path / "tools.json")
