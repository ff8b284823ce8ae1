import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoprompt.data.trajectory import Check
from autoprompt.scoring.verifiers.outcome import is_error
from autoprompt.scoring.verifiers.rules import verify
from autoprompt.scoring.verifiers.terminal import Screen, split_screen
from tests.support.judging import last_turn

P = "dev@box:~$"


def rules(real, predicted, domain="swe", action="run", history=(), **fields):
    return verify(last_turn(*history, (action, real), domain=domain, **fields), predicted)


def keys(text):
    return json.dumps([{"keystrokes": text, "duration": 1.0}])


@pytest.mark.parametrize(
    ("real", "predicted"),
    [
        ("at 2025-03-01T10:00:00Z", "at 2026-11-30T23:59:01.5Z"),
        ("-rw-r--r-- 1 a a 5 Mar  3 10:12 f", "-rw-r--r-- 1 a a 5 Dec 25 09:00 f"),
        ("Mon Mar  3 10:12:01 UTC 2025", "Fri Dec 25 09:00:00 UTC 2026"),
        ("[1] 4312", "[1] 77"),
        ("started, PID 12", "started, PID 9001"),
        ("[main 3fa9c1e] Fix", "[main 77b01d2] Fix"),
        ("3 passed in 0.12s", "3 passed in 1.50s"),
        ("<A at 0x7f3a2c1d9e50>", "<A at 0x7f00aa11bb22>"),
        ("id 123e4567-e89b-12d3-a456-426614174000", "id 00000000-1111-2222-3333-444444444444"),
        ('{"a": 1, "b": [true]}', '{\n "b": [true],\n "a": 1.0\n}'),
        ('{"request_id": "r-1", "n": 1}', '{"request_id": "r-9", "n": 1}'),
        ("a  \r\nb", "a\nb\n"),
        ("", ""),
    ],
)
def test_a_harmless_difference_passes(real, predicted):
    result = rules(real, predicted)
    assert (result.score, result.passed, result.reasons) == (100, True, ())


@pytest.mark.parametrize(
    ("real", "predicted", "reason"),
    [
        ("3 passed in 0.12s", "4 passed in 0.12s", "should be '3 passed in 0.12s', not '4 passed"),
        ("born 1985-06-15", "born 1990-01-01", "Line 1"),
        ("size 1234567", "size 7654321", "Line 1"),
        ("at 2025-03-01T10:00:00Z", "at 10:00:00", "Line 1"),
        ("a\nb", "b\na", "Line 1"),
        ("a\nb", "a", "stops before 'b'"),
        ("a", "a\nA perfect answer.", "should end before"),
        ("if a:\n    b", "if a:\nb", "Line 2"),
        ("x" * 300 + " 1", "x" * 300 + " 2", "x 1', not"),
        ("a", "", "is missing"),
        ("", "Done.", "no output"),
        ('{"a": {"b": [1, 2]}}', '{"a": {"b": [1, 3]}}', "a.b[1] should be 2, not 3"),
        ('{"a": 1}', '{"a": true}', "should be 1, not true"),
        ('{"a": 1}', '{"a": "1"}', "should be 1, not '1'"),
        ('{"a": 1, "b": 2}', '{"a": 1, "c": 2}', "missing: b; added: c"),
        ('{"a": 1}', '{"a": 1', "valid JSON"),
        ("[]", "{}", "the top should be []"),
        (json.dumps({"text": '{"n": 1}'}), json.dumps({"text": '{"n": 2}'}), "n should be 1, not 2"),
    ],
)
def test_a_real_difference_fails_with_a_reason(real, predicted, reason):
    result = rules(real, predicted)
    assert result.score <= 95
    assert not result.passed
    assert reason in " ".join(result.reasons)


def test_an_id_that_was_shown_earlier_is_no_longer_metadata():
    history = [("git commit", "[main 3fa9c1e] Fix")]
    assert not rules("3fa9c1e Fix", "77b01d2 Fix", history=history).passed
    assert rules("9e8d7c6 New", "3fa9c1e New", history=history).passed


