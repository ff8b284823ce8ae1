"""One episode, with parallel calls and results out of order, reads the same from every format."""

import contextlib
import json
import random

import pytest

from autoprompt.errors import InputError
from tests.support.data_files import call, load, pairs, slots, write_jsonl
from tests.support.log_writers import WRITERS, random_episode


@pytest.mark.parametrize("name", WRITERS)
def test_the_pairs_that_were_written_are_read(tmp_path, name):
    for seed in range(25):
        steps = random_episode(random.Random(seed))
        (found,) = load(write_jsonl(tmp_path / "log.json", *WRITERS[name](steps))).trajectories
        assert pairs(found) == [(call(c.name, **c.arguments), c.result) for step in steps for c in step.calls], seed


@pytest.mark.parametrize("name", WRITERS)
def test_a_damaged_log_is_read_or_refused_by_name(tmp_path, name):
    rng = random.Random(name)
    for _ in range(40):
        records = json.loads(json.dumps(WRITERS[name](random_episode(rng))))
        holder, key = rng.choice(list(slots(records)))
        holder[key] = rng.choice([None, 7, "text", [], {}, [[]], [None], {"a": 1}, True])
        with contextlib.suppress(InputError):
            assert load(write_jsonl(tmp_path / "log.json", *records)).trajectories
