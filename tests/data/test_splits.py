import pytest

from autoprompt.data.settings import DataConfig
from autoprompt.data.splits import NAMES, load_splits
from autoprompt.errors import InputError
from tests.support.data_files import record, write_jsonl


def records(numbers, **keys):
    return [record((f"cat {n:04}", "text"), ("pwd", "/"), id=str(n), **keys) for n in numbers]


def split(tmp_path, given, **keys):
    return load_splits(DataConfig(data=write_jsonl(tmp_path / "a.jsonl", *given), **keys))


def by_files(tmp_path, **parts):
    return load_splits(DataConfig(data={name: write_jsonl(tmp_path / f"{name}.jsonl", *parts[name]) for name in NAMES}))


def test_shares_hold_and_neither_order_nor_added_data_moves_a_trajectory(tmp_path):
    few, many = split(tmp_path, records(range(100))), split(tmp_path, records(range(1000)))
    assert [len(getattr(many, name)) for name in NAMES] == pytest.approx([250, 400, 350], abs=40)
    assert all(set(getattr(few, name)) <= set(getattr(many, name)) for name in NAMES)
    backwards = split(tmp_path, records(reversed(range(100))))
    assert (backwards, backwards.hash, backwards.warnings) == (few, few.hash, ())


def test_the_hash_follows_content_and_shares_but_not_ids(tmp_path):
    given = records(range(20))
    usual = split(tmp_path, given).hash
    assert split(tmp_path, [one | {"id": "x"} for one in given]).hash == usual
    assert split(tmp_path, [given[0] | {"tools": [{"name": "new"}]}, *given[1:]]).hash != usual
    only_test = split(tmp_path, given, split={"train": 0, "validation": 0, "test": 1})
    assert len(only_test.test) == 20
    assert only_test.hash != usual


def test_a_group_stays_together(tmp_path):
    splits = split(tmp_path, [one | {"group": f"task-{n % 9}"} for n, one in enumerate(records(range(90)))])
    assert sum(len({found.group for found in getattr(splits, name)}) for name in NAMES) == 9


def test_of_a_domain(tmp_path):
    splits = split(tmp_path, records(range(9), domain="web") + records(range(5)))
    assert (splits.domains, len(splits.of("web").all)) == (("terminal", "web"), 9)


def test_a_duplicate_is_used_once_whatever_the_order(tmp_path):
    copies = records([1], group="a") + records([1]) + records([1], group="b")
    splits = split(tmp_path, copies)
    assert splits == split(tmp_path, copies[::-1])
    assert [found.group for found in splits.all] == ["a"]
    assert "2 of 3" in splits.warnings[0]


@pytest.mark.parametrize("test", [records([1]), records([3], group="g")])
def test_a_test_set_that_overlaps_is_refused(tmp_path, test):
    with pytest.raises(InputError, match=r"in both train and test.*not sealed"):
        by_files(tmp_path, train=records([1], group="g"), validation=records([2]), test=test)


def test_overlaps_that_may_be_harmless_get_a_warning(tmp_path):
    splits = by_files(tmp_path, train=records([1], group=7), validation=records([1]), test=records([3], group=7))
    assert [found.id for found in splits.all] == ["1", "1", "3"]
    assert "both train and validation" in splits.warnings[0]
    assert "group '7' is in both train and test" in splits.warnings[1]


@pytest.mark.parametrize(("long", "measure"), [([("ls", "a")] * 9, "turns"), ([("ls", "a" * 99)] * 2, "characters")])
def test_a_lopsided_split_gets_a_warning(tmp_path, long, measure):
    (warning,) = by_files(tmp_path, train=records([1]), validation=records([2]), test=[record(*long)]).warnings
    assert "lopsided" in warning
    assert f"{measure} in test" in warning


def test_an_experiment_can_curate(tmp_path):
    given = [*records([1]), record(("ls", "a"))]
    assert len(split(tmp_path, given, curate=False).all) == 2
    assert split(tmp_path, given, curate=True).warnings == ("Curation dropped trajectories: fewer than two turns (1).",)
    assert [found.targets for found in split(tmp_path, given, curate={"max_turns": 1}).all] == [(0,)]
    with pytest.raises(InputError, match="nothing is left"):
        split(tmp_path, given[1:], curate=True)