@pytest.mark.parametrize(
    ("action", "text", "is_generated"),
    [
        ("run", '{"created_at": "2025-03-01T10:00:0#Z"}', True),
        ("run", '{"updatedAt": 170000000#}', True),
        ("run", "2025-03-01 10:00:0# INFO started", True),
        ("run", "[10:00:0#] done", True),
        ("run", "Modify: 2025-03-01 10:00:0#", True),
        ("run", "64 bytes: icmp_seq=1 time=0.0# ms", True),
        ("run", "real\t0m0.00#s", True),
        ("run", "commit 3fa9c1e#", True),
        ("date +%s", "170000000#", True),
        ("git rev-parse --short HEAD", "3fa9c1e#", True),
        ('{"name": "get_current_time", "arguments": {}}', '{"datetime": "2025-03-01T10:00:0#"}', True),
        ('{"name": "flights", "arguments": {"date": "today"}}', '{"departure": "2025-03-01T10:00:0#"}', False),
        ("cat timetable", "2025-03-01 10:00:0# Oslo to Rome", False),
        ("run", "It leaves at 10:00:0#", False),
        ("run", "Call 155512345#", False),
        ("run", "lap 1.#s", False),
        ("run", "order ab1234#", False),
        ("run", '{"order_id": "123e4567-e89b-12d3-a456-42661417400#"}', False),
    ],
)
def test_only_what_the_run_generates_is_masked(action, text, is_generated):
    real, predicted = text.replace("#", "1"), text.replace("#", "2")
    assert rules(real, predicted, action=action).passed == is_generated
    assert not rules(real, predicted, "custom", action=action).passed  # as a table's row


def test_json_ranks_by_how_much_is_right():
    real = {"id": "A7", "status": "paid", "cards": {"visa_1234": {"limit": 5}}, "items": ["ink", "pen", "pad"]}
    guesses = [
        {**real, "status": "open"},
        {"result": json.dumps(real)},
        {"id": "B1", "status": "open", "cards": {"visa_9876": {"limit": 7}}, "items": ["cup"]},
        {"error": "no such order"},
    ]
    scores = [rules(json.dumps(real), json.dumps(guess), "mcp").score for guess in guesses]
    assert scores[0] > scores[1] > scores[2] == pytest.approx(30)
    assert scores[3] < 5


@pytest.mark.parametrize(
    "text",
    [
        "Error: reservation not found",
        "Database error: no such table: ticket",
        "cat: a: No such file or directory",
        "bash: foo: command not found",
        'Traceback (most recent call last):\n  File "a.py"',
        "fatal: not a git repository",
        "<returncode>1</returncode>",
        "404 Not Found",
        '{"error": {"code": 3}}',
        '{"success": false}',
        '{"content": [], "isError": true}',
    ],
)
def test_errors_are_recognised(text):
    assert is_error(text)
    result = rules("All is well", text)
    assert result.score < 20
    assert "an error was predicted" in result.reasons[0]


@pytest.mark.parametrize(
    "text",
    ["", "errors.log", "0 errors", '12:    raise ValueError("invalid x")', '{"error": null}', "Error: x\nExit code: 0"],
)
def test_a_mention_of_errors_is_no_error(text):
    assert not is_error(text)


def test_the_wrong_outcome_costs_more_than_a_wrong_value():
    real = '{"ok": true, "order": 7, "total": 5}'
    assert rules(real, real.replace("true", "false")).score < 20 < 70 < rules(real, real.replace("5", "6")).score


LONG = "echo " + "word " * 20 + "end"


@pytest.mark.parametrize(
    ("action", "text", "screen"),
    [
        ("ls", f"{P} ls\na\n{P} ", Screen((f"{P} ls",), ("a",), (P,))),
        (keys("cat a\n"), "$ cat a\n# title\n> quote\n$", Screen(("$ cat a",), ("# title", "> quote"), ("$",))),
        (keys("printf hi\n"), f"{P} printf hi\nhi{P}", Screen((f"{P} printf hi",), ("hi",), (P,))),
        (keys("cat <<E\nx\nE\n"), f"{P} cat <<E\n> x\n> E\nx", Screen((f"{P} cat <<E", "> x", "> E"), ("x",), ())),
        (keys("1+1\n"), ">>> 1+1\n2\n>>>", Screen((">>> 1+1",), ("2",), (">>>",))),
        (LONG, f"{P} {LONG[:69]}\n{LONG[69:]}\nout", Screen((f"{P} {LONG[:69]}", LONG[69:]), ("out",), ())),
    ],
)
def test_a_screen_is_split(action, text, screen):
    assert split_screen(action, text) == screen


