import sys

from autoprompt.run.progress import Progress


def test_hidden_progress_does_not_swallow_warnings_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    with Progress(shown=False):
        print("Warning.", file=sys.stderr)
    assert capsys.readouterr().err == "Warning.\n"
