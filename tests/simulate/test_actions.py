import pytest

from autoprompt.data.trajectory import Trajectory, Turn
from autoprompt.simulate.actions import ActionForm

KEYS = '[{"keystrokes": "pwd\\n", "duration": 5.0}]'
CALL = '{"name": "read", "arguments": {"path": "é"}}'


@pytest.mark.parametrize(
    ("example", "typed", "sent"),
    [
        (KEYS, "pwd", KEYS),
        (KEYS, KEYS, KEYS),
        (KEYS, "C-c", '[{"keystrokes": "C-c", "duration": 5.0}]'),
        (KEYS, "[ -d a ]", '[{"keystrokes": "[ -d a ]\\n", "duration": 5.0}]'),
        (KEYS, '"$EDITOR"', '[{"keystrokes": "\\"$EDITOR\\"\\n", "duration": 5.0}]'),
        (CALL, 'read {"path":"é"}', CALL),
        (CALL, "list", '{"name": "list", "arguments": {}}'),
        (CALL, CALL, CALL),
        ("click(1)", "click(2)", "click(2)"),
        ("click(1)", '"a()\\nb()"', "a()\nb()"),
    ],
)
def test_what_is_typed_takes_the_form_of_the_datas_actions(example, typed, sent):
    assert ActionForm.of([Trajectory((Turn(example, ""),))]).action(typed) == sent
