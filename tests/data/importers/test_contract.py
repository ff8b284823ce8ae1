"""What every importer of tool calls must do, on one run written in each format."""

import contextlib
import copy
import json
import random

import pytest

from autoprompt.data.records import to_record
from autoprompt.errors import InputError
from tests.support.data_files import call, load, noted, pairs, slots, write_jsonl
from tests.support.logs import DECLARING, LOGS, SCHEMA, TASK, THOUGHT, TOOL


@pytest.mark.parametrize("name", LOGS)
def test_each_result_lands_under_its_call(tmp_path, name):
    loaded = load(write_jsonl(tmp_path / "log.json", *LOGS[name]))
    (found,) = loaded.trajectories
    assert pairs(found) == [(call("weather", city="Oslo"), "rain"), (call("weather", city="Rome"), "")]
    assert found.task == TASK
    assert THOUGHT not in json.dumps(to_record(found))
    assert noted(loaded)["Skipped calls without a result"] == 1
    expected = (False, (TOOL,)) if name in DECLARING else (True, ({"name": "weather", "parameters": SCHEMA},))
    assert (found.tools_inferred, found.tools) == expected


@pytest.mark.parametrize("name", LOGS)
def test_a_damaged_log_is_read_or_refused_by_name(tmp_path, name):
    rng = random.Random(name)
    for _ in range(40):
        records = copy.deepcopy(LOGS[name])
        holder, key = rng.choice(list(slots(records)))
        holder[key] = rng.choice([None, 7, "text", [], {}, [[]], [None], {"a": 1}, True])
        with contextlib.suppress(InputError):
            assert load(write_jsonl(tmp_path / "log.json", *records)).trajectories
