"""Most benchmarks never run in CI, so a renamed name would break them unseen."""

import importlib
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

SCRIPTS = sorted((Path(__file__).parents[2] / "benchmarks").glob("*.py"))


@pytest.mark.parametrize("name", [script.stem for script in SCRIPTS])
def test_a_benchmark_imports_and_says_what_it_is(name):
    assert importlib.import_module(f"benchmarks.{name}").__doc__
