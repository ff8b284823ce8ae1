import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoprompt.scoring.metrics import METRICS, json_equal, number, token_f1


@pytest.mark.parametrize(
    ("name", "expected", "prediction", "share"),
    [
        ("exact_match", "billing", " billing\n", 1),
        ("exact_match", "billing", "Billing", 0),
        ("exact_match", "12:00:01", "12:00:02", 0),
        ("normalized_match", "The U.S. Army", "**us army.**", 1),
        ("normalized_match", "café", "CAFE\u0301", 1),
        ("normalized_match", "card_arrival", "Card arrival", 1),
        ("normalized_match", "1,000", "1000", 1),
        ("normalized_match", "A", "a.", 1),
        ("normalized_match", "A", "", 0),
        ("normalized_match", "A", "the", 0),
        ("normalized_match", "-5", "5", 0),
        ("normalized_match", "1.5", "15", 0),
        ("normalized_match", "1,5", "15", 0),
        ("normalized_match", "C#", "C", 0),
        ("normalized_match", "C++", "C", 0),
        ("normalized_match", "?", "!", 0),
        ("normalized_match", "दिल", "दाल", 0),
        ("normalized_match", "-$5", "$5", 0),
        ("normalized_match", "A, B", "B", 0),
        ("normalized_match", "vitamin A", "vitamin", 0),
        ("normalized_match", "B-", "B", 0),
        ("number", "3/4", "1/4", 0),
        ("number", "3/4", "0.75", 1),
        ("number", "5", "x = –5", 0),
        ("json_equal", "[1]", "```json\r\n[1]\r\n```", 1),
        ("token_f1", "the red big dog", "a red dog barks loudly", 4 / 7),
        ("token_f1", "北京大学", "北京", 2 / 3),
        ("token_f1", "dog", "", 0),
        ("token_f1", "", "", 1),
        ("json_equal", '{"a": 1, "b": [2.0]}', '```json\n{"b":[2],"a":1}\n```', 1),
        ("json_equal", '{"a": true}', '{"a": 1}', 0),
        ("json_equal", "[1, 2]", "[2, 1]", 0),
        ("json_equal", '{"a": 1}', 'Here: {"a": 1}', 0),
        ("json_equal", "[]", "[" * 100_000, 0),
        ("number", "1200", "3 times 400 is $1,200.00.", 1),
        ("number", "So 4 remain. #### 4", "4", 1),
        ("number", "-3", "It is −3", 1),
        ("number", "-3", "3", 0),
        ("number", "3", "pages 2-3", 1),
        ("number", "0.5", ".50", 1),
        ("number", "1500", "1.5e3", 1),
        ("number", "42", "答案是42。", 1),
        ("number", "42", "The answer is...42", 1),
        ("number", "5", "5 m2", 1),
        ("number", "9007199254740993", "9007199254740992", 0),
        ("number", "4", "four", 0),
    ],
)
def test_scores(name, expected, prediction, share):
    finding = METRICS[name](expected, prediction)
    assert finding.share == pytest.approx(share)
    assert bool(finding.reason) == (share < 1)


def test_a_tolerance_includes_its_edge():
    assert [number("0.3", text, 0.1).share for text in ("0.4", "0.41", "0.2")] == [1, 0, 1]
    assert [number("-200", text, 0.01, True).share for text in ("-202", "-203")] == [1, 0]


@given(st.text(), st.text())
def test_any_text_gets_a_share_and_equals_itself(one, other):
    assert 0 <= token_f1(one, other).share == token_f1(other, one).share <= 1
    assert number("1", other).share in (0, 1) and json_equal("1", other).share in (0, 1)
    assert [METRICS[name](one, one).share for name in ("exact_match", "normalized_match", "token_f1")] == [1, 1, 1]


@given(st.recursive(st.none() | st.booleans() | st.integers() | st.text(), lambda v: st.dictionaries(st.text(), v)))
def test_json_is_equal_in_any_layout(value):
    assert json_equal(json.dumps(value), json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False)).share == 1
