import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoprompt.data import lines
from autoprompt.data.lines import read_lines, write_lines
from autoprompt.errors import InputError

RECORDS = [{"text": "one\u2028line é🙂"}, {"n": 2**70}]
CLEAN = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return list(read_lines(path))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace("\n", "\n\ufeff"),
        CLEAN.rstrip(),
        gzip.compress(CLEAN.encode(), mtime=0),
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "".join(json.dumps(record, indent=2) for record in RECORDS),
    ],
    ids=range(9),
)
def test_files_as_people_save_them(tmp_path, content):
    assert [line.value for line in read(tmp_path / "a.jsonl", content)] == RECORDS


@given(st.lists(VALUES, max_size=4), st.integers(1, 9), st.sampled_from([None, 1]))
def test_chunk_borders_change_nothing(tmp_path_factory, values, chunk, indent):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "_CHUNK", chunk)
        found = read(tmp_path_factory.getbasetemp() / "chunks.json", json.dumps(values, indent=indent))
    assert [line.value for line in found] == values


def test_records_know_their_line_and_array(tmp_path):
    found = read(tmp_path / "a.json", '\n{"a": 1}\n\n[\n {"b": 2},\n {"c": 3}]\n[{"d": 4}]')
    assert [(line.number, line.array) for line in found] == [(2, 0), (5, 1), (6, 1), (7, 2)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n{"a": \n{"a": 3}\n', "a.jsonl:2: not valid JSON"),
        ('{"a": 1}\n\n{"a": "cut', "a.jsonl:3: not valid JSON"),
        ('{\n"a": 1,\n"b" 2}\n', "on line 3"),
        ('[{"a": 1},\n{"a": 2}', "a.jsonl:2: .*cut short"),
        ('{}\n{"a": ' + "[" * 100 + "]" * 100 + "}", "a.jsonl:2: .*100 levels"),
        ("[" * 200_000, "100 levels"),
        ('{"a": ' + "1" * 5000 + "}", "thousands of digits"),
    ],
    ids=range(7),
)
def test_a_broken_record_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path / "a.jsonl", content)


def test_the_size_limit_is_for_a_record_not_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_CHARS", 100)
    assert len(read(tmp_path / "a.json", json.dumps([{"a": "x" * 80}] * 50))) == 50
    with pytest.raises(InputError, match=r"a\.json:2: .*more than 100 characters"):
        read(tmp_path / "a.json", "{}\n" + json.dumps({"a": "x" * 200}))


def test_written_lines_survive_any_way_of_splitting(tmp_path):
    records = [{"text": "a\u2028b\u2029c\x85d\ud800"}]
    write_lines(tmp_path / "a.jsonl", records)
    assert [json.loads(line) for line in (tmp_path / "a.jsonl").read_text("utf-8").splitlines()] == records
