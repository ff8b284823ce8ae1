import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from autoprompt.models.local.prefixes import BLOCK, Prefixes


def state_of(tokens):
    """As in a real model, each place depends on all the tokens up to it."""
    return np.float32([hash(tuple(tokens[: n + 1])) % 10_000 for n in range(len(tokens))]).reshape(-1, 1)


@given(st.lists(st.lists(st.integers(0, 1), max_size=5), max_size=12), st.integers(0, 8))
def test_what_comes_back_is_right_and_the_newest_text_keeps_its_beginning(texts, blocks):
    prefixes = Prefixes(blocks * BLOCK * 4)
    for text in texts:
        tokens = [token for token in text for _ in range(BLOCK)]
        true, found = state_of(tokens), np.zeros((len(tokens), 1), np.float32)
        length = prefixes.restore("model", tokens, found)
        assert (found[:length] == true[:length]).all()
        prefixes.keep("model", tokens, true)
        assert prefixes.restore("model", tokens, found) == min(len(text), blocks) * BLOCK
        assert prefixes.restore("other", tokens, found) == 0
