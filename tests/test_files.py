import os
from pathlib import Path

import pytest

from autoprompt.errors import InputError, RunError
from autoprompt.files import read_text, using_builtins, write_text
from autoprompt.run.release import release


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_text(pipe, "Text.")
        assert reader.read() == "Text."
    assert pipe.is_fifo()


@pytest.mark.parametrize("name", [".", "x" * 300])
def test_a_path_that_cannot_be_a_file_is_named(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="Name a file"):
        read_text(Path(name))
    with pytest.raises(RunError, match="Cannot write"):
        write_text(Path(name), "Text.")


def test_an_open_run_with_older_wording_does_not_change_the_release():
    own = release()
    with using_builtins({"judges/prompts/retry.md.j2": "Again."}):
        assert release.__wrapped__() == own