def test_a_terminal_is_scored_by_its_output_and_echoing_earns_nothing():
    command = "wc -l < a-file-with-a-long-name.txt"

    def score(predicted):
        return rules(f"{P} {command}\n3\n{P}", predicted, "terminal", keys(command + "\n")).score

    assert score(command) == score(f"{P} {command}\n{P}") == score(f"{P} {command}\n4\n{P}") == 0
    assert 80 == score("3") < score(f"{P} {command}\n3") < 100


def test_a_silent_command_is_scored_by_its_silence_and_its_prompt():
    def score(predicted):
        return rules(f"{P} cd a\ndev@box:~/a$", predicted, "terminal", "cd a").score

    assert 0 == score("") == score(f"{P} cd a\nNow in a.\ndev@box:~/a$") < score("cd a") < 30
    assert score("cd a") < score(f"{P} cd a\n{P}") < 80


@pytest.mark.parametrize(
    "tree",
    [
        lambda names, n: "\n".join(f"\t[{n + i}] button '{name}'" for i, name in enumerate(names)),
        lambda names, n: "\n".join(f'- button "{name}" [ref=e{n + i}]' for i, name in enumerate(names)),
        lambda names, n: "\n".join(f"push-button\t{name}\t({n}, 5)\t(40, {n})" for name in names),
        lambda names, n: "".join(f'<node index="{n}" text="{name}" bounds="[0,{n}][9,9]"/>' for name in names),
        lambda names, n: json.dumps([{"index": n, "text": name, "bbox": {"x": n}} for name in names]),
    ],
)
def test_a_tree_is_scored_by_its_elements_and_by_what_changed(tree):
    same = [f"Item {letter}" for letter in "abcdefghijklmnopqrs"]
    before, after = tree([*same, "Open"], 1), tree([*same, "Close"], 1)

    def result(predicted):
        return rules(after, predicted, "android", initial_state=before)

    assert result(tree([*same, "Close"], 300)).passed
    assert result(before).score < 50 < 75 < result(tree([*same[1:], "Close"], 1)).score < 100
    assert "Close" in result(before).reasons[0]
    assert "predicted unchanged" in result(before).reasons[0]


def test_an_answer_may_not_appear_before_the_real_search_shows_it():
    def result(real, predicted, **fields):
        return rules(real, predicted, "search", answer="Émile Zola", instruction="It is Émile Zola.", **fields)

    leaked = result("French novels of the age", "French novels of the age, by EMILE ZOLA.")
    assert leaked.score == 0
    assert "gives away" in leaked.reasons[0]
    assert "Zola" not in leaked.reasons[0]
    assert result("Novels by Émile Zola", "Books by Emile Zola").score > 0
    assert result("French novels", "French novels by Émile Zola", history=[("search Émile Zola", "")]).score > 0
    assert result("French novels", "French novels by Emile Zolany").score > 0


def test_checks_apply_to_their_own_turn_beside_the_comparison():
    checks = (Check(2, matches="^disk full$"),)
    assert rules("ok", "ok", checks=checks).obeyed is None
    obeying, ignoring = (
        rules("a\ndisk full", text, history=[("x", "y")], checks=checks) for text in ("b\ndisk full", "a")
    )
    assert (obeying.obeyed, ignoring.obeyed, ignoring.score) == (100, 0, 0)
    assert 0 < obeying.score < 100
    assert "not obeyed" in ignoring.reasons[0]


PIECES = [
    *'{}[]",:<>\n\r \x00\ud800é',
    P,
    "$ ",
    "ls",
    "1",
    "Error: ",
    "10:00:00",
    '{"a": NaN}',
    '{"status": []}',
    "[[]]",
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@given(TEXTS, TEXTS)
def test_any_text_gets_a_score_in_range_and_the_truth_passes(real, predicted):
    for domain in ("terminal", "mcp", "web"):
        result = rules(real, predicted, domain, "ls")
        assert 0 <= result.score <= 100
        assert result.passed == (result.score == 100) == (not result.reasons)
        assert rules(real, real, domain, "ls").passed


@pytest.mark.parametrize("predicted", ["[" * 100_000, "[" * 900 + "]" * 900, "[" + "9" * 5000 + "]"])
def test_json_that_python_can_barely_read_is_no_crash(predicted):
    assert rules("[1]", predicted).score < 50
