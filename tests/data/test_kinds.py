import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autoprompt import Turn
from autoprompt.data.kinds import kind_of


def keys(text):
    return json.dumps([{"keystrokes": text, "duration": 1}])


def call(name, **arguments):
    return json.dumps({"name": name, "arguments": arguments})


@pytest.mark.parametrize(
    ("domain", "action", "kind"),
    [
        ("mcp", call("read_query", query="SELECT 1"), "read_query"),
        ("mcp", call("execute-tool", tool_name="fetch"), "execute-tool fetch"),
        ("mcp", f"[{call('a')}, {call('b')}]", "a"),
        ("mcp", '{"function": {"name": "find", "arguments": "{}"}}', "find"),
        ("swe", call("bash", command="cd /repo && PYTHONPATH=. /usr/bin/python -m pytest"), "bash python -m pytest"),
        ("swe", call("bash", command="# look\ngit diff --stat"), "bash git diff"),
        ("swe", call("shell", command=["bash", "-lc", "rg todo"]), "shell rg"),
        ("swe", '{"name": "editor", "arguments": "{\\"command\\": \\"view\\"}"}', "editor view"),
        ("terminal", keys("sudo ls -l\n"), "ls"),
        ("terminal", keys("cd src\n"), "cd"),
        ("terminal", keys("C-c"), "C-c"),
        ("terminal", keys(""), "wait"),
        ("terminal", "git -C src status", "git"),
        ("web", "click [581]", "click"),
        ("web", "fill('a12', 'text')", "fill"),
        ("android", '{"action_type": "scroll", "direction": "up"}', "scroll"),
        ("android", "<action>long_press</action><x>1</x>", "long_press"),
        ("os", "```python\nimport pyautogui\n# save\npyautogui.hotkey('ctrl', 's')\n```", "pyautogui.hotkey"),
        ("custom", "42", "other"),
        ("custom", '{"x": 1}', "other"),
    ],
)
def test_the_kind_of_an_action(domain, action, kind):
    assert kind_of(Turn(action, ""), domain) == kind


def test_a_rows_action_is_found_under_its_heading():
    text = f"### Turn 2\n**Action:**\n```json\n{call('list_tables')}\n```"
    assert kind_of(Turn(text, "", (text, "")), "mcp") == "list_tables"


JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=12),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["name", "arguments", "command", "keystrokes", "function", "type"]), inner)
    ),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(JSON.map(json.dumps) | st.text(), st.sampled_from(["terminal", "mcp"]))
def test_any_action_has_a_kind_that_can_stand_in_quotes(action, domain):
    kind = kind_of(Turn(action, ""), domain)
    assert kind and not set(kind) & set("\"'\\\n{}")
