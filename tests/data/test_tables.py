import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autoprompt.errors import InputError
from tests.support.data_files import load, noted, pairs, write_jsonl

ROWS = [[("2+2, please", "4")], [('say "007"\nnow', "007")]]
CLEAN = 'input,output\n"2+2, please",4\n"say ""007""\nnow",007\n'
CELLS = st.text("ab ,;\t\"'\n\u2028é", max_size=6)


def table(path, content, **keys):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(path, **keys)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("input,output\n", "Action , OBSERVATION,\n\n,,\n"),
        "My examples, v2\n\n" + CLEAN,
        'sep=;\ninput;output\n2+2, please;4\n"say ""007""\nnow";007\n',
        'n\toutput\tinput\n1\t4\t2+2, please\n2\t007\t"say ""007""\nnow"',
        CLEAN.replace("4\n", "4\ninput,output\n"),
    ],
    ids=range(9),
)
def test_tables_as_people_save_them(tmp_path, content):
    found = table(tmp_path / "a.csv", content).trajectories
    assert ([pairs(one) for one in found], found[0].domain) == (ROWS, "custom")


@given(st.lists(st.tuples(CELLS.map(lambda text: text + "x"), CELLS), min_size=1, max_size=3), st.sampled_from(",;\t"))
def test_cells_are_read_as_written(tmp_path_factory, rows, delimiter):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows([("input", "output"), *rows])
    found = table(tmp_path_factory.getbasetemp() / "cells.csv", text.getvalue()).trajectories
    assert [pairs(one)[0] for one in found] == rows


def test_named_columns_in_csv_and_json_lines(tmp_path):
    keys = {"columns": {"input": "question", "output": "Gold Label", "group": "user"}, "domain": "faq"}
    path = write_jsonl(tmp_path / "a.jsonl", {"Question": "why", "gold_label": 0, "user": "ada", "output": "no"})
    (found,) = load(path, **keys).trajectories
    assert (pairs(found), found.group, found.domain) == ([("why", "0")], "ada", "faq")
    assert table(tmp_path / "a.csv", "question,gold label,user\nwhy,0,ada\n", **keys).trajectories == (found,)


def test_a_type_column_does_not_make_a_table_a_log(tmp_path):
    path = write_jsonl(
        tmp_path / "a.jsonl", *({"type": kind, "input": "a", "output": kind} for kind in ("reasoning", "tool_call"))
    )
    assert [pairs(one) for one in load(path).trajectories] == [[("a", "reasoning")], [("a", "tool_call")]]


def test_titles_and_empty_cells_are_reported(tmp_path):
    loaded = table(tmp_path / "a.csv", "Title\ninput,output\ncd,\n")
    assert noted(loaded) == {"Skipped lines above a table's header": 1, "Rows kept with an empty `output`": 1}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("question,answer\na,b\n", "a.csv:1: no header.*--input-column"),
        ("input,action,output\na,b,c\n", "a.csv:1: both `input` and `action`"),
        ("input,output,Output\na,b,c\n", "a.csv:1: two columns are called `output`"),
        ('input,output\n"a\nb",c\nd,e,f\n', "a.csv:4: 3 cells under 2"),
        ("input,output\na,b\nTotal\n", "a.csv:3: `output` has no value"),
        ('input,output\na,b\n"c,d\ne,f\n', "a.csv:3: not valid CSV"),
        ("input,output\n", "no records"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        table(tmp_path / "a.csv", content)
