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


@pytest.mark.parametrize(
    ("command", "kind"),
    [
        ("count=3", "assignment"),
        ("count=", "assignment"),
        ('msg="good morning"', "assignment"),
        ("msg='good morning'  # a greeting", "assignment"),
        (r"msg=good\ morning", "assignment"),
        ('msg="never closed', "assignment"),
        ("x=$(ls)", "assignment"),
        ("x=`ls src`", "assignment"),
        ('x="$(grep "a b" notes | wc -l) lines"', "assignment"),
        ("n=$((n + 1)); n+=1", "assignment"),
        ("ports=(north south) ports[2]=east", "assignment"),
        ("cd src && (x=${y:-no name})", "assignment"),
        ("A=1 make", "make"),
        ("A=\"it's (so\" B='c\\' git commit", "git commit"),
        (r'A="a \" b" make', "make"),
        ("env CFLAGS='-O2 -g' sudo make", "make"),
        ("A=1 \\\n  make", "make"),
        ("x=1;echo hi", "echo"),
        ("x=$(ls src) && echo $x", "echo"),
        ('A=1 "$EDITOR"', "other"),
        ("export A=1", "export"),
        ('export A="b;c"', "export"),
        ("export A=$(date; pwd) && ls", "ls"),
        ("dd if=/dev/zero", "dd"),
    ],
)
def test_a_variables_name_or_value_is_never_the_kind(command, kind):
    assert kind_of(Turn(keys(f"{command}\n"), ""), "terminal") == kind
    assert kind_of(Turn(command, ""), "terminal") == kind
    assert kind_of(Turn(call("bash", command=command), ""), "swe") == f"bash {kind}".removesuffix(" other")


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
