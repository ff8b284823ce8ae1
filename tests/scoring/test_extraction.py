import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoprompt.scoring.extraction import extract_observation

OPEN, CLOSE = "<predicted_observation>", "</predicted_observation>"


@pytest.mark.parametrize(
    ("reply", "observation"),
    [
        (" bare \n", "bare"),
        (f"Sure. {OPEN}\nhi\n{CLOSE} Perfect!", "hi"),
        (f"{OPEN}first{CLOSE}{OPEN.upper()}last", "last"),
        (f"{OPEN}{CLOSE}", ""),
        (f"<think>maybe {OPEN}draft{CLOSE}</think>bare", "bare"),
        (f"<think>I must use {OPEN} tags</think>{OPEN}hi{CLOSE}", "hi"),
        (f"<think>never closed {OPEN}hi{CLOSE}", "hi"),
        (f"<think>never closed {OPEN}a</think>b{CLOSE}", "a</think>b"),
        (f"opened by the chat template</think>{OPEN}hi{CLOSE}", "hi"),
        (f"I must use {OPEN} tags.</think>\n{OPEN}hi{CLOSE}", "hi"),
        ("opened by the chat template</think>bare", "bare"),
        (f"<think>a</think>{OPEN}x</think>y<think>z{CLOSE}", "x</think>y<think>z"),
        ("<think>only thinking", None),
        ("<think>only thinking</think>\n", None),
        ("", None),
    ],
)
def test_extraction(reply, observation):
    assert extract_observation(reply) == observation


@given(st.lists(st.sampled_from(["<think>", "</think>", "a", "\n", "<", "b c"])).map("".join))
def test_an_observation_in_tags_comes_back_whole(text):
    for thinking in ("", "<think>Hm.</think>", "Hm.</think>"):
        assert extract_observation(f"{thinking}{OPEN}{text}{CLOSE}") == text.strip()
