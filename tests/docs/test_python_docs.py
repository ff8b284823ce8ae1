"""The Python guide runs as it is written, and so do the examples in the API's docstrings."""

import ast
import asyncio
import doctest
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas
import pytest

import autoprompt
from tests.support import tickets, world
from tests.support.server import ScriptedServer
from tests.support.tickets import Recorder

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parents[2] / "docs"
GUIDE = re.findall(r"(?ms)^```python\n(.*?)^```", (DOCS / "python.md").read_text())


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a block as a notebook would, with a scripted server in the hosted optimizer's place."""
    monkeypatch.chdir(tmp_path)
    ask = Recorder()
    monkeypatch.setitem(sys.modules, "my_app", SimpleNamespace(ask=ask))
    pandas.DataFrame(tickets.rows()).set_axis(["text", "team"], axis=1).to_csv("tickets.csv", index=False)
    names = {}

    def respond(body):
        return world.proposal(tickets.RULES["shipping"], tickets.RULES["account"])

    with ScriptedServer(respond) as server:

        def run(code):
            code = code.replace('"anthropic/claude-sonnet-4-6"', f'"optimizer", "base_url": "{server.url}"')
            code = code.replace('"kind": "task",', '"kind": "task", "tracking": {"mlflow": False},')
            if waiting := eval(compile(code, "cell", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names):
                asyncio.run(waiting)
            return names

        yield run


def test_the_guide_runs_and_tunes_a_classifier_in_under_20_lines(run, capsys):
    assert len(GUIDE[0].splitlines()) < 20
    for code in GUIDE:
        names = run(code)
    tuned, printed = names["tuned"], capsys.readouterr().out.splitlines()
    assert (tuned.verdict, tuned.score) == ("improved", 100)
    assert printed[-3] in tickets.RULES.values() and printed[-2] == "shipping"
    assert float(printed[-1]) == pytest.approx(tuned.gain)


def test_the_examples_of_the_reference_run(run):
    names = {"autoprompt": autoprompt, "experiment": run(GUIDE[0])["experiment"]}
    text = "\n".join(re.findall(r"(?ms)^```pycon\n(.*?)^```", (DOCS / "reference" / "python.md").read_text()))
    failed, tried = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(text, names, "reference", None, 0))
    assert failed == 0 and tried > 12
