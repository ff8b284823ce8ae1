import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoprompt.scoring import loose_json
from autoprompt.scoring.loose_json import Object, Scalar, find_objects

TEXT = st.text(st.sampled_from("ab \n\"'\\{}[],:/é"), max_size=12)
VALUES = st.recursive(TEXT, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3))


def plain(value):
    if isinstance(value, Object):
        return {key: plain(inner) for key, inner in value.pairs}
    return value.text if isinstance(value, Scalar) else [plain(item) for item in value]


@given(st.dictionaries(TEXT, VALUES, max_size=4), st.sampled_from([None, 2]), st.booleans())
def test_valid_json_reads_as_json_does(value, indent, ascii_only):
    (found,) = find_objects(f"Well: {json.dumps(value, indent=indent, ensure_ascii=ascii_only)} That is all.")
    assert plain(found) == value


def test_an_object_that_never_closes_is_not_completed():
    assert [plain(found) for found in find_objects('{"a": {"b": 1}, "c": 2')] == [{"b": "1"}]


class Metered:
    """A pattern that counts the characters it passes over. A failed match may have read to the end."""

    def __init__(self, pattern, meter, failure_reads_all):
        self.pattern, self.meter, self.failure_reads_all = pattern, meter, failure_reads_all

    def match(self, text, start):
        match = self.pattern.match(text, start)
        self.meter.append(1 + (match.end() if match else len(text) if self.failure_reads_all else start) - start)
        return match


@pytest.mark.parametrize("piece", ["{", '{"', '{"a', "{'a\"", '{"a":', '{"a":[', "{a:1,", "{ //", '{"a":"\\', "{ "])
def test_work_is_linear_in_length(monkeypatch, piece):
    meter = []
    for name in ("_STRING", "_BARE", "_GAP"):
        monkeypatch.setattr(loose_json, name, Metered(getattr(loose_json, name), meter, name == "_STRING"))
    work = []
    for count in (300, 1200):
        meter.clear()
        find_objects(piece * count)
        work.append(sum(meter))
    assert 0 < work[1] < 4.5 * work[0]
